#pragma once

// Single elements of dense tensors, as numbers.

#include <cstddef>

#include "tandem/tensor.h"

namespace tandem::command {

/// What the element stands for: dequantized, if the tensor has one scale.
double real_at(const Tensor& tensor, size_t index);
/// Stores the nearest value to `real` that the tensor has. Plain integers have a scale of 1.
void set_real(const Tensor& tensor, size_t index, float real);

}  // namespace tandem::command
