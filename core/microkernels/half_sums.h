#pragma once

// How long a sum may be in float16 arithmetic. The CPU's kernels, the GPU's and the pass that lowers precision all
// follow this.

namespace tandem {

/// A float16 has 11 significant bits. Once a sum is some hundreds of times its terms, rounding loses much of each new
/// term, and in the end all of it. So a GEMM kernel adds this many products at a time, starting from zero, and then
/// adds those partial sums. For up to kLongestHalfSum products, neither level has more terms than this.
inline constexpr int kHalfSumBlock = 64;

}  // namespace tandem
