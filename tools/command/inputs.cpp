#include "tools/command/inputs.h"

#include <algorithm>

#include "tandem/inspection.h"
#include "tools/command/image_file.h"
#include "tools/command/input_file.h"
#include "tools/command/npy.h"
#include "tools/command/text.h"

namespace tandem::command {
namespace {

Status unknown_format(std::string_view file) {
  return invalid(file.empty() ? "is empty" : "is not a .npy, JPEG, PNG or BMP file");
}

Status read_contents(std::string_view file, const PixelScaling& scaling, const Tensor& tensor) {
  if (is_npy(file)) return read_npy(file, tensor);
  if (is_image(file)) return read_image(file, scaling, tensor);
  return unknown_format(file);
}

Status read_input(const std::string& path, const PixelScaling& scaling, const Tensor& tensor) {
  TANDEM_ASSIGN(const InputFile file, open_input_file(path));
  const Status status = read_contents(file.contents, scaling, tensor);
  if (status.ok()) return {};
  return failure(status.code(), "the model takes ", tensor.info(), ", but ", path, " ", status.message());
}

/// As in `float32 [1,?,4]`.
std::string with_open_axes(const DeclaredPort& input) {
  std::string text = concat(input.info.type, " [");
  for (int axis = 0; axis < input.info.shape.rank(); ++axis) {
    text += concat(axis == 0 ? "" : ",", (input.open_axes >> axis & 1) != 0 ? "?" : concat(input.info.shape[axis]));
  }
  return text + "]";
}

/// The array may lack the input's leading axis of 1.
Result<Shape> shape_for_array(std::string_view file, const DeclaredPort& input) {
  const Shape& declared = input.info.shape;
  TANDEM_ASSIGN(const Shape held, npy_shape(file));
  Shape shape = held.rank() + 1 == declared.rank() ? Shape{1} : Shape();
  for (const int32_t extent : held) shape.push_back(extent);
  bool fits = shape.rank() == declared.rank();
  for (int axis = 0; fits && axis < shape.rank(); ++axis) {
    fits = shape[axis] == declared[axis] || (input.open_axes >> axis & 1) != 0;
  }
  if (!fits) return invalid("holds ", held);
  return shape;
}

/// A picture is resized to the input, unless the model stores no size: two neighbouring open axes of 1, after any
/// batch.
Result<Shape> shape_for_image(std::string_view file, const DeclaredPort& input) {
  Shape shape = input.info.shape;
  const auto is_unset = [&](int axis) { return (input.open_axes >> axis & 1) != 0 && shape[axis] == 1; };
  for (int width = shape.rank() - 1; width >= (shape.rank() == 4 ? 2 : 1); --width) {
    if (!is_unset(width - 1) || !is_unset(width)) continue;
    TANDEM_ASSIGN(const Image image, decode_image(file, 1));
    shape[width - 1] = image.height;
    shape[width] = image.width;
    break;
  }
  return shape;
}

Result<Shape> shape_for(const std::string& path, const DeclaredPort& input) {
  if (input.open_axes == 0) return input.info.shape;
  TANDEM_ASSIGN(const InputFile opened, open_input_file(path));
  const std::string_view file = opened.contents;
  Result<Shape> shape = is_npy(file)     ? shape_for_array(file, input)
                        : is_image(file) ? shape_for_image(file, input)
                                         : Result<Shape>(unknown_format(file));
  if (shape.ok()) return shape;
  return failure(shape.status().code(), "the model takes ", with_open_axes(input), ", but ", path, " ",
                 shape.status().message());
}

}  // namespace

Result<std::vector<Shape>> input_shapes(const Arguments& arguments) {
  std::vector<Shape> shapes = arguments.shapes;
  if (arguments.inputs.size() <= shapes.size()) return shapes;
  TANDEM_ASSIGN(const FileReport file, inspect_file(arguments.model, arguments.signature));
  for (size_t i = shapes.size(); i < std::min(arguments.inputs.size(), file.inputs.size()); ++i) {
    const DeclaredPort& input = file.inputs[i];
    // Loading will say what is wrong with such an input.
    if (input.info.type == DataType::none) break;
    const Result<Shape> shape = shape_for(arguments.inputs[i], input);
    if (!shape.ok()) return within(shape.status(), describe_port("input", i, input.name));
    shapes.push_back(*shape);
  }
  return shapes;
}

Status read_inputs(const Arguments& arguments, std::span<const Port> ports, std::span<const Tensor> tensors) {
  if (arguments.inputs.size() != ports.size()) {
    std::string wanted;
    for (const Port& port : ports) wanted += concat(wanted.empty() ? ": \"" : ", \"", port.name, "\" ", port.info);
    return invalid("--input was given ", arguments.inputs.size(), " times, but the model takes ", ports.size(), wanted);
  }
  for (size_t i = 0; i < ports.size(); ++i) {
    const Status status = read_input(arguments.inputs[i], arguments.scaling, tensors[i]);
    if (!status.ok()) return within(status, describe_port("input", i, ports[i].name));
  }
  return {};
}

}  // namespace tandem::command
