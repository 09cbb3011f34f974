#include "graph/lowering/pins.h"

#include <map>

#include "core/errors.h"
#include "graph/ir/queries.h"
#include "tandem/inspection.h"

namespace tandem {
namespace {

class Pinner {
 public:
  explicit Pinner(const Network& network)
      : network_(network), storage_of_(find_storage(network)), writers_(find_writers(network)) {
    for (TensorIndex tensor = 0; tensor < std::ssize(network.tensors); ++tensor) {
      if (!network.tensors[tensor].name.empty()) named_.emplace(network.tensors[tensor].name, tensor);
    }
    for (const Node& node : network.nodes) numbered_.emplace(concat(node.origin), node.outputs[0]);
  }

  Status apply(const Pin& pin, std::vector<BackendKind>& pins) const {
    if (pin.backend != BackendKind::cpu && pin.backend != BackendKind::gpu) return invalid("it must be cpu or gpu");
    const auto [first, last] = (named_.contains(pin.name) ? named_ : numbered_).equal_range(pin.name);
    if (first == last) return invalid("the model has no such tensor or node");
    bool found = false;
    for (auto entry = first; entry != last; ++entry) {
      const NodeIndex node = writers_[storage_of_[entry->second]];
      if (node == kAbsent || !needs_kernel(network_, network_.nodes[node])) continue;
      if (pins[node] != BackendKind::automatic && pins[node] != pin.backend) {
        return invalid(describe(network_, network_.nodes[node]), " is already pinned to the ", name_of(pins[node]));
      }
      pins[node] = pin.backend;
      found = true;
    }
    return found ? Status() : invalid("no kernel computes it: it is an input or a constant, or was optimised away");
  }

 private:
  const Network& network_;
  std::vector<TensorIndex> storage_of_;
  std::vector<NodeIndex> writers_;
  /// Tensors by their names, and by the numbers of their nodes.
  std::multimap<std::string, TensorIndex> named_;
  std::multimap<std::string, TensorIndex> numbered_;
};

}  // namespace

Result<std::vector<BackendKind>> resolve_pins(const Network& network, std::span<const Pin> pins) {
  std::vector<BackendKind> resolved(network.nodes.size(), BackendKind::automatic);
  if (pins.empty()) return resolved;
  const Pinner pinner(network);
  for (const Pin& pin : pins) {
    if (Status status = pinner.apply(pin, resolved); !status.ok()) {
      return within(status, "cannot pin \"", short_name(pin.name), "\" to the ", name_of(pin.backend));
    }
  }
  return resolved;
}

Result<Placement> place_all(ContextState& context, const Network& network, BackendKind kind,
                            std::span<const BackendKind> pins) {
  TANDEM_ASSIGN(Backend* const chosen, context.backend(kind));
  Placement placement{.backends = std::vector(network.nodes.size(), chosen)};
  for (const BackendKind fallback : {BackendKind::cpu, BackendKind::reference}) {
    const Result<Backend*> backend = context.backend(fallback);
    if (backend.status().code() == StatusCode::unsupported) continue;  // The build left it out.
    TANDEM_TRY(backend.status());
    if (*backend != chosen) placement.fallbacks.push_back(*backend);
  }
  for (size_t node = 0; node < pins.size(); ++node) {
    placement.pinned.push_back(pins[node] != BackendKind::automatic);
    if (!placement.pinned.back()) continue;
    const Result<Backend*> backend = context.backend(pins[node]);
    if (!backend.ok()) return within(backend.status(), "cannot pin ", describe(network, network.nodes[node]));
    placement.backends[node] = *backend;
  }
  return placement;
}

}  // namespace tandem
