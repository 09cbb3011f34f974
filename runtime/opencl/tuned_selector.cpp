#include "runtime/opencl/tuned_selector.h"

#include "core/errors.h"
#include "runtime/log.h"
#include "runtime/os/files.h"

namespace tandem::opencl {
namespace {

Result<TuningTable> read_table(const std::string& path) {
  if (!file_exists(path)) return TuningTable();
  TANDEM_ASSIGN(const std::string text, read_file(path, TuningTable::kLargestFile));
  if (text.empty()) return TuningTable();
  Result<TuningTable> table = TuningTable::parse(text);
  if (!table.ok()) return within(table.status(), path);
  return table;
}

}  // namespace

TunedSelector::TunedSelector(const DeviceFacts& facts, const Traits& traits, const OpenClOptions& options)
    : traits_(traits),
      device_(TuningTable::device(facts.maker, facts.family, facts.model, facts.driver)),
      table_(options.tuning) {
  if (options.cache_dir.empty()) return;
  cache_path_ = options.cache_dir + "/tuning.txt";
  if (const Result<TuningTable> kept = read_table(cache_path_); kept.ok()) {
    table_.update(*kept);
  } else if (options.log != nullptr) {
    options.log->post(LogLevel::warning, {"the cached tuning is ignored: ", kept.status().message()});
  }
}

// A choice whose kernel this build lacks, or that does not fit this chain, is passed over.
std::optional<Selection> TunedSelector::measured(Chain chain) const {
  const LayerName layer(chain);
  const std::lock_guard lock(mutex_);
  const TuningTable::Choice* choice = table_.find(device_, layer.text());
  const Variant* variant = choice != nullptr ? find_variant(choice->kernel) : nullptr;
  if (variant == nullptr || variant->fit_for(chain, traits_) == Fit::none) return std::nullopt;
  Selection selection = variant->selection_for(chain, traits_);
  selection.work_group = choice->work_group;
  selection.split_k = choice->split_k;
  return selection;
}

Result<Selection> TunedSelector::select(Chain chain, int choice) const {
  const std::optional<Selection> first = measured(chain);
  if (first && choice == 0) return *first;
  TANDEM_ASSIGN(Selection selection, select_variant(chain, traits_, first ? choice - 1 : choice));
  selection.choice = choice;
  return selection;
}

bool TunedSelector::may_choose(std::string_view kernel) const {
  const std::lock_guard lock(mutex_);
  return table_.names(device_, kernel);
}

bool TunedSelector::is_tuned(Chain chain) const {
  const std::lock_guard lock(mutex_);
  return table_.has(device_, LayerName(chain).text());
}

std::vector<Selection> TunedSelector::adjustments(const Selection& selection) const {
  std::vector<Selection> others;
  const Tile& tile = find_variant(selection.kernel)->tile;
  if (tile.down > 0) return others;
  const auto add = [&](int32_t work_group, int32_t split_k) {
    others.push_back(selection);
    others.back().work_group = work_group;
    others.back().split_k = split_k;
  };
  for (const int32_t work_group : {32, 64, 128, 256}) {
    if (!tile.split) add(work_group, 0);
    for (int32_t split_k = 1; tile.split && split_k <= std::min(work_group, 64); split_k *= 2) add(work_group, split_k);
  }
  return others;
}

void TunedSelector::remember(Chain chain, const Selection& selection) {
  const std::lock_guard lock(mutex_);
  table_.set(device_, LayerName(chain).text(),
             {std::string(selection.kernel), selection.work_group, selection.split_k});
}

Status TunedSelector::merge_into(const std::string& path, bool replaces_damage) const {
  const size_t slash = path.rfind('/');
  const FolderLock turn(slash == std::string::npos ? "." : path.substr(0, slash + 1));
  Result<TuningTable> table = read_table(path);
  if (replaces_damage && table.status().code() == StatusCode::invalid_argument) table = TuningTable();
  TANDEM_TRY(table.status());
  const std::lock_guard lock(mutex_);
  table->update(table_, &device_);
  return write_atomically(path, table->text());
}

}  // namespace tandem::opencl
