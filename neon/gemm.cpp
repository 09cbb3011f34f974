// Matrix kernels for any NEON core.

#include "core/kernels/gemm_template.h"
#include "core/kernels/gemm_wide_template.h"
#include "neon/by_lane_step.h"
#include "neon/convolution_tables.h"
#include "neon/int8_vectors.h"

namespace tandem::neon {
namespace {

// Armv7 has half the registers.
#ifdef __aarch64__
constexpr int kTileVectors = 4;
#else
constexpr int kTileVectors = 2;
#endif

struct FloatVectors : Vectors {
  template <int kLane>
  TANDEM_INLINE static F32 multiply_add_lane(F32 sum, F32 weights, F32 inputs) {
#ifdef __aarch64__
    return vfmaq_laneq_f32(sum, weights, inputs, kLane);
#else
    return vmlaq_lane_f32(sum, weights, kLane < 2 ? vget_low_f32(inputs) : vget_high_f32(inputs), kLane % 2);
#endif
  }
};

/// Without dot products, each product widens from 16 bits. Adding pairs of them in 16 bits first would be quicker, but
/// overflows on -128 * -128.
struct Widening : Int8Step<Int8Vectors, InputForm::i16, int16_t, 4, kTileVectors, 1> {
  template <int kLane, int kR, int kC>
  TANDEM_INLINE static void multiply_add(Sum (&sums)[kR][kC], const int16x4_t (&inputs)[kR], const int8_t* weights) {
    TANDEM_UNROLL
    for (int c = 0; c < kC; c += 2) {
      const int16x8_t wide = vmovl_s8(vld1_s8(weights + 4 * c));
      TANDEM_UNROLL
      for (int r = 0; r < kR; ++r) {
        sums[r][c] = vmlal_lane_s16(sums[r][c], vget_low_s16(wide), inputs[r], kLane);
        sums[r][c + 1] = vmlal_lane_s16(sums[r][c + 1], vget_high_s16(wide), inputs[r], kLane);
      }
    }
  }

  template <int kR, int kC>
  TANDEM_INLINE static void accumulate(Sum (&sums)[kR][kC], const int16_t* const (&rows)[kR], const int8_t* weights,
                                       int depth) {
    int16x4_t inputs[kR];
    ptrdiff_t k = 0;
    for (; k + 4 <= depth; k += 4, weights += 4 * kCols) {
      TANDEM_UNROLL
      for (int r = 0; r < kR; ++r) inputs[r] = vld1_s16(rows[r] + k);
      unrolled<4>([&]<int kLane>()
                      TANDEM_INLINE_LAMBDA { multiply_add<kLane>(sums, inputs, weights + kLane * kCols); });
    }
    for (; k < depth; ++k, weights += kCols) {
      TANDEM_UNROLL
      for (int r = 0; r < kR; ++r) inputs[r] = vld1_dup_s16(rows[r] + k);
      multiply_add<0>(sums, inputs, weights);
    }
  }
};

constexpr GemmKernel kRows[] = {
    gemm_row<ByLaneStep<FloatVectors, kTileVectors, float>>("gemm_f32"),
    gemm_row<Widening>("gemm_i8"),
    wide_gemm_row<Widening>("gemm_i16"),
};

}  // namespace

constinit const Table<GemmKernel> kGemms = kRows;

}  // namespace tandem::neon
