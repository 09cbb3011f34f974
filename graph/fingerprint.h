#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "graph/network.h"

namespace tandem {

/// A 64-bit FNV-1a hash of what is added, the same on every processor and in every process.
class Fingerprint {
 public:
  Fingerprint& add(uint64_t number);
  Fingerprint& add(std::string_view text);
  /// The operators, their attributes, their tensors' types and quantization, and the shapes of their constants.
  Fingerprint& add_operators(const Network& network, std::span<const NodeIndex> nodes);
  /// The shapes of all the nodes' tensors.
  Fingerprint& add_shapes(const Network& network, std::span<const NodeIndex> nodes);

  uint64_t value() const { return value_; }

 private:
  void add_byte(uint8_t byte) { value_ = (value_ ^ byte) * 0x100000001b3; }

  uint64_t value_ = 0xcbf29ce484222325;
};

}  // namespace tandem
