#pragma once

// Turns an internal Plan into the public PlanReport, which keeps the indices of the Network's tensors and nodes.

#include "api/model.h"
#include "tandem/inspection.h"

namespace tandem {

/// `plan` may be an earlier one than the scheduler's, which a runner has just used. The scheduler's costs and reasons
/// are then left out, because they explain another plan.
Result<PlanReport> report_plan(const ModelState& model, const Scheduler::Snapshot& scheduler, const Plan& plan);

}  // namespace tandem
