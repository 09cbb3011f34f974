// Arithmetic and conversions.

#include "core/errors.h"
#include "core/tensor_info.h"
#include "graph/tflite/mapping.h"

namespace tandem::tflite {
namespace {

template <class Plain>
Result<TensorIndex> map_plain(const Mapper& mapper) {
  return mapper.emit(Plain{});
}

template <BinaryKind kKind, class Table>
Result<TensorIndex> map_binary(const Mapper& mapper) {
  // TensorFlow Lite's plain integers wrap.
  const TensorInfo input = mapper.input(0);
  const bool wraps = !is_float(input.type) && !is_quantized(input);
  Binary op{.kind = kKind, .overflow = wraps ? Overflow::wrap : Overflow::saturate};
  TANDEM_ASSIGN(op.activation, activation_of(mapper.options<Table>().activation()));
  return mapper.emit(op);
}

constexpr Mapping kMappings[] = {
    {BuiltinOperator::ADD, map_binary<BinaryKind::add, AddOptions>},
    {BuiltinOperator::SUB, map_binary<BinaryKind::subtract, SubOptions>},
    {BuiltinOperator::MUL, map_binary<BinaryKind::multiply, MulOptions>},
    {BuiltinOperator::QUANTIZE, map_plain<Quantize>},
    {BuiltinOperator::DEQUANTIZE, map_plain<Dequantize>},
};

}  // namespace

std::span<const Mapping> elementwise_mappings() { return kMappings; }

}  // namespace tandem::tflite
