#pragma once

// Reads and writes NumPy's .npy files. Files are not trusted.

#include <string>
#include <string_view>

#include "tandem/tensor.h"

namespace tandem::command {

bool is_npy(std::string_view file);

/// Fills a dense tensor from a file of any version, byte order and axis order. The file may leave out a leading axis of
/// 1, and may hold float64 for float32, or int64 for any integer type, if its values fit. A failure's message continues
/// a sentence that starts with the file's name.
Status read_npy(std::string_view file, const Tensor& tensor);

Result<Shape> npy_shape(std::string_view file);

/// What precedes a dense tensor's bytes in a file.
std::string npy_header(const TensorInfo& info);

}  // namespace tandem::command
