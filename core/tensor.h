#pragma once

// Moving values between a caller's tensor, which may be strided, and dense memory of info().bytes().

#include "tandem/tensor.h"

namespace tandem {

void copy_to_dense(const Tensor& from, void* to);
void copy_from_dense(const void* from, const Tensor& to);

/// The first axis from which the tensor's elements are contiguous: 0 if it is dense, 1 if only its rows are padded.
int first_dense_axis(const Tensor& tensor);

}  // namespace tandem
