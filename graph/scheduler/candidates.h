#pragma once

#include <vector>

#include "graph/scheduler/cost_profile.h"

namespace tandem {

/// Every unit on one processor, unless it cannot be.
Assignment all_on(Side side, const PlacementProblem& problem);

/// The distinct plans that are worth timing whole, simplest first. The first is all_on() the CPU.
std::vector<Assignment> candidates_for(const Network& network, const CostProfile& survey);

/// The same splits with the GPU's share a little smaller and larger. Empty if nothing is split.
std::vector<Assignment> neighbours_of(const Network& network, const Assignment& assignment);

}  // namespace tandem
