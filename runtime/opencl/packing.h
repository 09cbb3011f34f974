#pragma once

// Turns a variant's spec into the PackedKernel and PlannedKernel that core/backend.h asks for.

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
  /// Runs the launches that fill constants, for whoever holds the mutex.
  std::unique_ptr<Queue> setup;
  std::mutex setup_mutex;
};

Result<std::unique_ptr<PackedKernel>> pack_variant(DeviceResources& resources, Chain group, const Selection& selection);

}  // namespace tandem::opencl
