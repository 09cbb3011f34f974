#pragma once

// What reads bytes that Tandem did not write, as functions that take any bytes. Each throws or trips a sanitizer if
// it finds a fault. The reproducers/ folder has a folder of inputs for each.

#include <span>
#include <string_view>

namespace tandem::fuzz {

struct Target {
  std::string_view name;
  void (*run)(std::string_view bytes);
};

std::span<const Target> targets();

/// Imports, plans and runs a .tflite file on the CPU, the reference and a GPU whose kernels do nothing.
void run_model(std::string_view bytes);

}  // namespace tandem::fuzz
