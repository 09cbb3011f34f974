#pragma once

// Turns an image file into a model's input: resizes it, reorders its channels and scales its pixels.

#include <string_view>
#include <vector>

#include "tandem/tensor.h"

namespace tandem::command {

/// An input that is not uint8 gets (pixel - mean) / deviation. Each has one value, or one for each of R, G and B.
struct PixelScaling {
  std::vector<float> mean{127.5F};
  std::vector<float> deviation{127.5F};
};

Status validate(const PixelScaling& scaling);

/// Fills a dense tensor of [1,H,W,C], [1,C,H,W], [H,W,C], [1,H,W] or [H,W] with the whole picture, resized. A failure's
/// message continues a sentence that starts with the file's name.
Status read_image(std::string_view file, const PixelScaling& scaling, const Tensor& tensor);

}  // namespace tandem::command
