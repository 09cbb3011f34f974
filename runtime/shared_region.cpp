#include "runtime/shared_region.h"

namespace tandem {

Status SharedRegion::synchronize() {
  const std::lock_guard lock(mutex_);
  return held_->synchronize();
}

const Result<std::unique_ptr<Buffer>>& SharedRegion::imported_by(Backend& gpu) {
  const std::lock_guard lock(mutex_);
  if (!imported_) imported_.emplace(gpu.import_memory(memory()));
  return *imported_;
}

void SharedRegions::add(const std::shared_ptr<SharedRegion>& region) {
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [](const Entry& entry) { return entry.region.expired(); });
  entries_.push_back({reinterpret_cast<uintptr_t>(region->memory().address), region->memory().bytes, region});
  used_ = true;
}

SharedPlace SharedRegions::find(const void* address, size_t bytes) const {
  const std::lock_guard lock(mutex_);
  for (const Entry& entry : entries_) {
    const uintptr_t offset = reinterpret_cast<uintptr_t>(address) - entry.begin;
    if (offset >= entry.bytes || bytes > entry.bytes - offset) continue;
    if (std::shared_ptr<SharedRegion> region = entry.region.lock()) return {std::move(region), offset};
  }
  return {};
}

}  // namespace tandem
