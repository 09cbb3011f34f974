#pragma once

// The vector layer in portable C++, with no instruction set's intrinsics.

#include "core/microkernels/simd/vectors.h"

namespace tandem::portable {
namespace {

/// Runs on any processor, so its kernels are the last choice for every operator.
struct Vectors : GenericVectors<16, Vectors> {
  static constexpr const char* kName = "portable";
  static constexpr Feature kNeeds = Feature::none;
};

}  // namespace
}  // namespace tandem::portable
