#include "core/microkernels/depthwise_template.h"
#include "core/microkernels/gemm_wide_template.h"
#include "core/microkernels/portable/convolution_tables.h"
#include "core/microkernels/portable/vectors.h"
#include "core/microkernels/winograd_template.h"

namespace tandem::portable {
namespace {

struct Int8Vectors : GenericRequantize<Vectors> {
  TANDEM_INLINE static I32 add_bytes(I32 sums, U8 bytes) {
    const Several<I16, 2> wide = widen(bytes);
    const Several<I32, 2> wider = widen(wide.part[0] + wide.part[1]);
    return sums + wider.part[0] + wider.part[1];
  }
};

struct ProductStep : Int8Step<Int8Vectors, InputForm::i16, int16_t, 2, 4, 1> {
  template <int kR, int kC>
  TANDEM_INLINE static void accumulate(Sum (&sums)[kR][kC], const int16_t* const (&rows)[kR], const int8_t* weights,
                                       int depth) {
    for (ptrdiff_t k = 0; k < depth; ++k, weights += kCols) {
      const auto wide = V::widen(V::load(weights));
      TANDEM_UNROLL
      for (int c = 0; c < kC; ++c) {
        TANDEM_UNROLL
        for (int r = 0; r < kR; ++r) sums[r][c] += V::widen(wide.part[c / 2]).part[c % 2] * int32_t{rows[r][k]};
      }
    }
  }
};

struct ProductLanes : Int8Lanes<Int8Vectors> {
  using Weights = Several<V::I16, 2>;
  static constexpr DepthwiseLayout kLayout{
      .weights = DepthwiseWeights::i16, .channels = 16, .taps_per_lane = 1, .flips = true};

  TANDEM_INLINE static Weights combine(const Block* rows) { return V::widen(V::as<V::I8>(rows[0])); }
  TANDEM_INLINE static void accumulate(Sums& sums, const Weights& input, const Weights& weights) {
    // An int8 times a weight less its zero point fits 16 bits.
    TANDEM_UNROLL
    for (int i = 0; i < 4; ++i) sums.part[i] += V::widen(input.part[i / 2] * weights.part[i / 2]).part[i % 2];
  }
};

using RealStep = FloatStep<Vectors, 4, 2>;

constexpr GemmKernel kGemmKernels[] = {
    gemm_kernel<RealStep>("gemm_f32"),
    gemm_kernel<ProductStep>("gemm_i8"),
    wide_gemm_kernel<ProductStep>("gemm_i16"),
};

constexpr DepthwiseKernel kDepthwiseKernels[] = {
    depthwise_kernel<FloatLanes<Vectors, 2>>("depthwise_f32"),
    depthwise_kernel<ProductLanes>("depthwise_8bit"),
    depthwise_kernel<WideLanes<Vectors>>("depthwise_i16"),
};

}  // namespace

constinit const Table<GemmKernel> kGemms = kGemmKernels;
constinit const Table<WinogradKernel> kWinograds = kWinogradKernels<RealStep>;
constinit const Table<DepthwiseKernel> kDepthwises = kDepthwiseKernels;

}  // namespace tandem::portable
