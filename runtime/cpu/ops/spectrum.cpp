// RealFft2D and ComplexAbs.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/microkernels/portable/vectors.h"
#include "runtime/cpu/operators.h"
#include "runtime/cpu/ops/serial_kernel.h"

namespace tandem {
namespace {

using V = portable::Vectors;

struct Complex {
  float real, imaginary;
};

/// A radix-2 transform of several signals at once, one in each lane.
class Transform {
 public:
  explicit Transform(int32_t length) : twiddles_(length / 2), order_(length), real_(length), imaginary_(length) {
    for (int32_t k = 0; k < length / 2; ++k) {
      const double angle = -2 * std::numbers::pi * k / length;
      twiddles_[k] = {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))};
    }
    for (int32_t i = 1; i < length; ++i) order_[i] = order_[i / 2] / 2 + (i % 2) * (length / 2);
  }

  void clear() {
    std::ranges::fill(real_, V::F32{});
    std::ranges::fill(imaginary_, V::F32{});
  }
  void set(int lane, size_t index, Complex value) {
    real_[order_[index]][lane] = value.real;
    imaginary_[order_[index]][lane] = value.imaginary;
  }
  Complex get(int lane, size_t index) const { return {real_[index][lane], imaginary_[index][lane]}; }

  void run() {
    const size_t length = order_.size();
    for (size_t half = 1; half < length; half *= 2) {
      const size_t twiddle_step = length / 2 / half;
      for (size_t start = 0; start < length; start += 2 * half) {
        for (size_t k = 0; k < half; ++k) butterfly(start + k, start + k + half, twiddles_[k * twiddle_step]);
      }
    }
  }

 private:
  void butterfly(size_t even, size_t odd, Complex twiddle) {
    const V::F32 real = real_[odd] * twiddle.real - imaginary_[odd] * twiddle.imaginary;
    const V::F32 imaginary = real_[odd] * twiddle.imaginary + imaginary_[odd] * twiddle.real;
    real_[odd] = real_[even] - real;
    imaginary_[odd] = imaginary_[even] - imaginary;
    real_[even] += real;
    imaginary_[even] += imaginary;
  }

  std::vector<Complex> twiddles_;
  /// Each index with its bits reversed.
  std::vector<int32_t> order_;
  std::vector<V::F32> real_, imaginary_;
};

class PlannedFft final : public SerialKernel {
 public:
  PlannedFft(Chain group, const KernelInfo& /*kernel*/, ThreadPool& pool)
      : SerialKernel(group, pool),
        op_(std::get<RealFft2D>(*group[0].op)),
        input_(group[0].input().shape),
        planes_(input_.elements(0, input_.rank() - 2)),
        bins_(op_.width / 2 + 1),
        along_rows_(op_.width),
        along_columns_(op_.height) {}

 private:
  /// Transforms `signals` signals in batches: fill(lane, signal) sets one, and take(lane, signal) reads its result.
  static void transform_all(Transform& transform, size_t signals, const auto& fill, const auto& take) {
    for (size_t first = 0; first < signals; first += V::kLanes) {
      const auto lanes = static_cast<int>(std::min<size_t>(V::kLanes, signals - first));
      transform.clear();
      for (int lane = 0; lane < lanes; ++lane) fill(lane, first + lane);
      transform.run();
      for (int lane = 0; lane < lanes; ++lane) take(lane, first + lane);
    }
  }

  Status prepare(RowRange /*rows*/) override {
    auto* const result = output<Complex>();
    const size_t height = op_.height;
    transform_all(
        along_rows_, planes_ * height,
        [&](int lane, size_t row) {
          if (row % height >= static_cast<size_t>(input_[-2])) return;
          const float* const samples = input<float>() + (row / height * input_[-2] + row % height) * input_[-1];
          for (int32_t x = 0; x < std::min(input_[-1], op_.width); ++x) along_rows_.set(lane, x, {samples[x], 0});
        },
        [&](int lane, size_t row) {
          for (size_t x = 0; x < bins_; ++x) result[row * bins_ + x] = along_rows_.get(lane, x);
        });
    if (height == 1) return {};
    const auto top_of = [&](size_t column) { return result + column / bins_ * height * bins_ + column % bins_; };
    transform_all(
        along_columns_, planes_ * bins_,
        [&](int lane, size_t column) {
          for (size_t y = 0; y < height; ++y) along_columns_.set(lane, y, top_of(column)[y * bins_]);
        },
        [&](int lane, size_t column) {
          for (size_t y = 0; y < height; ++y) top_of(column)[y * bins_] = along_columns_.get(lane, y);
        });
    return {};
  }

  RealFft2D op_;
  Shape input_;
  size_t planes_, bins_;
  Transform along_rows_, along_columns_;
};

class PlannedMagnitude final : public SerialKernel {
 public:
  PlannedMagnitude(Chain group, const KernelInfo& /*kernel*/, ThreadPool& pool)
      : SerialKernel(group, pool), count_(group[0].output().shape.elements()) {}

 private:
  /// The squares are taken in double, where they neither overflow nor vanish.
  Status prepare(RowRange /*rows*/) override {
    std::transform(input<Complex>(), input<Complex>() + count_, output<float>(), [](const Complex& value) {
      return static_cast<float>(std::sqrt(double{value.real} * value.real + double{value.imaginary} * value.imaginary));
    });
    return {};
  }

  size_t count_;
};

constexpr KernelInfo kFftKernel[] = {{"real_fft_portable"}};
constexpr KernelInfo kMagnitudeKernel[] = {{"complex_abs_portable"}};

}  // namespace

const CpuOperator kRealFft2DOperator = with_one_kernel<kFftKernel, pack_nothing<PlannedFft, KernelInfo>>();
const CpuOperator kComplexAbsOperator = with_one_kernel<kMagnitudeKernel, pack_nothing<PlannedMagnitude, KernelInfo>>();

}  // namespace tandem
