#include "runtime/cpu/cpu_backend.h"

#include <algorithm>

#include "core/errors.h"
#include "runtime/cpu/layer_fusion.h"
#include "runtime/cpu/operators.h"
#include "runtime/cpu/topology.h"
#include "runtime/host_backend.h"

namespace tandem {
namespace {

class CpuBackend final : public HostBackend {
 public:
  CpuBackend(int threads, Feature features)
      : pool_(threads > 0 ? ProcessBound<ThreadPool>(threads)
                          : ProcessBound<ThreadPool>(Topology::of_this_machine(), kMaxThreads)),
        features_(features) {}

  BackendKind kind() const override { return BackendKind::cpu; }
  bool packs_filters() const override { return true; }

  std::vector<KernelEntry> kernels() const override {
    KernelList kernels;
    for (const CpuOperator* cpu_operator : kCpuOperators) {
      for (; cpu_operator != nullptr; cpu_operator = cpu_operator->fallback) cpu_operator->list_kernels(kernels);
    }
    std::vector<KernelEntry> entries;
    for (const KernelInfo* info : kernels) {
      // Several operators may share a kernel.
      if (std::ranges::count(entries, std::string_view(info->name), &KernelEntry::name) == 0)
        entries.push_back({info->name, includes(features_, info->needs)});
    }
    return entries;
  }

  Result<Selection> select(Chain chain, int choice) const override {
    TANDEM_ASSIGN(const Choice chosen, choose(chain, choice));
    int length = chosen.length;
    while (chosen.leads_fusion && can_fuse_next(chain, length)) {
      TANDEM_ASSIGN(const Choice next, choose(chain.subspan(length), 0));
      length += next.length;
    }
    return Selection{.kernel = chosen.info->name, .length = length, .choice = choice};
  }

  Result<std::unique_ptr<PackedKernel>> pack(Chain group, const Selection& selection) override {
    std::vector<PackedLayer> layers;
    for (; !group.empty(); group = group.subspan(layers.back().length)) {
      TANDEM_ASSIGN(const Choice chosen, choose(group, layers.empty() ? selection.choice : 0));
      TANDEM_ASSIGN(std::unique_ptr<PackedKernel> kernel,
                    chosen.pack(group.first(chosen.length), *chosen.info, *pool_));
      layers.push_back({std::move(kernel), chosen.length});
    }
    return layers.size() == 1 ? std::move(layers[0].kernel) : pack_fused_layers(std::move(layers), *pool_);
  }

 private:
  Result<Choice> choose(Chain chain, int choice) const {
    const Operation& head = chain.front();
    Selector selector(features_, choice);
    for (const CpuOperator* cpu_operator = kCpuOperators[head.op->index()]; cpu_operator != nullptr;
         cpu_operator = cpu_operator->fallback) {
      if (const Choice chosen = cpu_operator->choose(chain, selector); chosen.info != nullptr) return chosen;
    }
    return unsupported("the CPU has no ", choice > 0 ? "other " : "", "kernel from ", head.input().type, " to ",
                       head.output().type);
  }

  ProcessBound<ThreadPool> pool_;
  Feature features_;
};

}  // namespace

int default_thread_count() { return std::min(Topology::of_this_machine().threads_for(affinity_mask()), kMaxThreads); }

Result<std::unique_ptr<Backend>> make_cpu_backend(const CpuOptions& options) {
  if (options.threads < 0 || options.threads > kMaxThreads) {
    return invalid("the number of threads must be from 0, for the default, to ", kMaxThreads, ", not ",
                   options.threads);
  }
  return std::make_unique<CpuBackend>(options.threads, common_features(detect_features(), options.allowed));
}

}  // namespace tandem
