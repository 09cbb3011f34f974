// Binary on floats and plain integers, for any SVE vector length.

#include "core/microkernels/elementwise_template.h"
#include "neon/operator_tables.h"
#include "neon/sve_lanes.h"

namespace tandem::neon {
namespace {

struct Sve {
  static constexpr const char* kName = "sve";
  static constexpr Feature kNeeds = Feature::sve;
};

template <class T>
using Native = std::conditional_t<std::is_same_v<T, Half>, float16_t, T>;

template <class To, class From>
TANDEM_INLINE auto load_lanes(svbool_t active, const void* from, size_t index) {
  if constexpr (std::is_same_v<To, From>) {
    return svld1(active, static_cast<const Native<From>*>(from) + index);
  } else {
    return svld1ub_s16(active, static_cast<const uint8_t*>(from) + index);
  }
}

/// A product fits if its high half only extends its low half.
template <class T, class Vector>
TANDEM_INLINE Vector saturating_product(svbool_t active, Vector a, Vector b) {
  const Vector low = svmul_x(active, a, b);
  const Vector high = svmulh_x(active, a, b);
  if constexpr (std::is_signed_v<T>) {
    constexpr std::make_unsigned_t<T> kSign = 8 * sizeof(T) - 1;
    const Vector limit = sveor_x(active, svasr_x(active, high, kSign), static_cast<T>((1U << kSign) - 1));
    return svsel(svcmpeq(active, high, svasr_x(active, low, kSign)), low, limit);
  } else {
    return svsel(svcmpeq(active, high, T{0}), low, svdup_u8(255));
  }
}

template <ElementwiseOp kOp, class T, class Vector>
TANDEM_INLINE Vector compute(svbool_t active, Vector a, Vector b) {
  if constexpr (kIsReal<T> || kWraps<kOp>) {
    return combine_lanes<kKindOf<kOp>>(active, a, b);
  } else if constexpr (kOp == ElementwiseOp::add) {
    return svqadd(a, b);
  } else if constexpr (kOp == ElementwiseOp::subtract) {
    return svqsub(a, b);
  } else {
    return saturating_product<T>(active, a, b);
  }
}

template <ElementwiseOp kOp, class A, class B, class Out>
void apply_plain(const void* a, const void* b, void* output, size_t count, const ElementwiseParams& parameters) {
  const ElementwiseParams p = parameters;
  for_each_vector<Out>(count, [&](svbool_t active, size_t i) TANDEM_INLINE_LAMBDA {
    const auto result = compute<kOp, Out>(active, load_lanes<Out, A>(active, a, i), load_lanes<Out, B>(active, b, i));
    auto* const to = static_cast<Native<Out>*>(output) + i;
    if constexpr (kIsReal<Out>) {
      svst1(active, to, clamp_lanes<Native<Out>>(active, result, p.activation));
    } else {
      svst1(active, to, clamp_lanes<Out>(active, result, p.requantization.range));
    }
  });
}

template <class V, ElementwiseOp kOp, class A, class B = A, class Out = A>
consteval ElementwiseKernel sve_kernel() {
  return describe_elementwise<V, kOp, A, B, Out>(1, apply_plain<kOp, A, B, Out>);
}

constexpr ElementwiseKernel kKernels[] = {TANDEM_PLAIN_KERNELS(sve_kernel, Sve)};

}  // namespace

constinit const Table<ElementwiseKernel> kSveElementwise = kKernels;

}  // namespace tandem::neon
