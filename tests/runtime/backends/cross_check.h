#pragma once

// Runs one Case on a backend's kernels and compares their results with the reference's.

#include <functional>
#include <set>
#include <string>

#include "core/backend.h"
#include "tests/runtime/backends/case.h"

namespace tandem::test {

/// Whether to try a kernel on a chain.
using Sampling = std::function<bool(const Selection&, Chain)>;

/// Compares with the reference every kernel that each backend offers for the case: whole, a few rows at a time, in
/// place, with pitches and on other shapes. Integers must be identical. Adds the kernels' names to `ran`.
Status cross_check(std::span<const std::unique_ptr<Backend>> backends, const Case& test_case, uint64_t seed,
                   std::set<std::string>& ran, const Sampling& wanted);

/// For a kernel that has no reference and is tested against known values instead.
void note_cpu_kernel_ran(std::string_view name);

}  // namespace tandem::test
