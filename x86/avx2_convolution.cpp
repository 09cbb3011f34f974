// Matrix and depthwise kernels on AVX2. The int8 ones multiply in 16 bits, because pmaddubsw saturates.

#include "core/microkernels/depthwise_template.h"
#include "core/microkernels/gemm_wide_template.h"
#include "core/microkernels/winograd_template.h"
#include "x86/avx2_int8_vectors.h"
#include "x86/convolution_tables.h"

namespace tandem::x86 {
namespace {

struct PairStep : Int8Step<Avx2Int8Vectors, InputForm::i16, int16_t, 4, 2, 2> {
  template <int kR, int kC>
  TANDEM_INLINE static void accumulate(Sum (&sums)[kR][kC], const int16_t* const (&rows)[kR], const int8_t* weights,
                                       int depth) {
    for (ptrdiff_t k = 0; k < depth; k += 2, weights += 2 * kCols) {
      TANDEM_UNROLL
      for (int r = 0; r < kR; ++r) {
        const __m256i pair = _mm256_set1_epi32(V::read<int32_t>(rows[r] + k));
        TANDEM_UNROLL
        for (int c = 0; c < kC; ++c) {
          sums[r][c] += V::as<Sum>(_mm256_madd_epi16(pair, _mm256_cvtepi8_epi16(V::read<__m128i>(weights + 16 * c))));
        }
      }
    }
  }
};

struct PairLanes : Int8Lanes<Avx2Int8Vectors> {
  using Weights = Several<V::U8, 4>;
  static constexpr DepthwiseLayout kLayout{.weights = DepthwiseWeights::i16,
                                           .channels = 32,
                                           .taps_per_lane = 2,
                                           .unsigned_input = true,
                                           .flips = true,
                                           .interleaved = true};

  TANDEM_INLINE static Weights combine(const Block* rows) { return V::transpose(rows[0], Block{}, rows[1], Block{}); }
  TANDEM_INLINE static void accumulate(Sums& sums, const Weights& pairs, const Weights& weights) {
    TANDEM_UNROLL
    for (int i = 0; i < 4; ++i)
      sums.part[i] += V::as<V::I32>(_mm256_madd_epi16(V::raw(pairs.part[i]), V::raw(weights.part[i])));
  }
};

using Floats = FloatLanes<Avx2Vectors, 1>;

using RealStep = FloatStep<Avx2Vectors, 6, 2>;

constexpr GemmKernel kGemmKernels[] = {
    gemm_kernel<RealStep>("gemm_f32"),
    gemm_kernel<PairStep>("gemm_i8"),
    wide_gemm_kernel<PairStep>("gemm_i16"),
};

constexpr DepthwiseKernel kDepthwiseKernels[] = {
    TANDEM_DEPTHWISE_KERNELS(Floats, "depthwise_f32"),
    TANDEM_DEPTHWISE_KERNELS(PairLanes, "depthwise_8bit"),
    depthwise_kernel<WideLanes<Avx2Vectors>>("depthwise_i16"),
};

}  // namespace

constinit const Table<GemmKernel> kAvx2Gemms = kGemmKernels;
constinit const Table<WinogradKernel> kAvx2Winograds = kWinogradKernels<RealStep>;
constinit const Table<DepthwiseKernel> kAvx2Depthwises = kDepthwiseKernels;

}  // namespace tandem::x86
