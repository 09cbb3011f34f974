// ConvertColour and PrepareFrame, which read and write rows at the caller's pitch.

#include <cmath>

#include "runtime/cpu/cpu_kernel.h"
#include "runtime/cpu/operator_tables.h"

namespace tandem {
namespace {

constexpr const Table<ColourKernel>* kColourTables[] = {TANDEM_TABLES_OF(colours)};
constexpr const Table<FrameKernel>* kFrameTables[] = {TANDEM_TABLES_OF(frames)};

class FrameReader : public CpuKernel {
 public:
  bool takes_pitch() const final { return true; }

 protected:
  FrameReader(Chain group, ThreadPool& pool, const FrameFormat& format)
      : CpuKernel(group, pool),
        coefficients_(coefficients_of(format)),
        frame_width_(group.front().input().shape[1]),
        is_constant_{group.front().is_constant(0), group.front().is_constant(1)} {}

  /// Of the luma, 0, or the chroma, 1.
  size_t input_pitch(size_t plane) const {
    const size_t pitch = is_constant_[plane] ? 0 : bindings().inputs[plane].pitch;
    return pitch == 0 ? frame_width_ : pitch;
  }

  ColourCoefficients coefficients_;
  size_t frame_width_;

 private:
  std::array<bool, 2> is_constant_;
};

class PlannedColour final : public FrameReader {
 public:
  PlannedColour(Chain group, const ColourKernel& kernel, ThreadPool& pool)
      : FrameReader(group, pool, std::get<ConvertColour>(*group.front().op).from),
        kernel_(kernel),
        line_bytes_(group.front().output().bytes() / group.front().output().shape[0]) {
    work_.unit_cycles = 4.0 * static_cast<double>(frame_width_);
  }

 private:
  void compute(const Task& task) const override {
    const std::span<const Binding> planes = bindings().outputs;
    for (auto row = static_cast<size_t>(task.units.begin); row < static_cast<size_t>(task.units.end); ++row) {
      ColourArgs args{
          .chroma = input<uint8_t>(1) + row * input_pitch(1), .width = frame_width_, .coefficients = coefficients_};
      for (size_t line = 0; line < 2; ++line) {
        const size_t y = 2 * row + line;
        args.luma[line] = input<uint8_t>(0) + y * input_pitch(0);
        for (size_t i = 0; i < planes.size(); ++i)
          args.output[line][i] = output<uint8_t>(i) + y * (planes[i].pitch == 0 ? line_bytes_ : planes[i].pitch);
      }
      kernel_.convert(args);
    }
  }

  const ColourKernel& kernel_;
  size_t line_bytes_;
};

class PlannedFrame final : public FrameReader {
 public:
  PlannedFrame(Chain group, const FrameKernel& kernel, ThreadPool& pool)
      : FrameReader(group, pool, std::get<PrepareFrame>(*group.front().op).from),
        kernel_(kernel),
        sampling_(sampling_of(group.front())) {
    const auto& op = std::get<PrepareFrame>(*group.front().op);
    const TensorInfo& result = group.front().output();
    common_ = {.width = static_cast<size_t>(op.width), .coefficients = coefficients_};
    for (size_t i = 0; i < 3; ++i) {
      common_.mean[i] = std::ldexp(op.mean[i], kBlendBits);
      common_.gain[i] = std::ldexp(1 / op.deviation[i], -kBlendBits);
      common_.requantization[i] = {sampling_.mean[i], sampling_.gain[i], result.quantization.zero_point(),
                                   range_of(result.type)};
    }
    work_.shared_scratch = common_.width * sizeof(PlaneTap);
    work_.unit_cycles = 25.0 * op.width;
  }

 private:
  PlaneTap tap_along(bool vertical, int32_t index) const {
    const FrameTap tap = (vertical ? sampling_.y : sampling_.x).tap(index);
    const auto luma = static_cast<ptrdiff_t>(vertical ? input_pitch(0) : 1);
    const auto chroma = static_cast<ptrdiff_t>(vertical ? input_pitch(1) : 2);
    return {{tap.first * luma, tap.second * luma}, {tap.first / 2 * chroma, tap.second / 2 * chroma}, tap.weight};
  }

  PlaneTap* columns() const { return reinterpret_cast<PlaneTap*>(shared_scratch()); }

  /// The taps depend on the pitches, which come with each run.
  Status prepare(RowRange /*rows*/) override {
    for (size_t x = 0; x < common_.width; ++x) columns()[x] = tap_along(sampling_.transposed, static_cast<int32_t>(x));
    return {};
  }

  void compute(const Task& task) const override {
    FrameArgs args = common_;
    args.luma = input<uint8_t>(0);
    args.chroma = input<uint8_t>(1);
    args.columns = columns();
    for (auto y = static_cast<int32_t>(task.units.begin); y < task.units.end; ++y) {
      args.line = tap_along(!sampling_.transposed, y);
      args.output = output() + y * args.width * 3 * size_of(kernel_.type);
      kernel_.prepare(args);
    }
  }

  const FrameKernel& kernel_;
  FrameSampling sampling_;
  FrameArgs common_{};
};

Choice choose_colour(Chain chain, Selector& selector) {
  if (const auto* op = std::get_if<ConvertColour>(chain.front().op)) {
    return {selector.find(kColourTables, [op](const ColourKernel& kernel) { return kernel.format == op->to; }),
            pack_nothing<PlannedColour, ColourKernel>};
  }
  const DataType type = chain.front().output().type;
  return {selector.find(kFrameTables, [type](const FrameKernel& kernel) { return kernel.type == type; }),
          pack_nothing<PlannedFrame, FrameKernel>};
}

}  // namespace

const CpuOperator kConvertColourOperator{choose_colour, list_tables<kColourTables, kFrameTables>};
const CpuOperator kPrepareFrameOperator{choose_colour, list_tables<kColourTables, kFrameTables>};

}  // namespace tandem
