#pragma once

// Backend::select() for OpenCL, and the tuning results that it follows.

#include <mutex>
#include <optional>
#include <string>

#include "runtime/opencl/variant.h"
#include "runtime/tuning/kernel_tuning.h"
#include "runtime/tuning/tuning_table.h"

namespace tandem::opencl {

/// The first choice for a layer is the variant that was measured fastest, if there is a result. The others follow in
/// the default order.
class TunedSelector final : public KernelTuning {
 public:
  TunedSelector(const DeviceFacts& facts, const Traits& traits, const OpenClOptions& options);

  /// As Backend::select().
  Result<Selection> select(Chain chain, int choice) const;
  /// Whether any result that it follows names this kernel.
  bool may_choose(std::string_view kernel) const;

  bool is_tuned(Chain chain) const override;
  std::vector<Selection> adjustments(const Selection& selection) const override;
  void remember(Chain chain, const Selection& selection) override;
  Status save_to(const std::string& path) const override { return merge_into(path, false); }
  Status save() const override { return cache_path_.empty() ? Status() : merge_into(cache_path_, true); }

 private:
  std::optional<Selection> measured(Chain chain) const;
  Status merge_into(const std::string& path, bool replaces_damage) const;

  const Traits& traits_;
  TuningTable::Device device_;
  std::string cache_path_;
  mutable std::mutex mutex_;
  TuningTable table_;
};

}  // namespace tandem::opencl
