// Reductions over any axes, as core/ops/reduce.h defines them. Units are output elements. A task is a vector of two or
// four results, or, where the reduced elements are contiguous, a single result.
//
// -DT, -DWORK  the element type, and the type it is reduced in
// -DQUANTIZED  for integers
// -DINDICES    for the index of the first maximum or minimum
// -DANY_TYPE   instead of T, with a WORK of long: plain integers, the indices of wide ones, and quantized products

#include "any_type.clh"
#include "byte_arithmetic.clh"
#ifdef INDICES
#include "order_keys.clh"
#endif

typedef VECTOR(WORK) Work;
typedef struct ReduceParameters Parameters;

#ifdef ANY_TYPE
// `extra` is an extreme's index or a quantized product's exponent.
typedef struct {
  Work value, extra;
} State;
#define SHUFFLED(state, lanes) ((State){(state).value.lanes, (state).extra.lanes})

INLINE State start_of(const Parameters* p) { return (State){(Work)value_of(p->start), (Work)value_of(p->start_extra)}; }

// Reads vector `i` of a result's members. The first `count` lanes are real.
INLINE State members_of(INPUT(input), uint at, int i, int count, const Parameters* p) {
  Work value = read_long(SOURCE(uchar, input), p->types.input, at, count) - (long)p->stage.input_zero;
  if (p->op == kReduceFirstMinimum) value = ~value;
  return (State){CONVERT(long, lane_indices()) < (long)count ? value : start_of(p).value,
                 CONVERT(long, p->run > 0 ? i * LANES + lane_indices() : (intn)i)};
}

INLINE State apply(State a, State b, int op) {
  switch (op) {
    case kReduceSum: return (State){WRAPPING(a.value, +, b.value), a.extra};
    case kReduceProduct: return (State){WRAPPING(a.value, *, b.value), a.extra};
    case kReduceMaximum: return (State){max(a.value, b.value), a.extra};
    case kReduceMinimum: return (State){min(a.value, b.value), a.extra};
    case kReduceQuantizedProduct: {
      const Work product = a.value * b.value;
      const Work magnitude = product < 0L ? -product : product;
      const Work excess = max(33L - clz(magnitude), (Work)0);
      return (State){product < 0L ? -(magnitude >> excess) : magnitude >> excess, a.extra + excess};
    }
    default: {
      const Work wins = (b.value > a.value) | ((b.value == a.value) & (b.extra < a.extra));
      return (State){wins ? b.value : a.value, wins ? b.extra : a.extra};
    }
  }
}

INLINE void store_result(State state, global uchar* output, const struct Part* part, const Parameters* p) {
  Work result = state.value;
  if (p->op == kReduceQuantizedProduct) {
    const Work shift = CLAMPED(long, 31L - state.extra, 0, 32);
    const Work steps = ((result < 0L ? -result : result) + ((Work)1 << shift >> 1)) >> shift;
    result = CLAMPED(long, (result < 0L ? -steps : steps) + (long)p->stage.output_zero, p->stage.low, p->stage.high);
  } else if (p->op >= kReduceFirstMaximum) {
    result = state.extra;
  } else if (p->divisor > 1) {
    result /= (long)p->divisor;
  }
  write_long(result, output, p->types.output, part->start, part->count);
}
#elif defined(INDICES)
typedef struct {
  intn key, index;
} State;
#define SHUFFLED(state, lanes) ((State){(state).key.lanes, (state).index.lanes})

INLINE State start_of(const Parameters* p) { return (State){(intn)INT_MIN, (intn)INT_MAX}; }

INLINE State members_of(INPUT(input), uint at, int i, int count, const Parameters* p) {
  const intn keys = keys_of(READ(T, WORK, SOURCE_AT(T, input, at), count), p->op == kReduceFirstMinimum);
  // A spare lane repeats the last value with a later index, so it never wins.
  return (State){keys, p->run > 0 ? i * LANES + lane_indices() : (intn)i};
}

INLINE State apply(State a, State b, int op) {
  const intn wins = (b.key > a.key) | ((b.key == a.key) & (b.index < a.index));
  return (State){max(a.key, b.key), wins ? b.index : a.index};
}

INLINE void store_result(State state, global uchar* output, const struct Part* part, const Parameters* p) {
  write_int(state.index, output, p->types.output, part->start, part->count);
}
#else
typedef Work State;
#define SHUFFLED(state, lanes) (state).lanes

INLINE State start_of(const Parameters* p) { return (State)PASTE(as_, WORK)(p->start.low); }

INLINE State members_of(INPUT(input), uint at, int i, int count, const Parameters* p) {
  const Work value = READ(T, WORK, SOURCE_AT(T, input, at), count);
  return lane_indices() < count ? value : start_of(p);
}

INLINE State apply(State a, State b, int op) {
  if (op == kReduceSum) return a + b;
  if (op == kReduceProduct) return a * b;
#ifdef QUANTIZED
  return op == kReduceMaximum ? max(a, b) : min(a, b);
#else
  return op == kReduceMaximum ? fmax(a, b) : fmin(a, b);
#endif
}

INLINE void store_result(State state, global uchar* output, const struct Part* part, const Parameters* p) {
#ifdef QUANTIZED
  state -= p->stage.input_zero;
  const Work result =
      sizeof(T) == 1 ? requantize_to_bytes(state, &p->stage) : requantize_by(state, &p->stage.factor, &p->stage);
#else
  const Work result = p->divisor == 1 ? state : state / (float)p->divisor;
#endif
  WRITE(T, result, (global T*)output + part->start, part->count);
}
#endif

INLINE State merge(State a, State b, const Parameters* p) { return apply(a, b, p->op); }

#include "shared_reduce.clh"

// Merges this work-item's share of a task's vectors. Only leaving the innermost reduced axis takes divisions.
INLINE State fold(State state, INPUT(input), const struct Share* share, const struct Part* part, int op,
                  const Parameters* p) {
  const uint first = offsets_of(&p->kept, part->start).x;
  const uint extent = p->reduced.extent[0], step = share->stride * p->reduced.stride_a[0];
  uint i = share->first, column = extent, at = 0;
  for (; i < (uint)p->vectors; i += share->stride, column += share->stride, at += step) {
    if (column >= extent) {
      at = first + offsets_of(&p->reduced, i).x;
      column = i;
      divide_index(&column, extent);
    }
    const int count = p->run > 0 ? p->run - column * LANES : part->count;
    state = apply(state, members_of(input_memory, input_offset, at, i, count, p), op);
  }
  return state;
}

kernel void reduce(INPUT(input), OUTPUT(output), OUTPUT(partials), Parameters p, struct Span span) {
  const bool along = p.run > 0;
  const struct Share share = share_of(&p.split, span.blocks, along);
  const struct Part part = part_of(&span, share.task, p.results);

  State state = start_of(&p);
  if (part.count > 0 && p.split.partials == 0) {
#define FOLD(op) state = fold(state, input_memory, input_offset, &share, &part, op, &p)
#if defined(ANY_TYPE) || defined(INDICES)
    FOLD(p.op);
#else
    // A compiler may apply every operation and then select, so sums have a loop of their own.
    if (p.op == kReduceSum) {
      FOLD(kReduceSum);
    } else {
      FOLD(p.op);
    }
#endif
  }
  local State shares[WORK_GROUP];
  if (!gather(&state, &share, shares, TARGET(State, partials), &p) || part.count < 1) return;
  if (along) {
#if LANES == 4
    state = merge(state, SHUFFLED(state, zwxy), &p);
    state = merge(state, SHUFFLED(state, yxwz), &p);
#else
    state = merge(state, SHUFFLED(state, yx), &p);
#endif
  }
  store_result(state, TARGET(uchar, output), &part, &p);
}
