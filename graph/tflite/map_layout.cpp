// Operators that move values without computing.

#include "core/errors.h"
#include "graph/tflite/mapping.h"

namespace tandem::tflite {
namespace {

Result<TensorIndex> map_reshape(const Mapper& mapper) {
  std::vector<int32_t> extents;
  if (const TensorInfo shape = mapper.input(1); shape.shape.rank() == 1 && shape.type == DataType::i32) {
    TANDEM_ASSIGN(extents, mapper.integers(1));
  } else if (const auto* new_shape = mapper.options<ReshapeOptions>().new_shape()) {
    extents.assign(new_shape->begin(), new_shape->end());
    // Old converters write a scalar's shape as [0].
    if (extents.size() == 1 && extents[0] == 0) extents.clear();
  }
  return mapper.emit(Reshape{Shape(extents)}, 1);
}

Result<TensorIndex> map_transpose(const Mapper& mapper) {
  const Shape shape = mapper.input(0).shape;
  TANDEM_ASSIGN(const std::vector<int32_t> order, mapper.integers(1));
  if (std::ssize(order) != shape.rank()) return invalid("an order of ", order.size(), " axes does not fit ", shape);
  Permute op;
  for (size_t i = 0; i < order.size(); ++i) {
    TANDEM_ASSIGN(op.order[i], resolve_axis(order[i], shape));
  }
  return mapper.emit(op, 1);
}

constexpr Mapping kMappings[] = {
    {BuiltinOperator::RESHAPE, map_reshape},
    {BuiltinOperator::TRANSPOSE, map_transpose},
};

}  // namespace

std::span<const Mapping> layout_mappings() { return kMappings; }

}  // namespace tandem::tflite
