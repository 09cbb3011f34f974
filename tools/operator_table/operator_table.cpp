// Writes docs/operators.md, or checks that it is current, by asking each backend about each operator in every type.
//
//   tandem_operator_table --write|--check FILE

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <set>

#include "core/errors.h"
#include "core/operation.h"
#include "core/ops/lstm.h"
#include "tandem/tandem.h"

namespace tandem {
namespace {

/// CTest reads this exit status as a skipped test.
constexpr int kNoGpu = 77;
constexpr BackendKind kBackends[] = {BackendKind::cpu, BackendKind::gpu, BackendKind::reference};

constexpr std::string_view kIntroduction = R"(# Operators

<!-- Generated: cmake --build build/release --target update_operator_table -->

Each operator is a struct in [`include/tandem/ops.h`](../include/tandem/ops.h), which gives its attributes and shapes.
This table is what each backend answers when asked about a small instance of each one in every type.

`q` marks a type with a scale and zero point, `a -> b` is an output of another type than the input, and `a + b` is two
inputs of different types. In a model, what the GPU lacks runs on the CPU, and what the CPU lacks on the reference.

| Operator | Struct | Types | CPU | GPU | Reference |
|---|---|---|---|---|---|
)";

struct Type {
  std::string_view name;
  DataType stored;
  bool quantized = false;

  TensorInfo of(const Shape& shape) const {
    return {stored, shape, quantized ? Quantization(0.5F, 0) : Quantization()};
  }
};

constexpr Type kTypes[] = {
    {"f32", DataType::f32},        {"f16", DataType::f16}, {"qu8", DataType::u8, true}, {"qi8", DataType::i8, true},
    {"qi16", DataType::i16, true}, {"u8", DataType::u8},   {"i8", DataType::i8},        {"i16", DataType::i16},
    {"i32", DataType::i32},        {"i64", DataType::i64}, {"bool", DataType::boolean}, {"c64", DataType::c64},
};

/// What follows the first input whose type varies.
enum class Role : uint8_t { none, same_type, any_type, weights, gates };

struct Sample {
  std::string_view struct_name;
  Op op;
  Shape first;
  Role role = Role::none;
  Shape second;
  /// Inputs of one type only, around the others.
  std::vector<TensorInfo> after, before;
};

std::vector<Sample> samples() {
  using enum DataType;
  const Shape image{1, 8, 8, 8};
  std::vector<Sample> all{
      {"Conv2D", Conv2D{}, image, Role::weights, {8, 3, 3, 8}},
      {"DepthwiseConv2D", DepthwiseConv2D{}, image, Role::weights, {1, 3, 3, 8}},
      {"FullyConnected", FullyConnected{}, {1, 8}, Role::weights, {8, 8}},
      {"Conv3D", Conv3D{}, {1, 4, 4, 4, 8}, Role::weights, {8, 3, 3, 3, 8}},
      {"Select", Select{}, image, Role::same_type, image, {}, {{boolean, image}}},
      {"Cast", Cast{}, image},
      {"L2Normalize", L2Normalize{}, image},
      {"Slice", Slice{.shape = {1, 4, 4, 8}}, image},
      {"Pad", Pad{{0, 1, 1}}, image},
      {"Pad", Pad{{0, 1, 1}, {}, PadMode::reflect}, image},
      {"Concatenate", Concatenate{3}, image, Role::same_type, image},
      {"Gather", Gather{.axis = 1}, image, Role::none, {}, {{i32, {2}}}},
      {"Gather", Gather{.coordinates = true}, image, Role::none, {}, {{i32, {2}}}},
      {"Resize", Resize{Interpolation::nearest, 4, 4}, image},
      {"Resize", Resize{Interpolation::bilinear, 4, 4}, image},
      {"DecodeDetections", DecodeDetections{}, {1, 8, 4}, Role::none, {}, {{f32, {1, 8, 1}}, {f32, {8, 4}}}},
      {"SuppressOverlaps", SuppressOverlaps{2}, {8, 4}, Role::none, {}, {{f32, {8}}, {f32}, {f32}}},
      {"TopK", TopK{}, image},
      {"Scatter", Scatter{{8}}, {2}, Role::none, {}, {}, {{i32, {2, 1}}}},
      {"RealFft2D", RealFft2D{8, 8}, image},
      {"ComplexAbs", ComplexAbs{}, image},
      {"Lstm", Lstm{}, {1, 2, 8}, Role::gates, {8, 8}},
      {"Softmax", Softmax{.log = true}, image},
      {"Softmax", Softmax{}, image},
      {"Reshape", Reshape{{-1}}, image},
      {"Permute", Permute{{0, 3, 1, 2}}, image},
      {"Quantize", Quantize{}, image},
      {"Dequantize", Dequantize{}, image},
      {"OutputStage", OutputStage{}, image},
      {"MinMax", MinMax{}, image},
      {"QuantizeMinMax", QuantizeMinMax{}, image, Role::none, {}, {{f32, {1, 2}}}},
      {"DequantizeMinMax", DequantizeMinMax{}, image, Role::none, {}, {{f32, {1, 2}}}},
      {"ConvertColour", ConvertColour{}, {8, 8}, Role::same_type, {4, 4, 2}},
      {"PrepareFrame", PrepareFrame{.height = 4, .width = 4}, {8, 8}, Role::same_type, {4, 4, 2}},
  };
  for (const PoolKind kind : {PoolKind::max, PoolKind::average, PoolKind::l2}) {
    all.push_back({"Pool", Pool{.kind = kind, .window = {2, 2, 2}}, {1, 4, 4, 4, 8}});
  }
  for (int kind = 0; kind <= static_cast<int>(BinaryKind::logical_or); ++kind) {
    all.push_back({"Binary", Binary{static_cast<BinaryKind>(kind)}, image, Role::any_type, image});
  }
  for (int kind = 0; kind <= static_cast<int>(UnaryKind::logical_not); ++kind) {
    all.push_back({"Unary", Unary{static_cast<UnaryKind>(kind)}, image});
  }
  for (int kind = 0; kind <= static_cast<int>(ReduceKind::arg_min); ++kind) {
    all.push_back({"Reduce", Reduce{static_cast<ReduceKind>(kind), 0b100}, image});
  }
  std::ranges::sort(all, {}, [](const Sample& sample) { return name_of(sample.op); });
  return all;
}

void add_gates(std::vector<Operand>& inputs, const Operand& weights, const Type& sequence) {
  inputs.resize(lstm::kInputCount);
  std::fill_n(&inputs[lstm::kWeights], 2 * lstm::kGates, weights);
  const Shape state{1, weights.info.shape[0]};
  inputs[lstm::kHidden] = sequence.of(state);
  inputs[lstm::kCell] = (sequence.quantized ? Type{"", DataType::i16, true} : sequence).of(state);
}

std::vector<Operand> inputs_of(const Sample& sample, const Type& first, const Type& second) {
  std::vector<Operand> inputs(sample.before.begin(), sample.before.end());
  inputs.emplace_back(first.of(sample.first));
  if (sample.role >= Role::weights) {
    const Operand weights = *Operand::constant(*Tensor::allocate(second.of(sample.second)));
    sample.role == Role::gates ? add_gates(inputs, weights, first) : inputs.push_back(weights);
  } else if (sample.role != Role::none) {
    inputs.emplace_back(second.of(sample.second));
  }
  inputs.insert(inputs.end(), sample.after.begin(), sample.after.end());
  return inputs;
}

/// Type signatures that the same backends run.
struct Row {
  std::string backends;
  std::string types;
  size_t count = 1;
};

void add_signature(std::vector<Row>& rows, const Context& context, const Sample& sample, const Type& first,
                   const Type& second, const Type& result) {
  const std::vector<Operand> inputs = inputs_of(sample, first, second);
  std::vector<TensorInfo> given(output_count(sample.op));
  given[0] = result.of({});
  const auto inferred = Operator::infer(sample.op, inputs, given);
  // An output that was given no quantization may have inherited one, and is then another signature's.
  if (!inferred.ok() || static_cast<bool>((*inferred)[0].quantization) != result.quantized) return;
  std::string backends;
  for (const BackendKind backend : kBackends) {
    backends += Operator::check(context, backend, sample.op, inputs, *inferred).ok() ? " yes |" : " no |";
  }
  std::string signature(first.name);
  if (&second != &first) signature += concat(" + ", second.name);
  if (&second != &first || &result != &first) signature += concat(" -> ", result.name);
  if (const auto row = std::ranges::find(rows, backends, &Row::backends); row != rows.end()) {
    row->types += ", " + signature;
    ++row->count;
  } else {
    rows.push_back({backends, signature});
  }
}

Result<std::string> make_page(const Context& context) {
  std::string page(kIntroduction);
  std::set<size_t> covered;
  for (const Sample& sample : samples()) {
    std::vector<Row> rows;
    const bool second_varies = sample.role >= Role::any_type;
    for (const Type& first : kTypes) {
      for (const Type& second : second_varies ? std::span<const Type>(kTypes) : std::span(&first, 1)) {
        for (const Type& result : kTypes) add_signature(rows, context, sample, first, second, result);
      }
    }
    if (!rows.empty()) covered.insert(sample.op.index());
    for (const Row& row : rows) {
      const std::string types = row.count > 10 * std::size(kTypes) ? "any real type -> any real type" : row.types;
      page += concat("| ", name_of(sample.op), " | `", sample.struct_name, "` | ", types, " |", row.backends, "\n");
    }
  }
  if (covered.size() != std::variant_size_v<Op>) return invalid("an operator has no valid entry in samples()");
  return page;
}

Status update(std::string_view mode, const char* path) {
  TANDEM_ASSIGN(const Context context, Context::create());
  TANDEM_TRY(Operator::check(context, BackendKind::gpu, Reshape{}, {TensorInfo{DataType::f32}}));
  TANDEM_ASSIGN(const std::string page, make_page(context));
  if (mode == "--write") return std::ofstream(path) << page << std::flush ? Status() : invalid("cannot write ", path);
  std::ifstream file(path);
  if (std::string(std::istreambuf_iterator<char>(file), {}) == page) return {};
  return invalid(path, " is out of date: build the target update_operator_table");
}

}  // namespace
}  // namespace tandem

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): a build tool may end that way
  const std::string_view mode = argc == 3 ? argv[1] : "";
  if (mode != "--write" && mode != "--check") {
    std::fputs("usage: tandem_operator_table --write|--check FILE\n", stderr);
    return 2;
  }
  const tandem::Status status = tandem::update(mode, argv[2]);
  if (status.ok()) return 0;
  std::fprintf(stderr, "%s\n", status.message().c_str());
  return status.code() == tandem::StatusCode::unavailable ? tandem::kNoGpu : 1;
}
