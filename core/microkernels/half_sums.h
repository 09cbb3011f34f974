#pragma once

namespace tandem {

/// A float16 sum has 11 bits, so once it is some hundreds of times its terms, each loses much of its value to rounding
/// and at last all of it. A matrix kernel therefore adds this many products at a time from zero, and then adds those
/// blocks to each other. Up to kLongestHalfSum products, neither sum has more terms than this.
inline constexpr int kHalfSumBlock = 64;

}  // namespace tandem
