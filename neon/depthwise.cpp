// Depthwise kernels for any NEON core.

#include "core/microkernels/depthwise_template.h"
#include "neon/convolution_tables.h"
#include "neon/int8_vectors.h"

namespace tandem::neon {
namespace {

#ifdef __aarch64__
using Floats = FloatLanes<Vectors, 2>;
#else
using Floats = FloatLanes<Vectors, 1>;
#endif

struct Widening : Int8Lanes<Int8Vectors> {
  using Weights = Several<V::I16, 2>;
  static constexpr DepthwiseLayout kLayout{.weights = DepthwiseWeights::i16,
                                           .channels = 16,
                                           .taps_per_lane = 1,
                                           .unsigned_input = true,
                                           .flips = true,
                                           .exponent_bias = V::kExponentBias};

  static constexpr bool kInOrder = true;

  TANDEM_INLINE static Weights combine(const Block* rows) { return V::widen(rows[0]); }
  TANDEM_INLINE static void accumulate(Sums& sums, const Weights& input, const Weights& weights) {
    TANDEM_UNROLL
    for (int i = 0; i < 2; ++i) {
      sums.part[2 * i] = vmlal_s16(sums.part[2 * i], vget_low_s16(input.part[i]), vget_low_s16(weights.part[i]));
      sums.part[2 * i + 1] =
          vmlal_s16(sums.part[2 * i + 1], vget_high_s16(input.part[i]), vget_high_s16(weights.part[i]));
    }
  }
};

constexpr DepthwiseKernel kKernels[] = {
    TANDEM_DEPTHWISE_KERNELS(Floats, "depthwise_f32"),
    TANDEM_DEPTHWISE_KERNELS(Widening, "depthwise_8bit"),
    depthwise_kernel<WideLanes<Vectors>>("depthwise_i16"),
};

}  // namespace

constinit const Table<DepthwiseKernel> kDepthwises = kKernels;

}  // namespace tandem::neon
