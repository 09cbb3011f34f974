#include "graph/executor/imported_io.h"

#include <algorithm>
#include <utility>

#include "core/errors.h"
#include "graph/ir/queries.h"
#include "runtime/boundary.h"

namespace tandem {

void ImportedIo::add_tensor(const Tensor& tensor, bool is_output, Place& place) {
  const size_t bytes = tensor.info().bytes();
  for (const std::shared_ptr<ImportedRegion>& region : found_) {
    const ExternalMemory& memory = region->memory();
    const size_t offset = reinterpret_cast<uintptr_t>(tensor.data()) - reinterpret_cast<uintptr_t>(memory.address);
    const auto index = static_cast<size_t>(std::ranges::find(uses_, region, &Use::region) - uses_.begin());
    if (index == uses_.size()) uses_.push_back({region, offset});
    Use& use = uses_[index];
    use.bytes += bytes;
    use.is_written = use.is_written || is_output;
    const bool is_inside = offset < memory.bytes && bytes <= memory.bytes - offset;
    if (found_.size() == 1 && is_inside && tensor.is_dense() && offset % kSharedAlignment == 0) {
      place = {index, offset};
    } else {
      use.host_uses_it = true;
    }
  }
}

Status ImportedIo::begin_run(const ImportedRegions& regions, std::span<const Tensor> inputs,
                             std::span<const Tensor> outputs, size_t first_output) {
  for (auto& visit : visits_) visit.reset();
  uses_.clear();
  places_.assign(first_output + outputs.size(), {});
  for (size_t i = 0; i < inputs.size() + outputs.size(); ++i) {
    const bool is_output = i >= inputs.size();
    const size_t index = is_output ? i - inputs.size() : i;
    const Tensor& tensor = is_output ? outputs[index] : inputs[index];
    if (tensor.info().bytes() == 0) continue;
    found_.clear();
    regions.find(tensor.data(), extent_of(tensor), found_);
    if (is_output && !std::ranges::all_of(found_, &ImportedRegion::is_writable))
      return invalid("output ", index, " lies in read-only shared memory");
    add_tensor(tensor, is_output, places_[is_output ? first_output + index : index]);
  }
  found_.clear();
  if (visits_.size() < uses_.size()) visits_ = decltype(visits_)(uses_.size());
  // A run lends nothing until it has entered all its regions, so two that wait cannot be waiting for each other.
  for (size_t i = 0; i < uses_.size(); ++i)
    visits_[i].emplace(*uses_[i].region, uses_[i].offset, uses_[i].is_written, finish_queued_);
  for (const Use& use : uses_) TANDEM_TRY(use.region->synchronize());
  return {};
}

Status ImportedIo::synchronize_outputs() {
  for (const Use& use : uses_) {
    if (use.is_written) TANDEM_TRY(without_exceptions([&use] { return use.region->synchronize(); }));
  }
  return {};
}

void ImportedIo::end_run() {
  for (auto& visit : visits_) visit.reset();
  uses_.clear();
}

void ImportedIo::note_host_use(size_t port) {
  if (port >= places_.size()) return;
  if (const std::optional<size_t> use = places_[port].use) uses_[*use].host_uses_it = true;
}

std::optional<Binding> ImportedIo::lend(size_t port, Backend& device) {
  const Place place = port < places_.size() ? places_[port] : Place();
  if (!place.use) return std::nullopt;
  const Use& use = uses_[*place.use];
  if (use.is_written && use.host_uses_it) return std::nullopt;
  // While a pipeline's frame is in flight, the app fills and reads other frames, perhaps in the rest of the region.
  if (finish_queued_ && use.bytes <= use.region->memory().bytes / 2) return std::nullopt;
  const Result<std::unique_ptr<Buffer>>& imported = use.region->imported_by(device);
  std::optional<ImportedRegion::Visit>& visit = visits_[*place.use];
  if (!imported.ok() || !visit || !visit->lend()) return std::nullopt;
  return (*imported)->at(place.offset);
}

PortRedirection::PortRedirection(const Plan& plan, std::span<const Binding> bindings) {
  if (!plan.uses_device()) return;
  ports_.resize(sources_of(*plan.network).size() + sinks_of(*plan.network).size());
  for (size_t i = 0; i < plan.locations.size(); ++i) {
    if (plan.locations[i].port == kAbsent) continue;
    Port& port = ports_[plan.locations[i].port];
    port.places.push_back({i, bindings[i]});
    port.start = std::min(port.start, bindings[i].offset);
  }
  for (const Step& step : plan.steps) {
    const auto locations = std::span(plan.locations).subspan(step.first_location, step.inputs + step.outputs);
    const bool crosses = step.kind == Step::Kind::upload || step.kind == Step::Kind::download;
    if (crosses && locations[step.kind == Step::Kind::upload ? 1 : 0].port != kAbsent) continue;
    for (const Location& location : locations) {
      if (location.kind == Location::Kind::port) ports_[location.index].host_uses_it = true;
    }
  }
}

void PortRedirection::apply(const Plan& plan, ImportedIo* io, std::span<Binding> bindings) {
  const bool has_regions = io != nullptr && !io->is_empty();
  if (!std::exchange(may_be_redirected_, has_regions) && !has_regions) return;
  for (size_t index = 0; has_regions && index < ports_.size(); ++index) {
    if (ports_[index].host_uses_it) io->note_host_use(index);
  }
  for (size_t index = 0; index < ports_.size(); ++index) {
    Port& port = ports_[index];
    std::optional<Binding> imported;
    if (has_regions && !port.places.empty())
      imported = io->lend(index, *plan.spaces[plan.locations[port.places[0].location].index].backend);
    port.is_redirected = imported.has_value();
    for (const auto& [location, copy] : port.places) {
      bindings[location].memory = imported ? imported->memory : copy.memory;
      bindings[location].offset = imported ? imported->offset + copy.offset - port.start : copy.offset;
    }
  }
}

}  // namespace tandem
