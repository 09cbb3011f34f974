#pragma once

// Converts between the C API's values and the C++ API's. Those from C are validated, since any integer can be passed.

#include <cstddef>
#include <vector>

#include "api/c/call.h"
#include "api/c/handles.h"

namespace tandem::c_api {

Result<BackendKind> backend_from(tandem_backend backend);
Result<Shape> shape_from(const tandem_shape& shape);
Result<TensorInfo> info_from(const tandem_tensor_info& info);
Result<std::vector<TensorInfo>> outputs_from(const tandem_tensor_info* outputs, size_t count);
Result<Tensor> wrap(const tandem_tensor_info& info, const void* data, std::span<const size_t> strides = {});

/// The result's channel scales point into `info`, which must outlive it.
tandem_tensor_info to_c(const TensorInfo& info);

inline const char* text_or_empty(const char* text) { return text != nullptr ? text : ""; }

Status read_sized(const void* given, void* known, size_t size, size_t alignment);

/// Copies an options struct that starts with its size, from a caller that may have been built with an older or a newer
/// header. Fields that the caller lacks become zero, as all do if `given` is null. It fails if an unknown one is set.
template <class Options>
Status read_options(const Options* given, Options& known) {
  return read_sized(given, &known, sizeof(Options), alignof(Options));
}

}  // namespace tandem::c_api
