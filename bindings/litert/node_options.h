#pragma once

#include <cstdint>
#include <vector>

#include "graph/tflite/schema.h"

namespace tandem::delegate {

/// A node's options, as the table that a file would hold.
struct NodeOptions {
  tflite::Options type = tflite::Options::NONE;
  std::vector<uint8_t> bytes;

  /// Null if there are none.
  const void* table() const { return bytes.empty() ? nullptr : flatbuffers::GetRoot<flatbuffers::Table>(bytes.data()); }
};

/// `fields` is the interpreter's struct for that operator, or null.
NodeOptions convert_options(tflite::BuiltinOperator code, const void* fields);

}  // namespace tandem::delegate
