// classify MODEL IMAGE [LABELS] prints the class that a .tflite model finds likeliest, and its score.

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

#define STB_IMAGE_IMPLEMENTATION
#define STBI_NO_LINEAR
#include <stb/stb_image.h>

#include "tandem/tandem.h"

using tandem::DataType;
using tandem::Tensor;

namespace {

[[noreturn]] void fail(const std::string& message) {
  std::fprintf(stderr, "classify: %s\n", message.c_str());
  std::exit(1);
}

template <class T>
T must(tandem::Result<T> result) {
  if (!result.ok()) fail(result.status().message());
  return *std::move(result);
}

bool is_handled(DataType type) { return type == DataType::f32 || type == DataType::u8 || type == DataType::i8; }

/// Pixels span an 8-bit type's range, or -1 to 1 as floats. A model that was trained otherwise needs its own scaling.
void set_pixel(const Tensor& input, int index, uint8_t pixel) {
  switch (input.info().type) {
    case DataType::f32: input.data<float>()[index] = pixel / 127.5F - 1; break;
    case DataType::i8: input.data<int8_t>()[index] = static_cast<int8_t>(pixel - 128); break;
    default: input.data<uint8_t>()[index] = pixel;
  }
}

/// Stretches the image over the input, taking the nearest pixels.
void read_image(const std::string& path, const Tensor& input) {
  const tandem::Shape& shape = input.info().shape;
  if (shape.rank() != 4 || shape[0] != 1 || (shape[3] != 1 && shape[3] != 3) || !is_handled(input.info().type)) {
    fail("the model takes " + to_string(input.info()) + ", not one grey or RGB image");
  }
  const int rows = shape[1], columns = shape[2], channels = shape[3];
  int width = 0, height = 0;
  uint8_t* pixels = stbi_load(path.c_str(), &width, &height, nullptr, channels);
  if (pixels == nullptr) fail(path + ": " + stbi_failure_reason());
  for (int i = 0; i < rows * columns * channels; ++i) {
    const int row = i / channels / columns, column = i / channels % columns;
    const auto y = static_cast<size_t>((row + 0.5) * height / rows);
    const auto x = static_cast<size_t>((column + 0.5) * width / columns);
    set_pixel(input, i, pixels[(y * width + x) * channels + i % channels]);
  }
  stbi_image_free(pixels);
}

float score_of(const Tensor& scores, int index) {
  const auto& [type, shape, quantization] = scores.info();
  if (type == DataType::f32) return scores.data<float>()[index];
  const int stored = type == DataType::u8 ? int{scores.data<uint8_t>()[index]} : int{scores.data<int8_t>()[index]};
  return quantization.scale() * static_cast<float>(stored - quantization.zero_point());
}

/// The file must have a line for each class. With one more or fewer, every label might be its neighbour's.
std::string label_of(const std::string& path, size_t index, size_t classes) {
  std::ifstream file(path);
  if (!file) fail(path + ": cannot be opened");
  std::vector<std::string> labels;
  for (std::string line; std::getline(file, line);) labels.push_back(line.substr(0, line.find('\r')));
  while (!labels.empty() && labels.back().empty()) labels.pop_back();
  if (labels.size() != classes) {
    fail(path + ": has " + std::to_string(labels.size()) + " labels, but the model has " + std::to_string(classes) +
         " classes");
  }
  return labels[index];
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3 && argc != 4) fail("usage: classify MODEL IMAGE [LABELS]");
  const tandem::Context context = must(tandem::Context::create());
  const tandem::Model model = must(tandem::Model::load(context, argv[1]));
  tandem::Runner runner = must(tandem::Runner::create(model));

  read_image(argv[2], must(runner.input(0)));
  if (const tandem::Status status = runner.run(); !status.ok()) fail(status.message());

  const Tensor scores = must(runner.output(0));
  if (!is_handled(scores.info().type) || scores.info().bytes() == 0) fail("the model gives no scores");
  const auto classes = static_cast<int>(scores.info().shape.elements());
  int best = 0;
  for (int i = 1; i < classes; ++i) {
    if (score_of(scores, i) > score_of(scores, best)) best = i;
  }
  const std::string label = argc == 4 ? label_of(argv[3], best, classes) : "class " + std::to_string(best);
  std::printf("%s (%.2f)\n", label.c_str(), score_of(scores, best));
}
