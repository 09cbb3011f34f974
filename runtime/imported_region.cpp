#include "runtime/imported_region.h"

namespace tandem {

ImportedRegion::Visit::Visit(ImportedRegion& region, size_t offset, bool writes,
                             const std::function<void()>& before_waiting)
    : region_(region), writes_(writes) {
  std::unique_lock<std::mutex> lock(region.mutex_);
  const auto involves_writing = [&] { return writes || region.writers_ > 0; };
  if (region.visits_ > 0 && (involves_writing() || offset != region.visited_offset_)) region.is_contended_ = true;
  // A forked child inherits the count of its parent's runs, which will never end.
  const auto may_enter = [&] { return region.lent_ == 0 || driver_is_inherited() || !involves_writing(); };
  if (!may_enter() && before_waiting) {
    lock.unlock();
    before_waiting();
    lock.lock();
  }
  region.returned_->wait(lock, may_enter);
  ++region.visits_;
  region.writers_ += writes ? 1 : 0;
  region.visited_offset_ = offset;
}

ImportedRegion::Visit::~Visit() {
  const std::lock_guard lock(region_.mutex_);
  --region_.visits_;
  region_.writers_ -= writes_ ? 1 : 0;
  if (has_lent_ && --region_.lent_ == 0) region_.returned_->notify_all();
}

bool ImportedRegion::Visit::lend() {
  const std::lock_guard lock(region_.mutex_);
  if (!has_lent_ && !region_.is_contended_) {
    has_lent_ = true;
    ++region_.lent_;
  }
  return has_lent_;
}

Status ImportedRegion::synchronize() {
  const std::lock_guard lock(mutex_);
  return held_->synchronize();
}

const Result<std::unique_ptr<Buffer>>& ImportedRegion::imported_by(Backend& gpu) {
  const std::lock_guard lock(mutex_);
  if (!imported_) imported_.emplace(gpu.import_memory(memory()));
  return *imported_;
}

void ImportedRegions::add(const std::shared_ptr<ImportedRegion>& region) {
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [](const Entry& entry) { return entry.region.expired(); });
  entries_.push_back({reinterpret_cast<uintptr_t>(region->memory().address), region->memory().bytes, region});
  used_ = true;
}

void ImportedRegions::find(const void* address, size_t bytes,
                           std::vector<std::shared_ptr<ImportedRegion>>& found) const {
  const auto begin = reinterpret_cast<uintptr_t>(address);
  const std::lock_guard lock(mutex_);
  for (const Entry& entry : entries_) {
    if (begin - entry.begin >= entry.bytes && entry.begin - begin >= bytes) continue;
    if (std::shared_ptr<ImportedRegion> region = entry.region.lock()) found.push_back(std::move(region));
  }
}

}  // namespace tandem
