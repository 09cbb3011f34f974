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

Binary binary_of(const Mapper& mapper, BinaryKind kind) {
  // TensorFlow Lite's plain integers wrap.
  const TensorInfo input = mapper.input(0);
  const bool is_arithmetic = kind == BinaryKind::add || kind == BinaryKind::subtract || kind == BinaryKind::multiply;
  const bool wraps = is_arithmetic && !is_float(input.type) && !is_quantized(input);
  return {.kind = kind, .overflow = wraps ? Overflow::wrap : Overflow::saturate};
}

template <BinaryKind kKind>
Result<TensorIndex> map_binary(const Mapper& mapper) {
  return mapper.emit(binary_of(mapper, kKind));
}

/// TensorFlow Lite has no quantized form of these: it works on the stored integers, whatever their scales.
template <BinaryKind kKind>
Result<TensorIndex> map_on_stored(const Mapper& mapper) {
  if (!is_quantized(mapper.input(0)) || mapper.input_count() != 2) return map_binary<kKind>(mapper);
  TANDEM_ASSIGN(const TensorIndex a, mapper.add(Cast{}, mapper.tensor(0), {mapper.input(0).type}));
  TANDEM_ASSIGN(const TensorIndex b, mapper.add(Cast{}, mapper.tensor(1), {mapper.input(1).type}));
  TANDEM_ASSIGN(const TensorIndex result, mapper.combine(Binary{kKind}, {a, b}));
  return mapper.emit(Reshape{mapper.info(result).shape}, {result});
}

template <BinaryKind kKind, class Table>
Result<TensorIndex> map_activated(const Mapper& mapper) {
  Binary op = binary_of(mapper, kKind);
  TANDEM_ASSIGN(op.activation, saturating_activation_of(mapper.options<Table>().activation(), mapper.input(0)));
  return mapper.emit(op);
}

Result<TensorIndex> map_add_n(const Mapper& mapper) {
  if (mapper.input_count() < 2) return invalid("takes at least 2 inputs, not ", mapper.input_count());
  Binary add = binary_of(mapper, BinaryKind::add);
  TANDEM_ASSIGN(add.activation, saturating_activation_of(FusedActivation::NONE, mapper.input(0)));
  TensorIndex sum = mapper.tensor(0);
  for (size_t i = 1; i < mapper.input_count(); ++i) {
    TANDEM_ASSIGN(sum, mapper.emit(add, {sum, mapper.tensor(i)}));
  }
  return sum;
}

template <UnaryKind kKind>
Result<TensorIndex> map_unary(const Mapper& mapper) {
  return mapper.emit(Unary{kKind});
}

template <FusedActivation kActivation>
Result<TensorIndex> map_relu(const Mapper& mapper) {
  return mapper.emit(Unary{.activation = *activation_of(kActivation)});
}

Result<TensorIndex> map_relu_0_to_1(const Mapper& mapper) { return mapper.emit(Unary{.activation = {0, 1}}); }

Result<TensorIndex> map_leaky_relu(const Mapper& mapper) {
  return mapper.emit(Unary{UnaryKind::leaky_relu, mapper.options<LeakyReluOptions>().alpha()});
}

Result<TensorIndex> map_gelu(const Mapper& mapper) {
  return mapper.emit(Unary{mapper.options<GeluOptions>().approximate() ? UnaryKind::gelu_tanh : UnaryKind::gelu});
}

/// Unlike its successor, this lines a condition of one axis up with the values' first.
Result<TensorIndex> map_select(const Mapper& mapper) {
  Shape shape = mapper.input(0).shape;
  if (shape.rank() != 1) return mapper.emit(Select{});
  while (shape.rank() < mapper.input(1).shape.rank()) shape.push_back(1);
  TANDEM_ASSIGN(const TensorIndex condition, mapper.add(Reshape{shape}, mapper.tensor(0)));
  return mapper.emit(Select{}, {condition, mapper.tensor(1), mapper.tensor(2)});
}

using enum BuiltinOperator;

constexpr Mapping kElementwiseMappings[] = {
    {ADD, map_activated<BinaryKind::add, AddOptions>},
    {SUB, map_activated<BinaryKind::subtract, SubOptions>},
    {MUL, map_activated<BinaryKind::multiply, MulOptions>},
    {DIV, map_activated<BinaryKind::divide, DivOptions>},
    {ADD_N, map_add_n},
    {MAXIMUM, map_binary<BinaryKind::maximum>},
    {MINIMUM, map_binary<BinaryKind::minimum>},
    {SQUARED_DIFFERENCE, map_binary<BinaryKind::squared_difference>},
    {POW, map_binary<BinaryKind::power>},
    {PRELU, map_binary<BinaryKind::prelu>},
    {FLOOR_DIV, map_on_stored<BinaryKind::floor_divide>},
    {FLOOR_MOD, map_on_stored<BinaryKind::floor_modulo>},
    {EQUAL, map_binary<BinaryKind::equal>},
    {NOT_EQUAL, map_binary<BinaryKind::not_equal>},
    {LESS, map_binary<BinaryKind::less>},
    {LESS_EQUAL, map_binary<BinaryKind::less_equal>},
    {GREATER, map_binary<BinaryKind::greater>},
    {GREATER_EQUAL, map_binary<BinaryKind::greater_equal>},
    {LOGICAL_AND, map_binary<BinaryKind::logical_and>},
    {LOGICAL_OR, map_binary<BinaryKind::logical_or>},
    {ABS, map_unary<UnaryKind::abs>},
    {NEG, map_unary<UnaryKind::negate>},
    {SIGN, map_unary<UnaryKind::sign>},
    {SQUARE, map_unary<UnaryKind::square>},
    {SQRT, map_unary<UnaryKind::sqrt>},
    {RSQRT, map_unary<UnaryKind::rsqrt>},
    {EXP, map_unary<UnaryKind::exp>},
    {LOG, map_unary<UnaryKind::log>},
    {SIN, map_unary<UnaryKind::sin>},
    {COS, map_unary<UnaryKind::cos>},
    {FLOOR, map_unary<UnaryKind::floor>},
    {CEIL, map_unary<UnaryKind::ceil>},
    {ROUND, map_unary<UnaryKind::round>},
    {LOGISTIC, map_unary<UnaryKind::logistic>},
    {TANH, map_unary<UnaryKind::tanh>},
    {ELU, map_unary<UnaryKind::elu>},
    {HARD_SWISH, map_unary<UnaryKind::hard_swish>},
    {LOGICAL_NOT, map_unary<UnaryKind::logical_not>},
    {RELU, map_relu<FusedActivation::RELU>},
    {RELU6, map_relu<FusedActivation::RELU6>},
    {RELU_N1_TO_1, map_relu<FusedActivation::RELU_N1_TO_1>},
    {RELU_0_TO_1, map_relu_0_to_1},
    {LEAKY_RELU, map_leaky_relu},
    {GELU, map_gelu},
    {SELECT, map_select},
    {SELECT_V2, map_plain<Select>},
    {CAST, map_plain<Cast>},
    {QUANTIZE, map_plain<Quantize>},
    {DEQUANTIZE, map_plain<Dequantize>},
};

}  // namespace

std::span<const Mapping> elementwise_mappings() { return kElementwiseMappings; }

}  // namespace tandem::tflite
