// The reference backend against results that Tandem had no part in: PyTorch's and OpenCV's in fixture.txt, and the
// real-valued formulas that the integer arithmetic approximates.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <sstream>

#include "core/tensor_info.h"
#include "tests/runtime/backends/instance.h"

namespace tandem::test {
namespace {

using enum DataType;
using Values = std::vector<double>;

/// Compares a step's output with real values, which a quantized one holds as nearly as its type allows.
void expect_near(const Step& step, const Values& expected, double tolerance, size_t output = 0) {
  const Case test_case{{step}};
  const auto instance = Instance::make(test_case, 0, false);
  ASSERT_TRUE(instance.ok()) << instance.status().message();
  const Instance::StepData& step_data = (*instance)->step_data(0);
  const TensorInfo& info = step_data.outputs[output];
  ASSERT_EQ(info.shape.elements(), std::ssize(expected));
  const IntRange range = range_of(info.type);
  for (size_t i = 0; i < expected.size(); ++i) {
    const double stored = expected[i] / info.quantization.scale() + info.quantization.zero_point();
    ASSERT_NEAR(decode(info.type, step_data.expected[output], i), std::clamp<double>(stored, range.min, range.max),
                tolerance)
        << "element " << i << (*instance)->describe();
  }
}

struct Record {
  std::string name;
  std::vector<int32_t> attributes;
  std::vector<Input> tensors;

  Input as(size_t index, DataType type) const {
    Input input = tensors[index];
    input.info.type = type;
    return input;
  }
};

Record parse(const std::string& line) {
  Record record;
  std::istringstream fields(line);
  std::string field;
  std::getline(fields, field, ';');
  std::istringstream head(field);
  head >> record.name;
  for (int32_t value = 0; head >> value;) record.attributes.push_back(value);
  while (std::getline(fields, field, ';')) {
    Input& tensor = record.tensors.emplace_back();
    std::istringstream extents(field);
    std::istringstream values(field.substr(field.find(':') + 1));
    for (int32_t extent = 0; extents >> extent;) tensor.info.shape.push_back(extent);
    for (double value = 0; values >> value;) tensor.listed.push_back(value);
  }
  return record;
}

void check_pool(const Record& record) {
  const std::vector<int32_t>& a = record.attributes;
  const Pool op{.kind = record.name == "max"  ? PoolKind::max
                        : record.name == "l2" ? PoolKind::l2
                                              : PoolKind::average,
                .window = {a[0], a[1], a[2]},
                .stride = {a[3], a[4], a[5]},
                .padding = {false, a[6], a[6], a[7], a[7], a[8], a[8]},
                .layout = Layout::channels_first,
                .ceil = a[9] != 0,
                .exclude_padding = a[10] != 0,
                .indices = record.tensors.size() == 3};
  const Values& expected = record.tensors[1].listed;
  expect_near({op, {record.as(0, f32)}}, expected, 1e-5);
  if (op.indices) expect_near({op, {record.as(0, f32)}}, record.tensors[2].listed, 0, 1);
  if (op.kind == PoolKind::l2) return;

  Input stored = record.as(0, u8);
  stored.info.quantization = {0.125F, 100};
  for (double& value : stored.listed) value = 8 * value + 100;
  expect_near({op, {stored}}, expected, 0.5001);
  expect_near({op, {stored}, {u8, {}, {0.07F, 140}}}, expected, 0.76);
}

void check_frame(const Record& record) {
  const std::vector<int32_t>& a = record.attributes;
  const std::vector planes{record.as(0, u8), record.as(1, u8)};
  const Values& expected = record.tensors[2].listed;
  if (record.name == "colour") {
    const FrameFormat format{static_cast<ChromaOrder>(a[0]), ColourMatrix::bt601, static_cast<ColourRange>(a[1])};
    return expect_near({ConvertColour{format}, planes}, expected, 1);
  }
  PrepareFrame op{{.matrix = ColourMatrix::bt601}, {a[0], a[1], a[2], a[3]}, a[4], a[5], a[6]};
  expect_near({op, planes}, expected, 1);
  op.mean = {120, 130, 110};
  op.deviation = {60, 70, 80};
  Values normalised = expected;
  for (size_t i = 0; i < expected.size(); ++i) normalised[i] = (expected[i] - op.mean[i % 3]) / op.deviation[i % 3];
  expect_near({op, planes}, normalised, 1.0 / 60);
  expect_near({op, planes, {i8, {}, {0.05F, -3}}}, normalised, 1);
}

TEST(Reference, MatchesPyTorchAndOpenCv) {
  std::ifstream file(TANDEM_FIXTURE);
  int records = 0;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with('#')) continue;
    SCOPED_TRACE(line.substr(0, line.find(';')));
    const Record record = parse(line);
    (record.name == "colour" || record.name == "frame" ? check_frame : check_pool)(record);
    ++records;
  }
  EXPECT_EQ(records, 32) << TANDEM_FIXTURE;
}

Input random_bytes(Random& random, const TensorInfo& info) {
  Input input{info};
  for (int64_t i = 0; i < info.shape.elements(); ++i) input.listed.push_back(random.between(0, 255));
  return input;
}

// BT.709's factors follow from its weights of red and blue in luma.
TEST(Reference, ConvertsBt709WithinOneStep) {
  constexpr double kRed = 0.2126;
  constexpr double kBlue = 0.0722;
  Random random(1);
  const Input luma = random_bytes(random, {u8, {2, 2000}});
  const Input chroma = random_bytes(random, {u8, {1, 1000, 2}});
  for (const ColourRange range : {ColourRange::full, ColourRange::limited}) {
    const bool limited = range == ColourRange::limited;
    Values expected;
    for (size_t i = 0; i < luma.listed.size(); ++i) {
      const double y = limited ? (luma.listed[i] - 16) * 255 / 219 : luma.listed[i];
      const auto centred = [&](size_t byte) {
        return (chroma.listed[i % 2000 / 2 * 2 + byte] - 128) * (limited ? 255.0 / 224 : 1);
      };
      const double red = y + 2 * (1 - kRed) * centred(0);
      const double blue = y + 2 * (1 - kBlue) * centred(1);
      expected.insert(expected.end(), {red, (y - kRed * red - kBlue * blue) / (1 - kRed - kBlue), blue});
    }
    expect_near({ConvertColour{{.range = range}}, {luma, chroma}}, expected, 0.55);
  }
}

TEST(Reference, TakesSoftmaxWithinOneStep) {
  Random random(1);
  for (const int32_t length : {1, 3, 40, 30000}) {
    for (const float input_scale : {0.01F, 0.3F}) {
      const Input input = random_bytes(random, {u8, {length}, {input_scale, 7}});
      Values expected;
      double sum = 0;
      for (const double x : input.listed) sum += expected.emplace_back(std::exp(x * input_scale));
      for (double& value : expected) value /= sum;
      for (const float scale : {1.0F / 256, 0.013F, 1e-5F})
        expect_near({Softmax{}, {input}, {u8, {}, {scale, 2}}}, expected, 0.51);
    }
  }
}

TEST(Reference, RestoresMinMaxItemsWithinOneLevel) {
  for (const auto [low, high] : {Interval{-9, -2}, Interval{-1, 3}, Interval{5, 5}}) {
    Input values{{f32, {1, 1, 1001}}};
    for (int i = 0; i <= 1000; ++i) values.listed.push_back(low + (high - low) * i / 1000);
    expect_near({MinMax{}, {values}}, {low, high}, 0);
    const Input bounds{.info = {f32, {2}}, .listed = {low, high}};
    const Case trip{{{QuantizeMinMax{}, {values, bounds}}, {DequantizeMinMax{}, {{}, bounds}, {}, 0}}};
    const auto instance = Instance::make(trip, 0, false);
    ASSERT_TRUE(instance.ok());
    for (size_t i = 0; i <= 1000; ++i) {
      const double allowed = 1e-6 + (i % 1000 == 0 ? 0 : (high - low) / 256);
      ASSERT_NEAR(decode(f32, (*instance)->step_data(1).expected[0], i), values.listed[i], allowed);
    }
  }
}

std::vector<double> real_values(const TensorInfo& info, const Bytes& bytes) {
  std::vector<double> reals(info.shape.elements());
  for (size_t i = 0; i < reals.size(); ++i) {
    reals[i] = (decode(info.type, bytes, i) - info.quantization.zero_point()) * info.quantization.scale();
  }
  return reals;
}

TEST(Reference, KeepsQuantizedFormulasWithinOneStep) {
  struct Formula {
    Op op;
    int inputs;
    /// Of the output, over its type's whole range; 0 leaves the default.
    float span;
  };
  const Formula formulas[] = {
      {Binary{BinaryKind::divide}, 2, 16},
      {Binary{BinaryKind::maximum}, 2, 5},
      {Binary{BinaryKind::prelu}, 2, 8},
      {Binary{BinaryKind::squared_difference}, 2, 32},
      {Reduce{ReduceKind::sum, 2}, 1, 20},
      {Reduce{ReduceKind::product, 2}, 1, 4},
      {Reduce{ReduceKind::minimum, 2}, 1, 5},
      {Unary{UnaryKind::gelu}, 1, 4},
      {Softmax{}, 1, 0},
      {Softmax{.log = true}, 1, 0},
      {L2Normalize{}, 1, 0},
  };
  for (const DataType type : {DataType::i8, DataType::i16}) {
    const auto [min, max] = range_of(type);
    const auto spanning = [type](float span, int32_t zero_point) {
      return TensorInfo{
          type, {60, 7}, is_8bit(type) ? Quantization(span / 256, zero_point) : Quantization(span / 65536, 0)};
    };
    for (const Formula& formula : formulas) {
      Step step{formula.op,
                {{spanning(4, -9)}, {spanning(3, 5)}},
                formula.span > 0 ? spanning(formula.span, 3) : TensorInfo()};
      step.inputs.resize(formula.inputs);
      // Divisors stay clear of zero.
      if (formula.inputs == 2) step.inputs[1].interval = Interval{max / 8.0, 1.0 * max};
      const auto integers = Instance::make({{step}}, 1, false);
      if (type == DataType::i16 && name_of(formula.op) == "SQUARED_DIFFERENCE") {
        EXPECT_EQ(integers.status().code(), StatusCode::unsupported);
        continue;
      }
      ASSERT_TRUE(integers.ok()) << integers.status().message();
      const Instance::StepData& step_data = (*integers)->step_data(0);
      for (int i = 0; i < formula.inputs; ++i) {
        step.inputs[i] = {.info = {DataType::f32, {60, 7}},
                          .listed = real_values(step_data.inputs[i].info, step_data.input_values[i])};
      }
      step.output = {};
      const auto reals = Instance::make({{step}}, 1, false);
      ASSERT_TRUE(reals.ok()) << reals.status().message();
      const Quantization& q = step_data.outputs[0].quantization;
      for (int64_t i = 0; i < step_data.outputs[0].shape.elements(); ++i) {
        const double steps = decode(DataType::f32, (*reals)->step_data(0).expected[0], i) / q.scale() + q.zero_point();
        ASSERT_NEAR(decode(type, step_data.expected[0], i), std::clamp<double>(steps, min, max), 1)
            << name_of(formula.op) << " of " << name_of(type) << ", element " << i;
      }
    }
  }
}

}  // namespace
}  // namespace tandem::test
