#pragma once

// The files that --input names.

#include <span>

#include "tools/command/commands.h"

namespace tandem::command {

/// The model with the extents of the .npy files on the axes that it leaves open. Also checks the number of files.
Result<Model> resized_for_inputs(const Arguments& arguments, const Model& model);

/// Fills one dense tensor for each port.
Status read_inputs(const Arguments& arguments, std::span<const Port> ports, std::span<const Tensor> tensors);

}  // namespace tandem::command
