#pragma once

// The placements that are worth timing as whole runs. Costs that were measured kernel by kernel miss caches and
// overlap, so they only propose candidates.

#include <vector>

#include "graph/scheduler/cost_profile.h"

namespace tandem {

/// Every segment on that processor, except those that cannot run there.
Assignment all_on(Side side, const PlacementProblem& problem);

/// Distinct candidates, simplest first: all on the CPU, all on the GPU, mixed placements, and then ones that split
/// layers.
std::vector<Assignment> candidates_for(const Network& network, const CostProfile& profile);

/// Variations of an assignment that give the GPU a slightly smaller or larger share of its split layers. Empty if
/// nothing is split.
std::vector<Assignment> neighbours_of(const Network& network, const Assignment& assignment);

}  // namespace tandem
