#pragma once

// Carries out a variant's KernelSpec, as the PackedKernel and PlannedKernel of core/backend.h. Packing uploads the
// constants, runs the launches that use only constants, and builds the programs. Planning writes the spec again for the
// current shapes, and makes a Launcher for each other launch.

#include <memory>
#include <mutex>

#include "runtime/opencl/driver/program_store.h"
#include "runtime/opencl/driver/stream.h"
#include "runtime/opencl/variant.h"

namespace tandem::opencl {

/// What packing and planning share on one device.
struct DeviceResources {
  Device& device;
  ProgramStore programs;
  /// The queue for the launches that fill constants. Hold `setup_mutex` while using it.
  std::unique_ptr<Queue> setup;
  std::mutex setup_mutex;
};

Result<std::unique_ptr<PackedKernel>> pack_variant(DeviceResources& resources, Chain group, const Selection& selection);

}  // namespace tandem::opencl
