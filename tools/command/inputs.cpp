#include "tools/command/inputs.h"

#include "core/errors.h"
#include "graph/file_bytes.h"
#include "graph/model.h"
#include "runtime/boundary.h"
#include "tools/command/image_file.h"
#include "tools/command/npy.h"

namespace tandem::command {
namespace {

Status read_contents(std::string_view file, const PixelScaling& scaling, const Tensor& tensor) {
  if (is_npy(file)) return read_npy(file, tensor);
  if (is_image(file)) return read_image(file, scaling, tensor);
  return invalid(file.empty() ? "is empty" : "is not a .npy, JPEG, PNG or BMP file");
}

Status read_input(const std::string& path, const PixelScaling& scaling, const Tensor& tensor) {
  TANDEM_ASSIGN(const FileBytes file, map_file(path));
  const Status status = read_contents(text_of(file), scaling, tensor);
  if (status.ok()) return {};
  return failure(status.code(), "the model takes ", tensor.info(), ", but ", path, " ", status.message());
}

/// A file that fits in no way keeps the declared shape, and is refused when it is read.
Shape shape_for(const NetworkTensor& input, const std::string& path) {
  const Shape& declared = input.info.shape;
  const Result<FileBytes> file = map_file(path);
  if (input.open_axes == 0 || !file.ok() || !is_npy(text_of(*file))) return declared;
  const Result<Shape> held = npy_shape(text_of(*file));
  if (!held.ok()) return declared;
  Shape shape = held->rank() + 1 == declared.rank() ? Shape{1} : Shape();
  for (const int32_t extent : *held) shape.push_back(extent);
  if (shape.rank() != declared.rank()) return declared;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != declared[axis] && (input.open_axes >> axis & 1) == 0) return declared;
  }
  return shape;
}

}  // namespace

Result<Model> resized_for_inputs(const Arguments& arguments, const Model& model) {
  const std::span<const Port> ports = model.inputs();
  if (arguments.inputs.size() != ports.size()) {
    std::string wanted;
    for (const Port& port : ports) wanted += concat(wanted.empty() ? ": \"" : ", \"", port.name, "\" ", port.info);
    return invalid("--input was given ", arguments.inputs.size(), " times, but the model takes ", ports.size(), wanted);
  }
  const Network& network = *Handles::state_of(model)->network;
  std::vector<Shape> shapes;
  bool differs = false;
  for (size_t i = 0; i < ports.size(); ++i) {
    shapes.push_back(shape_for(network.tensors[network.inputs[i]], arguments.inputs[i]));
    differs = differs || shapes[i] != ports[i].info.shape;
  }
  return differs ? model.resized(shapes) : Result<Model>(model);
}

Status read_inputs(const Arguments& arguments, std::span<const Port> ports, std::span<const Tensor> tensors) {
  for (size_t i = 0; i < ports.size(); ++i) {
    const Status status = read_input(arguments.inputs[i], arguments.scaling, tensors[i]);
    if (!status.ok()) return within(status, describe_tensor("input", i, ports[i].name));
  }
  return {};
}

}  // namespace tandem::command
