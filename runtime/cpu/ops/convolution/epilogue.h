#pragma once

#include <vector>

#include "core/operation.h"

namespace tandem {

/// What a float matrix kernel does for the operations after its convolution while the sums are still in registers:
/// adding a tensor of the same shape, then PReLU with constant slopes, either of which may be missing.
struct Epilogue {
  /// Counting the convolution.
  int length = 1;
  /// Among the group's inputs; -1 if there is none.
  int residual_input = -1;
  /// One for each channel, or just one.
  const Operand* slopes = nullptr;
  Activation activation;
};

Epilogue epilogue_of(Chain chain);

/// One for each of so many channels, or nothing if there is no PReLU.
std::vector<std::byte> expanded_slopes(const Epilogue& epilogue, size_t channels);
/// For GemmArgs::has_gentle_slopes.
bool are_gentle(const Operand& slopes);

}  // namespace tandem
