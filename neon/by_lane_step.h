#pragma once

// The inner loop of NEON's float32 and float16 GEMM kernels: a Step for core/microkernels/gemm_template.h.

#include "core/microkernels/gemm_template.h"

namespace tandem::neon {

/// Loads a vector of inputs from each row at once, and multiplies by each lane in turn with V::multiply_add_lane().
template <class V, int kVectors, class Real>
struct ByLaneStep : FloatStep<V, 4, kVectors, Real> {
  using Base = FloatStep<V, 4, kVectors, Real>;
  using Base::kCols;
  using Base::kLanes;
  using typename Base::Sum;

  template <int kR, int kC>
  TANDEM_INLINE static void accumulate(Sum (&sums)[kR][kC], const Real* const (&starts)[kR], const Real* weights,
                                       int depth) {
    const Real* rows[kR];
    TANDEM_UNROLL
    for (int r = 0; r < kR; ++r) rows[r] = starts[r];
    for (; depth >= kLanes; depth -= kLanes) {
      Sum inputs[kR];
      TANDEM_UNROLL
      for (int r = 0; r < kR; ++r) {
        inputs[r] = V::load(rows[r]);
        rows[r] += kLanes;
      }
      unrolled<kLanes>([&]<int kLane>() TANDEM_INLINE_LAMBDA {
        TANDEM_UNROLL
        for (int c = 0; c < kC; ++c) {
          const Sum column = V::load(weights + c * kLanes);
          TANDEM_UNROLL
          for (int r = 0; r < kR; ++r) sums[r][c] = V::template multiply_add_lane<kLane>(sums[r][c], column, inputs[r]);
        }
        weights += kCols;
      });
    }
    Base::accumulate(sums, rows, weights, depth);
  }
};

}  // namespace tandem::neon
