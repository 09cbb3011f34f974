// Reductions over any axes. Units are output elements. A team shares each vector of four results, or, where the reduced
// elements are contiguous, each single result.
//
// -DT, -DWORK  the element type, and the type it is summed in
// -DQUANTIZED  for integers

#include "quantization.clh"

typedef VECTOR(WORK) Work;

kernel void reduce(INPUT(input), OUTPUT(output), struct ReduceParameters p, struct Span span) {
  const bool along = p.run > 0;
  const struct Team team = team_of(p.team, along);
  const struct Part part = part_of(span, team.task, along ? 1 : LANES);

  Work sum = 0;
  if (part.count > 0) {
    global const T* from = SOURCE(T, input) + offsets_of(&p.kept, part.start).x;
    for (uint i = team.member; i < (uint)p.vectors; i += p.team) {
      const int count = along ? p.run - (int)(i % (uint)p.reduced.extent[0]) * LANES : part.count;
      const Work value = READ(T, WORK, from + offsets_of(&p.reduced, i).x, count);
      sum += lane_indices() < count ? value : (Work)0;
    }
  }
  local Work shares[WORK_GROUP];
  shares[get_local_id(0)] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (team.member > 0 || part.count < 1) return;
  for (int m = 1; m < p.team; ++m) sum += shares[team.first + m * team.stride];
  if (along) sum = sum.x + sum.y + sum.z + sum.w;

#ifdef QUANTIZED
  const Work mean = requantize_by(sum - p.count * p.stage.input_zero, p.stage.factor, p.stage);
#else
  const Work mean = sum / (float)p.count;
#endif
  WRITE(T, mean, TARGET(T, output) + part.start, part.count);
}
