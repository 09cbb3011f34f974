#include "graph/shared_ports.h"

#include <algorithm>
#include <utility>

#include "core/errors.h"

namespace tandem {

Status SharedPorts::begin_run(const SharedRegions& regions, std::span<const Tensor> inputs,
                              std::span<const Tensor> outputs, size_t first_output) {
  places_.assign(first_output + outputs.size(), {});
  uses_.clear();
  uses_.reserve(places_.size());
  bool aligned = true;
  for (size_t i = 0; i < inputs.size() + outputs.size(); ++i) {
    const bool is_output = i >= inputs.size();
    const size_t index = is_output ? i - inputs.size() : i;
    const Tensor& tensor = is_output ? outputs[index] : inputs[index];
    const SharedPlace place = regions.find(tensor.data(), tensor.is_dense() ? tensor.info().bytes() : 1);
    if (!place.region || tensor.info().bytes() == 0) continue;
    if (is_output && !place.region->is_writable()) return invalid("output ", index, " lies in read-only shared memory");
    const auto known = std::ranges::find(uses_, place.region, &Use::region);
    (known != uses_.end() ? *known : uses_.emplace_back(Use{place.region})).is_written |= is_output;
    aligned = aligned && place.offset % kSharedAlignment == 0 && (tensor.is_dense() || !is_output);
    if (tensor.is_dense()) places_[is_output ? first_output + index : index] = place;
  }
  // The host and a device must not write to one cache line.
  if (!aligned) places_.clear();
  for (const Use& use : uses_) TANDEM_TRY(use.region->synchronize());
  return {};
}

Status SharedPorts::end_run() {
  Status status;
  for (const Use& use : uses_) {
    if (use.is_written && status.ok()) status = use.region->synchronize();
  }
  places_.clear();
  uses_.clear();
  return status;
}

PortRedirection::PortRedirection(const Plan& plan, std::span<const Binding> bindings) {
  if (!plan.uses_device()) return;
  const size_t sources = sources_of(*plan.network).size();
  ports_.resize(sources + sinks_of(*plan.network).size());
  std::vector<int> host_uses(ports_.size());
  for (size_t i = 0; i < plan.locations.size(); ++i) {
    const Location& location = plan.locations[i];
    if (location.kind == Location::Kind::port) ++host_uses[location.index];
    if (location.port == kAbsent) continue;
    Port& port = ports_[location.port];
    port.places.push_back({i, bindings[i]});
    port.start = std::min(port.start, bindings[i].offset);
  }
  // Caches are brought up to date only around a run, so the host may do nothing with an output but download it.
  for (size_t port = sources; port < ports_.size(); ++port) {
    if (host_uses[port] != 1) ports_[port].places.clear();
  }
}

void PortRedirection::apply(const Plan& plan, std::span<const SharedPlace> places, std::span<Binding> bindings) {
  if (places.empty() && !std::exchange(any_redirected_, false)) return;
  for (size_t index = 0; index < ports_.size(); ++index) {
    Port& port = ports_[index];
    const Buffer* imported = nullptr;
    if (!port.places.empty() && index < places.size() && places[index].region) {
      Backend& device = *plan.spaces[plan.locations[port.places[0].location].index].backend;
      const Result<std::unique_ptr<Buffer>>& buffer = places[index].region->imported_by(device);
      imported = buffer.ok() ? buffer->get() : nullptr;
    }
    port.is_redirected = imported != nullptr;
    any_redirected_ = any_redirected_ || port.is_redirected;
    for (const auto& [location, copy] : port.places) {
      const Binding target = port.is_redirected ? imported->at(places[index].offset + copy.offset - port.start) : copy;
      bindings[location].memory = target.memory;
      bindings[location].offset = target.offset;
    }
  }
}

}  // namespace tandem
