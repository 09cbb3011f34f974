#pragma once

#include "core/microkernels/simd/vectors.h"

namespace tandem::portable {
namespace {

/// For any processor: the last row of every table.
struct Vectors : GenericVectors<16, Vectors> {
  static constexpr const char* kName = "portable";
  static constexpr Feature kNeeds = Feature::none;
};

}  // namespace
}  // namespace tandem::portable
