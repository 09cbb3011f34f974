#include "tests/fuzz/random_graph.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "core/errors.h"
#include "core/tensor_info.h"
#include "graph/ir/builder.h"
#include "graph/ir/queries.h"
#include "tests/runtime/backends/case.h"
#include "tests/runtime/backends/instance.h"

namespace tandem::fuzz {
namespace {

using enum DataType;

constexpr int64_t kMostElements = 3000;
/// Floats that grew larger would turn their rounding errors into large ones by cancelling.
constexpr double kGreatestReach = 64;

struct Value {
  TensorIndex index = kAbsent;
  TensorInfo info;
  bool exact = true;
  /// About the largest magnitude of a float.
  double reach = 1;
};

/// Proposes nodes, and keeps those that the builder accepts.
class Generator {
 public:
  explicit Generator(uint64_t seed) : random_(seed) {}

  RandomGraph run() && {
    const DataType type = random_.pick({f32, f32, f32, i8, i8, i8, u8, u8, i16, i32});
    const int rank = random_.one_in(4) ? random_.between(0, 5) : 4;
    Shape shape;
    for (int axis = 0; axis < rank; ++axis)
      shape.push_back(axis + 1 < rank ? random_.between(1, axis == 0 ? 2 : 7) : channels());
    values_.push_back(input(described(type, shape)));
    for (const size_t wanted = random_.between(2, 12); values_.size() <= wanted;) {
      const Value x = random_.one_in(4) ? any_value() : values_.back();
      (this->*kProposals[random_.between(0, std::size(kProposals) - 1)])(x);
    }
    RandomGraph graph;
    const std::vector<Uses> uses = find_uses(builder_.network());
    for (const Value& value : values_) {
      const bool is_output = uses[value.index].count == 0 ? !random_.one_in(8) : random_.one_in(10);
      if ((is_output || &value == &values_.back()) && builder_.add_output(value.index).ok())
        graph.exact.push_back(value.exact);
    }
    graph.network = std::move(builder_).finish();
    return graph;
  }

 private:
  int32_t channels() { return random_.one_in(4) ? random_.pick({8, 16, 17, 33}) : random_.between(1, 6); }
  Value any_value() { return values_[random_.between(0, std::ssize(values_) - 1)]; }
  Extent extent(int32_t most) { return {1, random_.between(1, most), random_.between(1, most)}; }
  Padding padding() {
    const auto some = [this] { return random_.between(0, 1); };
    return random_.pick({Padding{}, Padding{.same = true}, Padding{false, 0, 0, some(), some(), some(), some()}});
  }

  TensorInfo described(DataType type, const Shape& shape = {}) {
    return is_8bit(type) || type == i16 ? test::quantized(random_, type, shape) : TensorInfo{type, shape};
  }
  TensorInfo rescaled(const Value& x) { return random_.one_in(3) ? TensorInfo() : described(x.info.type); }

  Value input(const TensorInfo& info) { return {*builder_.add_input("", info), info}; }

  Value constant(const TensorInfo& info, double low, double high) {
    std::vector<double> numbers(static_cast<size_t>(info.shape.elements()));
    for (double& number : numbers)
      number = is_float(info.type) ? random_.real(low, high) : std::round(random_.real(low, high));
    const auto bytes = std::make_shared<test::Bytes>(test::encode(info.type, numbers));
    // Even an empty constant has an address.
    bytes->reserve(1);
    Operand operand(info);
    operand.values = {bytes, bytes->data()};
    return {*builder_.add_constant("", operand), info};
  }

  Value constant(const TensorInfo& info, double reach = 1) {
    if (info.type == boolean) return constant(info, 0, 1);
    if (!is_quantized(info)) return constant(info, -reach, reach);
    return constant(info, range_of(info.type).min + 1, range_of(info.type).max);
  }

  /// An earlier value that `fits`, or a new input or constant of this shape.
  Value partner(const Value& x, const Shape& shape, bool (*fits)(const Shape&, const Shape&)) {
    for (int attempt = 0; attempt < 4; ++attempt) {
      Value other = any_value();
      if (other.info.type == x.info.type && fits(x.info.shape, other.info.shape) && random_.one_in(2)) return other;
    }
    const TensorInfo info = is_quantized(x.info) ? described(x.info.type, shape) : TensorInfo{x.info.type, shape};
    return random_.one_in(4) ? input(info) : constant(info, is_float(info.type) ? 1 : 9);
  }

  Value broadcasting(const Value& x) {
    const Shape& shape = x.info.shape;
    const Shape per_channel = shape.rank() > 0 ? Shape{shape[-1]} : shape;
    return partner(x, random_.pick({shape, per_channel, test::broadcast_from(random_, shape)}),
                   [](const Shape& a, const Shape& b) { return a == b; });
  }

  enum class Nature : uint8_t {
    moves,   ///< Does no arithmetic on floats.
    rounds,  ///< Changes little if its inputs do.
    jumps,   ///< Is exact, but only on exact inputs.
  };

  void add(Nature nature, const Op& op, const std::vector<Value>& inputs, const TensorInfo& output = {},
           double gain = 1) {
    std::vector<TensorIndex> indices;
    Value made{.reach = 0};
    for (const Value& value : inputs) {
      indices.push_back(value.index);
      made.exact = made.exact && value.exact;
      made.reach = std::max(made.reach, value.reach * gain);
    }
    if ((nature == Nature::jumps && !made.exact) || (nature == Nature::rounds && inputs[0].info.type == f16)) return;
    std::vector<TensorInfo> outputs(output_count(op));
    outputs[0] = output;
    const Result<TensorIndex> index = builder_.add_node(nodes_++, op, indices, outputs);
    if (!index.ok()) return;
    made.index = *index;
    made.info = builder_.network().tensors[*index].info;
    made.exact = made.exact && (nature != Nature::rounds || !is_float(made.info.type));
    if (!is_float(made.info.type)) made.reach = is_quantized(made.info) ? 16 : 1;
    // A node that is not kept stays as a dead one.
    const bool too_large = made.info.shape.elements() > kMostElements || made.reach > kGreatestReach;
    if (!too_large && (made.info.bytes() > 0 || random_.one_in(4))) values_.push_back(made);
  }

  void add_layer(const Op& op, const Value& x, const Shape& shape, int axis) {
    const int64_t depth = shape.elements() / std::max(shape[axis], 1);
    if (depth == 0 || shape.elements() > 4 * kMostElements || (x.info.type != f32 && !is_quantized(x.info))) return;
    TensorInfo filter{x.info.type == u8 ? u8 : x.info.type == f32 && !random_.one_in(8) ? f32 : i8, shape};
    const float reach = 1 / std::sqrt(static_cast<float>(depth));
    std::vector<float> scales(shape[axis]);
    for (float& scale : scales) scale = reach / random_.real(100, 200);
    if (filter.type != f32) filter.quantization = {scales[0], filter.type == u8 ? random_.between(100, 150) : 0};
    if (filter.type == i8 && random_.one_in(2)) filter.quantization = Quantization::per_channel(scales, axis);
    std::vector<Value> inputs{
        x, filter.type == f32 && depth < 10 && random_.one_in(8) ? input(filter) : constant(filter, reach)};
    const bool real = x.info.type == f32;
    if (!random_.one_in(4)) inputs.push_back(constant({real ? f32 : i32, {shape[axis]}}, real ? 1 : 2000));
    add(Nature::rounds, op, inputs, described(x.info.type), 1.3);
  }

  void convolve(const Value& x) {
    if (x.info.shape.rank() != 4) return;
    const Extent window = extent(random_.pick({1, 3})), dilation = extent(random_.pick({1, 1, 2}));
    const int32_t depth = x.info.shape[3];
    if (random_.one_in(3)) {
      add_layer(DepthwiseConv2D{extent(2), dilation, padding(), test::any_activation(random_)}, x,
                {1, window.height, window.width, depth * random_.pick({1, 1, 2})}, 3);
    } else {
      add_layer(Conv2D{extent(random_.pick({1, 2})), dilation, padding(), test::any_activation(random_)}, x,
                {random_.one_in(2) ? depth : channels(), window.height, window.width, depth}, 0);
    }
  }

  void connect(const Value& x) {
    if (x.info.shape.rank() == 0) return;
    add_layer(FullyConnected{random_.one_in(2), test::any_activation(random_)}, x, {channels(), x.info.shape[-1]}, 0);
  }

  void pool(const Value& x) {
    const PoolKind kind = random_.pick({PoolKind::max, PoolKind::average});
    add(Nature::rounds, Pool{kind, extent(3), extent(2), {.same = random_.one_in(2)}}, {x});
  }

  void combine(const Value& x) {
    using enum BinaryKind;
    const Value y = broadcasting(x);
    const std::vector inputs = random_.one_in(4) ? std::vector{y, x} : std::vector{x, y};
    if (random_.one_in(8)) return this->add(Nature::jumps, Binary{random_.pick({less, equal, logical_or})}, inputs);
    const BinaryKind kind = random_.pick({add, add, add, subtract, multiply, multiply, maximum, minimum, prelu});
    const double gain = kind == multiply || kind == prelu ? std::min(x.reach, y.reach) : 1.5;
    this->add(Nature::rounds, Binary{.kind = kind, .activation = test::any_activation(random_)}, inputs, rescaled(x),
              gain);
  }

  void map(const Value& x) {
    using enum UnaryKind;
    if (random_.one_in(8)) return add(Nature::jumps, Unary{random_.pick({floor, sign, logical_not})}, {x});
    const UnaryKind kind =
        random_.pick({identity, identity, abs, negate, logistic, tanh, hard_swish, leaky_relu, gelu});
    add(Nature::rounds, Unary{kind, 0.25F, test::any_activation(random_)}, {x}, rescaled(x));
  }

  void select(const Value& x) {
    Value condition = any_value();
    if (condition.info.type != boolean) condition = constant({boolean, test::broadcast_from(random_, x.info.shape)});
    add(Nature::moves, Select{}, {condition, x, broadcasting(x)});
  }

  void convert(const Value& x) {
    if (random_.one_in(4)) {
      const DataType type = random_.pick({f32, f16, i32, i64, u8, boolean});
      return add(Nature::jumps, Cast{}, {x}, {type},
                 is_float(type) && !is_float(x.info.type) ? kGreatestReach / x.reach : 1);
    }
    if (x.info.type != f32 && random_.one_in(2)) return add(Nature::moves, Dequantize{}, {x});
    const TensorInfo earlier = any_value().info;
    add(Nature::jumps, Quantize{}, {x},
        is_quantized(earlier) ? TensorInfo{earlier.type, {}, earlier.quantization} : described(random_.pick({i8, u8})));
  }

  void reduce(const Value& x) {
    using enum ReduceKind;
    const int rank = x.info.shape.rank();
    if (rank == 0) return;
    const uint32_t axes = random_.between(1, (1 << rank) - 1);
    switch (random_.between(0, 6)) {
      case 0: return add(Nature::jumps, Reduce{arg_max, 1U << random_.between(0, rank - 1)}, {x});
      case 1: return add(Nature::jumps, TopK{1}, {x});
      case 2: return add(Nature::rounds, Softmax{}, {x});
      case 3:
        return add(Nature::rounds, Reduce{sum, 1U << (rank - 1), true}, {x}, rescaled(x), std::sqrt(x.info.shape[-1]));
      default: add(Nature::rounds, Reduce{random_.pick({mean, mean, maximum, any}), axes, !random_.one_in(3)}, {x});
    }
  }

  void rearrange(const Value& x) {
    const Shape& shape = x.info.shape;
    const int rank = shape.rank();
    if (rank < 2 || random_.one_in(4)) {
      return add(Nature::moves, Reshape{random_.pick({Shape{-1}, Shape{1, -1, 1, rank > 0 ? shape[-1] : 1}, shape})},
                 {x});
    }
    Permute op;
    std::swap(op.order[random_.between(0, rank - 1)], op.order[random_.between(0, rank - 1)]);
    add(Nature::moves, rank == 4 ? random_.pick({op, Permute{{0, 3, 1, 2}}, Permute{{0, 2, 3, 1}}}) : op, {x});
  }

  void slice(const Value& x) {
    Slice op{.shape = x.info.shape};
    for (int axis = 0; axis < op.shape.rank(); ++axis) {
      if (op.shape[axis] == 0 || !random_.one_in(3)) continue;
      op.begin[axis] = random_.between(0, op.shape[axis] - 1);
      op.step[axis] = random_.pick({1, 1, 2, -1, 0});
      op.shape[axis] = random_.between(random_.one_in(8) ? 0 : 1, op.shape[axis]);
    }
    add(Nature::moves, op, {x});
  }

  void pad(const Value& x) {
    Pad op{.mode = random_.pick({PadMode::constant, PadMode::constant, PadMode::reflect, PadMode::symmetric})};
    for (int axis = 0; axis < x.info.shape.rank(); ++axis) {
      const int32_t most = axis == 1 || axis == 2 || random_.one_in(6) ? 1 : 0;
      op.before[axis] = random_.between(0, most);
      op.after[axis] = random_.between(0, most);
    }
    add(Nature::moves, op, {x});
    if (random_.one_in(2)) convolve(Value(values_.back()));
  }

  void concatenate(const Value& x) {
    const int rank = x.info.shape.rank();
    if (rank == 0 || x.info.bytes() == 0) return;
    const int axis = random_.one_in(2) ? rank - 1 : random_.between(0, rank - 1);
    std::vector<Value> inputs{x};
    for (int more = random_.between(1, 2); more > 0; --more) {
      inputs.insert(random_.one_in(2) ? inputs.begin() : inputs.end(),
                    partner(x, test::grown(x.info.shape, axis),
                            [](const Shape& a, const Shape& b) { return a.rank() == b.rank(); }));
    }
    add(Nature::moves, Concatenate{axis}, inputs, rescaled(x));
  }

  /// Computed indices may lie outside the axis, where they pick zeros. Constant ones would be refused.
  void gather(const Value& x) {
    if (x.info.shape.rank() == 0) return;
    const int axis = random_.between(0, x.info.shape.rank() - 1);
    Value indices = any_value();
    if (indices.info.type != i32 || indices.info.shape.elements() > 8) {
      indices = constant({random_.pick({i32, i64}), {random_.between(1, 4)}}, 0, x.info.shape[axis] - 1);
    }
    add(Nature::moves, Gather{axis}, {x, indices});
  }

  void resize(const Value& x) {
    const bool corners = random_.one_in(3);
    add(Nature::rounds,
        Resize{random_.pick({Interpolation::nearest, Interpolation::bilinear}), random_.between(1, 8),
               random_.between(1, 8), corners, !corners && random_.one_in(2)},
        {x});
  }

  using G = Generator;
  static constexpr void (Generator::* kProposals[])(const Value&) = {
      &G::convolve, &G::convolve, &G::convolve, &G::connect,   &G::pool,      &G::combine, &G::combine,
      &G::combine,  &G::map,      &G::map,      &G::select,    &G::convert,   &G::convert, &G::reduce,
      &G::slice,    &G::pad,      &G::gather,   &G::rearrange, &G::rearrange, &G::resize,  &G::concatenate};

  test::Random random_;
  NetworkBuilder builder_;
  /// Those that later nodes may read.
  std::vector<Value> values_;
  int32_t nodes_ = 0;
};

}  // namespace

RandomGraph random_graph(uint64_t seed) { return Generator(seed).run(); }

}  // namespace tandem::fuzz
