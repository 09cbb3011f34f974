#pragma once

// The interpreter's tensors, in our terms.

#include <memory>

#include "bindings/litert/litert.h"
#include "tandem/tensor.h"

namespace tandem::delegate {

/// With the shape that the tensor has at present.
Result<TensorInfo> info_of(const litert::Tensor& tensor);

/// For Storage::constant. The values stay in the model where they can, and `owner` stands for it.
Result<Operand> constant_of(const litert::Tensor& tensor, std::shared_ptr<const void> owner);

Status resize(litert::Context& context, litert::Tensor& tensor, const Shape& shape);

}  // namespace tandem::delegate
