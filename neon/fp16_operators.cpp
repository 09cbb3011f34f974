// The float16 operators that lose nothing by computing in float16. Averages need float32, and use the baseline kernels.

#include "core/microkernels/elementwise_template.h"
#include "core/microkernels/pool_template.h"
#include "neon/operator_tables.h"
#include "neon/vectors.h"

namespace tandem::neon {
namespace {

struct Fp16 : Vectors {
  static constexpr const char* kName = "neon_fp16";
  static constexpr Feature kNeeds = Feature::neon | Feature::fp16;

  TANDEM_INLINE static float16x8_t load_halves(const Half* from) { return vreinterpretq_f16_u16(vld1q_u16(from)); }
  /// Rounding is monotonic, so the bounds may be rounded first.
  TANDEM_INLINE static void store_halves(Half* to, float16x8_t value, const Activation& activation) {
    const auto bound = [](float real) TANDEM_INLINE_LAMBDA { return vdupq_n_f16(static_cast<float16_t>(real)); };
    vst1q_u16(to, vreinterpretq_u16_f16(vminq_f16(vmaxq_f16(value, bound(activation.min)), bound(activation.max))));
  }
};

constexpr int kHalves = 8;

template <ElementwiseOp kOp>
void apply_to_halves(const void* a, const void* b, void* output, size_t count, const ElementwiseParams& parameters) {
  const Activation activation = parameters.activation;
  for (size_t block = 0; block < count; block += 2 * kHalves) {
    TANDEM_UNROLL
    for (size_t half = 0; half < 2; ++half) {
      const size_t i = block + half * kHalves;
      const float16x8_t x = Fp16::load_halves(static_cast<const Half*>(a) + i);
      const float16x8_t y = Fp16::load_halves(static_cast<const Half*>(b) + i);
      const float16x8_t result = kOp == ElementwiseOp::add        ? vaddq_f16(x, y)
                                 : kOp == ElementwiseOp::subtract ? vsubq_f16(x, y)
                                                                  : vmulq_f16(x, y);
      Fp16::store_halves(static_cast<Half*>(output) + i, result, activation);
    }
  }
}

template <class V, ElementwiseOp kOp, class T>
consteval ElementwiseKernel fp16_kernel() {
  return describe_elementwise<V, kOp, T, T, T>(2 * kHalves, apply_to_halves<kOp>);
}

class HalfMaxReducer : public ReducerBase<Fp16, Half, PoolOp::max> {
 public:
  static constexpr Half kNeutral = kNoMaximum<Half>;

  TANDEM_INLINE void add(const Half* block, int32_t /*offset*/) {
    best_ = vmaxnmq_f16(best_, Fp16::load_halves(block));
  }
  TANDEM_INLINE void reduce_lanes(HalfMaxReducer& into, int lane) const { into.best_[lane] = vmaxnmvq_f16(best_); }
  TANDEM_INLINE void store(Half* to, const PoolOutput& output_params) const {
    Fp16::store_halves(to, best_, output_params.activation);
  }

 private:
  float16x8_t best_ = vreinterpretq_f16_u16(vdupq_n_u16(kNeutral));
};

constexpr ElementwiseKernel kElementwise[] = {TANDEM_BINARY_KERNELS(fp16_kernel, Fp16, , Half)};
constexpr PoolKernel kPools[] = {pool_kernel<HalfMaxReducer>()};

}  // namespace

constinit const Table<ElementwiseKernel> kFp16Elementwise = kElementwise;
constinit const Table<PoolKernel> kFp16Pools = kPools;

}  // namespace tandem::neon
