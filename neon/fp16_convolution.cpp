// Matrix and depthwise kernels in half precision, which has twice the lanes.

#include "core/microkernels/depthwise_template.h"
#include "neon/by_lane_step.h"
#include "neon/convolution_tables.h"
#include "neon/vectors.h"

namespace tandem::neon {
namespace {

struct HalfVectors : Vectors {
  static constexpr const char* kName = "neon_fp16";
  static constexpr Feature kNeeds = Feature::fp16;
  using Halves = Of<float16_t>;

  using Vectors::max;
  using Vectors::min;
  TANDEM_INLINE static Halves splat(float16_t value) { return vdupq_n_f16(value); }
  TANDEM_INLINE static Halves min(Halves a, Halves b) { return vminq_f16(a, b); }
  TANDEM_INLINE static Halves max(Halves a, Halves b) { return vmaxq_f16(a, b); }
  TANDEM_INLINE static Halves clamp(Halves value, Halves low, Halves high) { return min(max(value, low), high); }
  TANDEM_INLINE static Halves multiply_add(Halves sum, Halves a, Halves b) { return vfmaq_f16(sum, a, b); }
  TANDEM_INLINE static Halves scale_negative(Halves value, Halves scale) {
    return vbslq_f16(vcltzq_f16(value), vmulq_f16(value, scale), value);
  }
  template <int kLane>
  TANDEM_INLINE static Halves multiply_add_lane(Halves sum, Halves weights, Halves inputs) {
    return vfmaq_laneq_f16(sum, weights, inputs, kLane);
  }
};

using Lanes = FloatLanes<HalfVectors, 2, float16_t>;

constexpr GemmKernel kGemmKernels[] = {gemm_kernel<ByLaneStep<HalfVectors, 4, float16_t>>("gemm_f16")};
constexpr DepthwiseKernel kDepthwiseKernels[] = {TANDEM_DEPTHWISE_KERNELS(Lanes, "depthwise_f16")};

}  // namespace

constinit const Table<GemmKernel> kFp16Gemms = kGemmKernels;
constinit const Table<DepthwiseKernel> kFp16Depthwises = kDepthwiseKernels;

}  // namespace tandem::neon
