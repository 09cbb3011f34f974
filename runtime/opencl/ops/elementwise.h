#pragma once

// The elementwise launches that other variants use as one of their steps.

#include "core/lookup_table.h"
#include "runtime/opencl/ops/common.h"

namespace tandem::opencl {

/// A tensor, and where a launch finds it.
struct Placed {
  const TensorInfo& info;
  Region region;
};

/// Dequantizes an input that has a scale for each channel, as a broadcast multiplication.
void write_channel_scaling(const Request& request, KernelSpec& spec);

// These cover every element of `from`, whatever the RowRange, unless `to` is an output.
void launch_look_up(const Request& request, Placed from, const LookupTable& table, Region to, KernelSpec& spec);
void launch_requantize(const Request& request, Placed from, Placed to, const Activation& activation, KernelSpec& spec);

}  // namespace tandem::opencl
