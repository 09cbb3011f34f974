#include "graph/scheduler/pins.h"

#include <algorithm>

#include "core/errors.h"

namespace tandem {
namespace {

/// The tensors of that name, or else the outputs of the node with that number.
std::vector<TensorIndex> tensors_named(const Network& network, const std::string& name) {
  std::vector<TensorIndex> tensors;
  for (TensorIndex tensor = 0; tensor < std::ssize(network.tensors) && !name.empty(); ++tensor) {
    if (network.tensors[tensor].name == name) tensors.push_back(tensor);
  }
  if (!tensors.empty()) return tensors;
  for (const Node& node : network.nodes) {
    if (concat(node.origin) == name) tensors.push_back(node.outputs[0]);
  }
  return tensors;
}

Status apply_pin(const Network& network, const Pin& pin, std::vector<BackendKind>& pins) {
  if (pin.backend != BackendKind::cpu && pin.backend != BackendKind::gpu) return invalid("it must be cpu or gpu");
  const std::vector<TensorIndex> tensors = tensors_named(network, pin.name);
  if (tensors.empty()) return invalid("the model has no such tensor or node");
  const std::vector<TensorIndex> storage_of = find_storage(network);
  bool found = false;
  for (size_t i = 0; i < network.nodes.size(); ++i) {
    const Node& node = network.nodes[i];
    const auto is_written = [&](TensorIndex tensor) {
      return std::ranges::count(node.outputs, storage_of[tensor]) > 0;
    };
    if (!needs_kernel(network, node) || std::ranges::none_of(tensors, is_written)) continue;
    if (pins[i] != BackendKind::automatic && pins[i] != pin.backend) {
      return invalid(describe(network, node), " is already pinned to the ", name_of(pins[i]));
    }
    pins[i] = pin.backend;
    found = true;
  }
  return found ? Status() : invalid("no kernel computes it: it is an input or a constant, or was optimised away");
}

}  // namespace

Result<std::vector<BackendKind>> resolve_pins(const Network& network, std::span<const Pin> pins) {
  std::vector<BackendKind> resolved(network.nodes.size(), BackendKind::automatic);
  for (const Pin& pin : pins) {
    if (Status status = apply_pin(network, pin, resolved); !status.ok()) {
      return within(status, "cannot pin \"", abridged(pin.name), "\" to the ", name_of(pin.backend));
    }
  }
  return resolved;
}

Result<Placement> place_all(ContextState& context, const Network& network, BackendKind kind,
                            std::span<const BackendKind> pins) {
  TANDEM_ASSIGN(Backend* const chosen, context.backend(kind));
  Placement placement{.backends = std::vector(network.nodes.size(), chosen)};
  for (const BackendKind fallback : {BackendKind::cpu, BackendKind::reference}) {
    TANDEM_ASSIGN(Backend* const backend, context.backend(fallback));
    if (backend != chosen) placement.fallbacks.push_back(backend);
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
