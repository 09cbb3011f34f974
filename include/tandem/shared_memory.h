#pragma once

// Zero-copy inputs and outputs for the GPU: host memory, dma-bufs and Android hardware buffers.

#include <cstddef>
#include <memory>

#include "tandem/context.h"

struct AHardwareBuffer;

namespace tandem {

/// A handle to memory that the CPU and the GPU both use where it lies, such as a camera's. Make tensors in it with
/// Tensor::wrap(), at multiples of 64 bytes from data(). A run of any model of the context then gives those that are
/// dense to the GPU without a copy, or copies as usual where the driver cannot import them. Some copy of the handle
/// must outlive their use. Thread-safe.
///
/// While the GPU writes imported memory the CPU may touch no part of it, and the reverse. Tandem's own runs
/// obey this rule, by copying where necessary. The app's own code must not write any part of a SharedMemory during a
/// Runner::run() that uses it, nor read any part if that run has an output there. It is simplest to give
/// each tensor its own SharedMemory.
class TANDEM_API SharedMemory {
 public:
  /// Borrows the caller's memory. Its address and size must be multiples of 64, and whole pages are best.
  static Result<SharedMemory> from_host(const Context& context, void* data, size_t bytes);
  /// Maps all of a dma-buf. The descriptor is duplicated, and stays the caller's.
  static Result<SharedMemory> from_dma_buf(const Context& context, int descriptor);
  /// Acquires and locks a buffer of the format BLOB, whose usage lets the CPU read it.
  static Result<SharedMemory> from_hardware_buffer(const Context& context, AHardwareBuffer* buffer);

  std::byte* data() const;
  size_t size() const;

  /// Loads the driver and imports the memory now, instead of in the first run on the GPU. A failure says why the memory
  /// cannot be imported. Runs still work then, but copy.
  Status import_to_gpu() const;

 private:
  friend struct Handles;
  SharedMemory() = default;
  std::shared_ptr<class ImportedRegion> state_;
};

}  // namespace tandem
