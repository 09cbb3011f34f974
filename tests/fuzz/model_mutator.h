#pragma once

// Changes to a .tflite file that leave it a valid flatbuffer, and often a valid model.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace tandem::fuzz {

using File = std::span<const uint8_t>;

/// With a `second` model, appends that to the first instead. Gives nothing unless each file has a graph.
std::optional<std::vector<uint8_t>> mutate_model(File file, uint64_t seed, File second = {});

}  // namespace tandem::fuzz
