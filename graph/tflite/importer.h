#pragma once

#include <cstddef>

#include "graph/builder.h"
#include "graph/file_bytes.h"

namespace tandem::tflite {

/// What a file's first byte must be aligned to in memory.
inline constexpr size_t kFileAlignment = 8;

/// Describes the main subgraph of a .tflite file to a builder that folds constants. The file is not trusted.
Status import_model(const FileBytes& file, NetworkBuilder& builder);

}  // namespace tandem::tflite
