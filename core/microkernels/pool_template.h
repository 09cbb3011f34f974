#pragma once

// The PoolKernels of pool.h, for any vector layer V. There are two loops, pool_across_channels() and pool_along_taps(),
// and each is a template over a reducer, which holds the running sum or maximum.
//
// A reducer has add(block, offset), which takes in kBlock elements, and store(). To work along the taps it also needs
// kNeutral, an element that changes nothing, and reduce_lanes(into, lane), which combines all its lanes into one lane
// of another reducer.

#include <utility>

#include "core/microkernels/pool.h"
#include "core/microkernels/simd/extremes.h"
#include "core/microkernels/simd/lanes.h"

namespace tandem {

template <class Vectors, class Element, PoolOp kOperator>
struct ReducerBase {
  using V = Vectors;
  using T = Element;
  static constexpr PoolOp kOp = kOperator;
  /// Vectors of 32 bits in a block.
  static constexpr int kParts = sizeof(T) == 1 ? 4 : 2;
  static constexpr int kBlock = kParts * V::kLanes;
  using Lanes = Wide<V, T, kParts>;

  TANDEM_INLINE static void store_lanes(T* to, Lanes lanes, const PoolOutput& output_params) {
    if constexpr (kIsReal<T>) {
      TANDEM_UNROLL
      for (auto& x : lanes.part)
        x = V::clamp(x, V::splat(output_params.activation.min), V::splat(output_params.activation.max));
      store_reals<V>(to, lanes);
    } else {
      const Requantization& q = output_params.requantization;
      TANDEM_UNROLL
      for (auto& x : lanes.part) x -= q.input_zero_point;
      if (kOp == PoolOp::average && __builtin_expect(output_params.divisor != 0, 0)) {
        lanes = divide(lanes, output_params.divisor);
      } else {
        rescale_lanes<V>(lanes, q.multiplier);
      }
      store_quantized<V>(to, lanes, q.output_zero_point, q.range);
    }
  }

  /// Only for windows so large that the sums cost far more.
  TANDEM_INLINE static Lanes divide(const Lanes& lanes, int32_t divisor) {
    int32_t sums[kBlock];
    V::store(sums, lanes);
    for (int32_t& sum : sums) sum = sum / divisor + 2 * (sum % divisor) / divisor;
    return V::template read<Lanes>(sums);
  }
};

/// Sums a short run of taps at a time. That lets bytes add up in 16 bits, and keeps long float sums accurate.
template <class V, class T, PoolOp kOp>
class SumReducer : public ReducerBase<V, T, kOp> {
  using Base = ReducerBase<V, T, kOp>;
  using Base::kParts;
  static constexpr int kRun = 128;

 public:
  static constexpr T kNeutral = 0;

  TANDEM_INLINE void add(const T* block, int32_t /*offset*/) {
    if constexpr (sizeof(T) == 1) {
      const auto shorts = V::widen(V::load(block));
      run_.part[0] += shorts.part[0];
      run_.part[1] += shorts.part[1];
    } else {
      const auto x = load_wide<V, kParts>(block);
      TANDEM_UNROLL
      for (int i = 0; i < kParts; ++i) run_.part[i] += kOp == PoolOp::l2 ? x.part[i] * x.part[i] : x.part[i];
    }
    if (__builtin_expect(--left_ == 0, 0)) end_run();
  }

  TANDEM_INLINE void reduce_lanes(SumReducer& into, int lane) {
    end_run();
    TANDEM_UNROLL
    for (int i = 1; i < kParts; ++i) total_.part[0] += total_.part[i];
    into.total_.part[lane / V::kLanes][lane % V::kLanes] = V::sum_lanes(total_.part[0]);
  }

  TANDEM_INLINE void store(T* to, const PoolOutput& output_params) {
    end_run();
    if constexpr (kIsReal<T>) {
      TANDEM_UNROLL
      for (auto& x : total_.part)
        x = kOp == PoolOp::l2 ? V::square_root(x * output_params.inverse_count) : x * output_params.inverse_count;
    }
    Base::store_lanes(to, total_, output_params);
  }

 private:
  TANDEM_INLINE void end_run() {
    TANDEM_UNROLL
    for (int i = 0; i < kParts; ++i) {
      if constexpr (sizeof(T) == 1) {
        total_.part[i] += V::widen(run_.part[i / 2]).part[i % 2];
      } else {
        total_.part[i] += run_.part[i];
      }
    }
    run_ = {};
    left_ = kRun;
  }

  std::conditional_t<sizeof(T) == 1, Several<typename V::I16, 2>, typename Base::Lanes> run_{};
  typename Base::Lanes total_{};
  int left_ = kRun;
};

/// Where a maximum starts: the lowest integer, or NaN, which loses to any number.
template <class T>
inline constexpr T kNoMaximum = static_cast<T>(std::is_signed_v<T> ? -(1 << (8 * sizeof(T) - 1)) : 0);
template <>
inline constexpr float kNoMaximum<float> = __builtin_nanf("");
template <>
inline constexpr Half kNoMaximum<Half> = 0x7e00;

/// Integers stay as narrow as they are stored.
template <class V, class T>
class MaxReducer : public ReducerBase<V, T, PoolOp::max> {
  using Base = ReducerBase<V, T, PoolOp::max>;

 public:
  static constexpr T kNeutral = kNoMaximum<T>;

  TANDEM_INLINE void add(const T* block, int32_t /*offset*/) { best_ = V::max(best_, V::load(block)); }
  TANDEM_INLINE void reduce_lanes(MaxReducer& into, int lane) const { into.best_[lane] = V::max_lanes(best_); }

  TANDEM_INLINE void store(T* to, const PoolOutput& output_params) const {
    if (output_params.same_quantization) {
      V::store(to, clamp_to<V, T>(best_, output_params.requantization.range));
    } else {
      V::store(to, best_);
      Base::store_lanes(to, load_wide<V, Base::kParts>(to), output_params);
    }
  }

 private:
  typename V::template Of<T> best_ = V::splat(kNeutral);
};

template <class V, class T>
  requires kIsReal<T>
class MaxReducer<V, T> : public ReducerBase<V, T, PoolOp::max> {
  using Base = ReducerBase<V, T, PoolOp::max>;

 public:
  static constexpr T kNeutral = kNoMaximum<T>;

  TANDEM_INLINE void add(const T* block, int32_t /*offset*/) {
    const auto x = load_wide<V, 2>(block);
    low_.add(x.part[0]);
    high_.add(x.part[1]);
  }
  TANDEM_INLINE void reduce_lanes(MaxReducer& into, int lane) const {
    (lane < V::kLanes ? into.low_ : into.high_)
        .set_lane(lane % V::kLanes, extreme_lane<V, true>(larger<V>(low_.value(), high_.value())));
  }
  TANDEM_INLINE void store(T* to, const PoolOutput& output_params) const {
    Base::store_lanes(to, {low_.value(), high_.value()}, output_params);
  }

 private:
  /// For the two halves of a block.
  RunningMaximum<V> low_, high_;
};

template <class V, class T>
class IndexReducer : public ReducerBase<V, T, PoolOp::max_with_indices> {
  using Base = ReducerBase<V, T, PoolOp::max_with_indices>;
  using Base::kParts;

 public:
  TANDEM_INLINE IndexReducer() {
    TANDEM_UNROLL
    for (auto& x : best_.part)
      x = V::splat(static_cast<WideScalar<T>>(kNoMaximum<std::conditional_t<kIsReal<T>, float, T>>));
  }

  TANDEM_INLINE void add(const T* block, int32_t offset) {
    const auto x = load_wide<V, kParts>(block);
    TANDEM_UNROLL
    for (int i = 0; i < kParts; ++i) {
      const auto better = outranks<V, true>(x.part[i], best_.part[i]);
      offsets_.part[i] = better ? V::splat(offset) : offsets_.part[i];
      best_.part[i] = better ? x.part[i] : best_.part[i];
    }
  }

  TANDEM_INLINE void store(T* to, const PoolOutput& output_params) const {
    Base::store_lanes(to, best_, output_params);
  }
  /// `first` is the index of the first lane's first tap.
  TANDEM_INLINE void store_indices(int32_t* to, int32_t first) const {
    TANDEM_UNROLL
    for (int i = 0; i < kParts; ++i)
      V::store(to + i * V::kLanes, offsets_.part[i] + lane_indices<V, int32_t>() + (first + i * V::kLanes));
  }

 private:
  typename Base::Lanes best_;
  Several<typename V::I32, kParts> offsets_{};
};

/// Calls body(offset) with the start of each innermost run of taps.
template <class Body>
TANDEM_INLINE void for_each_tap_run(const PoolArgs& args, const Body& body) {
  int32_t outer = 0;
  do {
    int32_t middle = 0;
    do {
      body(outer * args.tap_step[0] + middle * args.tap_step[1]);
    } while (++middle < args.taps[1]);
  } while (++outer < args.taps[0]);
}

/// Copies the even elements of two blocks into one.
template <class V, int kBlock, class T, int... kLane>
TANDEM_INLINE void copy_even(T* to, const T* from, std::integer_sequence<int, kLane...> /*lanes*/) {
  constexpr int kLanes = sizeof...(kLane);
  TANDEM_UNROLL
  for (int i = 0; i < kBlock; i += kLanes) {
    V::store(to + i, __builtin_shufflevector(V::load(from + 2 * i), V::load(from + 2 * i + kLanes), 2 * kLane...));
  }
}

template <class Reducer, int kStep = 1, class V = typename Reducer::V, class T = typename Reducer::T>
void pool_across_channels(const PoolArgs& arguments) {
  constexpr bool kIndexes = Reducer::kOp == PoolOp::max_with_indices;
  const PoolArgs args = arguments;
  T* const output = static_cast<T*>(args.output);
  Overhang<V, T, kStep * Reducer::kBlock> source(args.input_end);
  Overhang<V, T, Reducer::kBlock> values(output + args.room);
  [[maybe_unused]] Overhang<V, int32_t, Reducer::kBlock> indices(args.indices + (kIndexes ? args.room : 0));
  for (ptrdiff_t pixel = 0; pixel < args.pixels; ++pixel) {
    for (ptrdiff_t channel = 0; channel < args.channels; channel += Reducer::kBlock) {
      const ptrdiff_t first = pixel * args.pixel_step + kStep * channel;
      const T* const window = static_cast<const T*>(args.input) + first;
      Reducer reducer;
      for_each_tap_run(args, [&](ptrdiff_t offset) TANDEM_INLINE_LAMBDA {
        for (int32_t left = args.taps[2];; offset += args.tap_step[2]) {
          prefetch_ahead<V, kStep * Reducer::kBlock>(window + offset);
          const T* block = source.source(window + offset);
          T even[Reducer::kBlock];
          if constexpr (kStep == 2)
            copy_even<V, Reducer::kBlock>(even, block, std::make_integer_sequence<int, V::kBytes / sizeof(T)>());
          reducer.add(kStep == 2 ? even : block, static_cast<int32_t>(offset));
          if (--left == 0) break;
        }
      });
      const ptrdiff_t place = pixel * args.channels + channel;
      reducer.store(values.target(output + place), args.output_params);
      values.commit(output + place);
      if constexpr (kIndexes) {
        reducer.store_indices(indices.target(args.indices + place), args.first_index + static_cast<int32_t>(first));
        indices.commit(args.indices + place);
      }
    }
  }
}

/// Copies a block, with `filler` in place of all but its first `count` elements.
template <class V, int kBlock, class T>
TANDEM_INLINE void copy_masked(T* to, const T* from, int count, T filler) {
  constexpr int kLanes = V::kBytes / sizeof(T);
  TANDEM_UNROLL
  for (int i = 0; i < kBlock; i += kLanes) {
    const auto wanted = lane_indices<V, T>() + static_cast<T>(i) < static_cast<T>(count);
    V::store(to + i, wanted ? V::load(from + i) : V::splat(filler));
  }
}

template <class Reducer, class V = typename Reducer::V, class T = typename Reducer::T>
void pool_along_taps(const PoolArgs& args) {
  constexpr int kBlock = Reducer::kBlock;
  T* const output = static_cast<T*>(args.output);
  const int32_t length = args.taps[2];
  Overhang<V, T, kBlock> source(args.input_end);
  Overhang<V, T, kBlock> values(output + args.room);
  for (ptrdiff_t first = 0; first < args.pixels; first += kBlock) {
    Reducer results;
    for (int lane = 0; lane < kBlock && first + lane < args.pixels; ++lane) {
      const T* const window = static_cast<const T*>(args.input) + (first + lane) * args.pixel_step;
      Reducer reducer;
      for_each_tap_run(args, [&](ptrdiff_t offset) TANDEM_INLINE_LAMBDA {
        int32_t done = 0;
        for (; done + kBlock <= length; done += kBlock) reducer.add(window + offset + done, 0);
        if (done == length) return;
        T rest[kBlock];
        copy_masked<V, kBlock>(rest, source.source(window + offset + done), length - done, Reducer::kNeutral);
        reducer.add(rest, 0);
      });
      reducer.reduce_lanes(results, lane);
    }
    results.store(values.target(output + first), args.output_params);
    values.commit(output + first);
  }
}

template <class Reducer, class V = typename Reducer::V, class T = typename Reducer::T>
consteval PoolKernel pool_kernel() {
  constexpr const char* kStems[] = {"pool_max", "pool_max_indices", "pool_average", "pool_l2"};
  PoolKernel kernel{typed_kernel_info<V, T>(kStems[static_cast<int>(Reducer::kOp)]),
                    Reducer::kOp,
                    kTypeOf<T>,
                    Reducer::kBlock,
                    pool_across_channels<Reducer>,
                    nullptr};
  if constexpr (Reducer::kOp != PoolOp::max_with_indices) {
    kernel.along_taps = pool_along_taps<Reducer>;
    kernel.every_other = pool_across_channels<Reducer, 2>;
  }
  return kernel;
}

template <class V>
constexpr PoolKernel kPoolKernels[] = {
    pool_kernel<MaxReducer<V, float>>(),
    pool_kernel<MaxReducer<V, Half>>(),
    pool_kernel<MaxReducer<V, uint8_t>>(),
    pool_kernel<MaxReducer<V, int8_t>>(),
    pool_kernel<MaxReducer<V, int16_t>>(),
    pool_kernel<IndexReducer<V, float>>(),
    pool_kernel<IndexReducer<V, Half>>(),
    pool_kernel<IndexReducer<V, uint8_t>>(),
    pool_kernel<IndexReducer<V, int8_t>>(),
    pool_kernel<IndexReducer<V, int16_t>>(),
    pool_kernel<SumReducer<V, float, PoolOp::average>>(),
    pool_kernel<SumReducer<V, Half, PoolOp::average>>(),
    pool_kernel<SumReducer<V, uint8_t, PoolOp::average>>(),
    pool_kernel<SumReducer<V, int8_t, PoolOp::average>>(),
    pool_kernel<SumReducer<V, int16_t, PoolOp::average>>(),
    pool_kernel<SumReducer<V, float, PoolOp::l2>>(),
    pool_kernel<SumReducer<V, Half, PoolOp::l2>>(),
};

}  // namespace tandem
