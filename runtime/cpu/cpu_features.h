#pragma once

// Which optional instructions this processor has.

#include <string_view>
#include <vector>

#include "core/microkernels/kernel_info.h"

namespace tandem {

/// What the operating system and every core of this processor support.
Feature detect_features();

inline Feature common_features(Feature a, Feature b) {
  return static_cast<Feature>(static_cast<uint32_t>(a) & static_cast<uint32_t>(b));
}
inline bool includes(Feature set, Feature wanted) { return common_features(set, wanted) == wanted; }

/// As in {"neon", "dotprod"}.
std::vector<std::string_view> feature_names(Feature set);

}  // namespace tandem
