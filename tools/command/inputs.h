#pragma once

// Reads the .npy and image files that --input names, and takes the shapes of the model's open axes from them.

#include <span>
#include <vector>

#include "tools/command/commands.h"

namespace tandem::command {

/// The shapes to load the model at: those of --shape, and for the other inputs their files' extents on the axes that
/// the model leaves open.
Result<std::vector<Shape>> input_shapes(const Arguments& arguments);

/// Fills one dense tensor for each port.
Status read_inputs(const Arguments& arguments, std::span<const Port> ports, std::span<const Tensor> tensors);

}  // namespace tandem::command
