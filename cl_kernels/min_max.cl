// MinMax, QuantizeMinMax and DequantizeMinMax, as core/ops/min_max.h defines them. An item is one entry of the batch,
// and has its own bounds.

#pragma OPENCL FP_CONTRACT OFF

#include "vectors.clh"

#ifdef KERNEL_min_max
// Writes a minimum and a maximum for each part of each item. Units are parts, and split_k work-items share each. For a
// large item, the host launches it again over those pairs until one is left.
kernel void min_max(INPUT(input), OUTPUT(output), struct MinMaxParameters p, struct Span span) {
  const struct Split split = split_of(p.split_k, true);
  const struct Part part = part_of(&span, split.task, 1);
  const int skipped = part.start % p.parts * p.part_length;
  const int length = part.count > 0 ? min(p.part_length, p.length - skipped) : 0;
  global const float* from = SOURCE(float, input) + part.start / p.parts * p.length + skipped;

  // fmin and fmax prefer any number to NaN.
  float4 low = NAN, high = NAN;
  for (int i = split.member * LANES; i < length; i += p.split_k * LANES) {
    const float4 value = LOAD(float, from + i, length - i);
    low = fmin(low, value);
    high = fmax(high, value);
  }
  float2 bounds =
      (float2)(fmin(fmin(low.x, low.y), fmin(low.z, low.w)), fmax(fmax(high.x, high.y), fmax(high.z, high.w)));
  local float2 shares[WORK_GROUP];
  shares[get_local_id(0)] = bounds;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (split.member > 0 || part.count < 1) return;
  for (int m = 1; m < p.split_k; ++m) {
    const float2 share = shares[split.first + m];
    bounds = (float2)(fmin(bounds.x, share.x), fmax(bounds.y, share.y));
  }
  vstore2(bounds, part.start, TARGET(float, output));
}
#endif

// The other two kernels' units are elements, and their lines are items.

#ifdef KERNEL_quantize_min_max
// A correctly rounded 256 / range for a positive range, which OpenCL's division is not. One refinement comes within a
// step of it, and the exact remainders then say which of the two candidates is nearer.
INLINE float steps_per_unit(float range) {
  int exponent;
  const float divisor = frexp(range, &exponent);
  const float estimate = 1 / divisor;
  const float quotient = fma(fma(-estimate, divisor, 1.0f), estimate, estimate);
  const float remainder = fma(-quotient, divisor, 1.0f);
  const float neighbour = as_float(as_int(quotient) + (remainder > 0 ? 1 : -1));
  const bool nearer = fabs(fma(-neighbour, divisor, 1.0f)) < fabs(remainder);
  return ldexp(nearer ? neighbour : quotient, 8 - exponent);
}

kernel void quantize_min_max(INPUT(input), INPUT(bounds), OUTPUT(output), struct Span span) {
  const struct Part part = part_of(&span, get_global_id(0), LANES);
  if (part.count < 1) return;
  const floatn x = LOAD(float, SOURCE(float, input) + part.start, part.count);
  const float2 bounds = vload2(part.line, SOURCE(float, bounds));
  const float factor = bounds.y > bounds.x ? steps_per_unit(bounds.y - bounds.x) : 0;
  // fmax takes NaN to 0.
  WRITE(uchar, fmin(fmax((x - bounds.x) * factor, 0.0f), 255.0f), TARGET(uchar, output) + part.start, part.count);
}
#endif

#ifdef KERNEL_dequantize_min_max
kernel void dequantize_min_max(INPUT(input), INPUT(bounds), OUTPUT(output), struct Span span) {
  const struct Part part = part_of(&span, get_global_id(0), LANES);
  if (part.count < 1) return;
  const floatn q = READ(uchar, float, SOURCE(uchar, input) + part.start, part.count);
  const float2 bounds = vload2(part.line, SOURCE(float, bounds));
  STORE(float, bounds.x + q * ((bounds.y - bounds.x) / 255), TARGET(float, output) + part.start, part.count);
}
#endif
