#include "tandem/shared_memory.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/dma-buf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "api/handles.h"
#include "core/errors.h"
#include "runtime/boundary.h"
#include "runtime/context.h"

namespace tandem {
namespace {

Status system_failure(const char* action) {
  const int error = errno;
  return invalid("cannot ", action, " the dma-buf: ", std::generic_category().message(error));
}

class HostMemory final : public HeldMemory {
 public:
  Status open(void* data, size_t bytes) {
    if (data == nullptr || bytes == 0 || (reinterpret_cast<uintptr_t>(data) | bytes) % kSharedAlignment != 0) {
      return invalid("shared memory needs an address and a size that are multiples of ", kSharedAlignment,
                     ", and not 0");
    }
    memory = {data, bytes};
    return {};
  }
};

class DmaBuf final : public HeldMemory {
 public:
  ~DmaBuf() override {
    if (memory.address != nullptr) {
      static_cast<void>(announce(DMA_BUF_SYNC_END));
      munmap(memory.address, memory.bytes);
    }
    if (memory.dma_buf >= 0) close(memory.dma_buf);
  }

  Status open(int descriptor) {
    memory.dma_buf = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (memory.dma_buf < 0) return system_failure("open");
    const off_t bytes = lseek(memory.dma_buf, 0, SEEK_END);
    if (bytes < 0) return system_failure("measure");
    memory.bytes = static_cast<size_t>(bytes);
    writable = (fcntl(memory.dma_buf, F_GETFL) & O_ACCMODE) == O_RDWR;
    void* address = mmap(nullptr, memory.bytes, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, memory.dma_buf, 0);
    if (address == MAP_FAILED) return system_failure("map");  // NOLINT(performance-no-int-to-ptr): POSIX's constant
    memory.address = address;
    return announce(DMA_BUF_SYNC_START);
  }

  Status synchronize() override {
    TANDEM_TRY(announce(DMA_BUF_SYNC_END));
    return announce(DMA_BUF_SYNC_START);
  }

 private:
  /// Starts or ends the host's access. Old kernels have no such call, and no need of it.
  Status announce(uint64_t boundary) const {
    dma_buf_sync request{boundary | (writable ? DMA_BUF_SYNC_RW : DMA_BUF_SYNC_READ)};
    while (ioctl(memory.dma_buf, DMA_BUF_IOCTL_SYNC, &request) != 0 && errno != ENOTTY) {
      if (errno != EINTR && errno != EAGAIN) return system_failure("synchronize");
    }
    return {};
  }
};

/// Android's functions are looked up, so that one binary also runs where they are missing.
template <class Function>
Function* android_function(const char* name) {
  if (void* function = dlsym(RTLD_DEFAULT, name)) return reinterpret_cast<Function*>(function);
  static void* const library = dlopen("libnativewindow.so", RTLD_NOW | RTLD_LOCAL);
  return library != nullptr ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
}

/// A BLOB may be locked several times at once. One lock keeps its address, and releasing and retaking a second one
/// makes the system maintain the caches.
class HardwareBuffer final : public HeldMemory {
 public:
  ~HardwareBuffer() override {
    for (; locks_ > 0; --locks_) unlock_(memory.hardware_buffer, nullptr);
    if (memory.hardware_buffer != nullptr) release_(memory.hardware_buffer);
  }

  Status open(AHardwareBuffer* buffer) {
    const auto acquire = android_function<void(void*)>("AHardwareBuffer_acquire");
    const auto describe = android_function<void(const void*, Description*)>("AHardwareBuffer_describe");
    if (acquire == nullptr || describe == nullptr || release_ == nullptr || lock_ == nullptr || unlock_ == nullptr) {
      return failure(StatusCode::unavailable, "an AHardwareBuffer needs Android 8 or later");
    }
    if (buffer == nullptr) return invalid("the AHardwareBuffer is null");
    Description description{};
    describe(buffer, &description);
    usage_ = description.usage & (kHostReads | kHostWrites);
    if (description.format != kBlob || (usage_ & kHostReads) == 0) {
      return unsupported("the AHardwareBuffer must have the format BLOB, and a usage that lets the CPU read it");
    }
    acquire(buffer);
    memory = {.bytes = description.width, .hardware_buffer = buffer};
    writable = (usage_ & kHostWrites) != 0;
    TANDEM_TRY(lock());
    return lock();
  }

  Status synchronize() override {
    if (locks_ == 2) {
      --locks_;
      if (const int error = unlock_(memory.hardware_buffer, nullptr); error != 0) return call_failure("unlock", error);
    }
    return lock();
  }

 private:
  /// AHardwareBuffer_Desc.
  struct Description {
    uint32_t width, height, layers, format;
    uint64_t usage;
    uint32_t stride, reserved[3];
  };
  static constexpr uint32_t kBlob = 0x21;
  static constexpr uint64_t kHostReads = 0x0f, kHostWrites = 0xf0;
  using Lock = int(void* buffer, uint64_t usage, int32_t fence, const void* rectangle, void** address);
  using Unlock = int(void* buffer, int32_t* fence);

  static Status call_failure(const char* call, int error) {
    return failure(StatusCode::unavailable, "AHardwareBuffer_", call, " failed with ", error);
  }

  Status lock() {
    void* address = nullptr;
    if (const int error = lock_(memory.hardware_buffer, usage_, -1, nullptr, &address); error != 0) {
      return call_failure("lock", error);
    }
    if (locks_++ == 0) memory.address = address;
    return {};
  }

  void (*release_)(void*) = android_function<void(void*)>("AHardwareBuffer_release");
  Lock* lock_ = android_function<Lock>("AHardwareBuffer_lock");
  Unlock* unlock_ = android_function<Unlock>("AHardwareBuffer_unlock");
  uint64_t usage_ = 0;
  int locks_ = 0;
};

template <class Kind>
Result<SharedMemory> share(const Context& context, auto... arguments) {
  return without_exceptions([&]() -> Result<SharedMemory> {
    auto held = std::make_unique<Kind>();
    TANDEM_TRY(held->open(arguments...));
    auto region = std::make_shared<ImportedRegion>(context, std::move(held));
    Handles::state_of(context)->imported_regions().add(region);
    return Handles::make<SharedMemory>(std::move(region));
  });
}

}  // namespace

Result<SharedMemory> SharedMemory::from_host(const Context& context, void* data, size_t bytes) {
  return share<HostMemory>(context, data, bytes);
}

Result<SharedMemory> SharedMemory::from_dma_buf(const Context& context, int descriptor) {
  return share<DmaBuf>(context, descriptor);
}

Result<SharedMemory> SharedMemory::from_hardware_buffer(const Context& context, AHardwareBuffer* buffer) {
  return share<HardwareBuffer>(context, buffer);
}

std::byte* SharedMemory::data() const { return static_cast<std::byte*>(state_->memory().address); }
size_t SharedMemory::size() const { return state_->memory().bytes; }

Status SharedMemory::import_to_gpu() const {
  return without_exceptions([&]() -> Status {
    TANDEM_ASSIGN(Backend* const gpu, Handles::state_of(state_->context())->backend(BackendKind::gpu));
    return state_->imported_by(*gpu).status();
  });
}

}  // namespace tandem
