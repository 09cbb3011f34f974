#include "graph/model.h"

#include "core/errors.h"
#include "graph/file_bytes.h"
#include "graph/passes.h"
#include "graph/tflite/importer.h"
#include "runtime/boundary.h"

namespace tandem {
namespace {

/// Every node on one backend, and what that declines on the CPU or, failing that, the reference.
Result<Placement> place_all(ContextState& context, const Network& network, BackendKind kind) {
  TANDEM_ASSIGN(Backend* const chosen, context.backend(kind));
  Placement placement{.backends = std::vector(network.nodes.size(), chosen)};
  for (const BackendKind fallback : {BackendKind::cpu, BackendKind::reference}) {
    TANDEM_ASSIGN(Backend* const backend, context.backend(fallback));
    if (backend != chosen) placement.fallbacks.push_back(backend);
  }
  return placement;
}

std::vector<Port> ports_of(const Network& network, std::span<const TensorIndex> tensors) {
  std::vector<Port> ports;
  ports.reserve(tensors.size());
  for (const TensorIndex tensor : tensors)
    ports.push_back({network.tensors[tensor].name, network.tensors[tensor].info});
  return ports;
}

}  // namespace

Result<std::shared_ptr<const Network>> build_network(ContextState& context, const ModelSource& source,
                                                     const Resizing& resizing) {
  NetworkBuilder builder(&context, resizing);
  TANDEM_TRY(source(builder));
  auto network = std::make_shared<Network>(std::move(builder).finish());
  if (network->outputs.empty()) return invalid("the model has no outputs");
  for (const Pass pass : kPasses) TANDEM_TRY(pass(context, *network));
  return network;
}

Result<Model> make_model(const Context& context, ModelSource source, const ModelOptions& options,
                         const Resizing& resizing) {
  ContextState& backends = *Handles::state_of(context);
  TANDEM_ASSIGN(const auto network, build_network(backends, source, resizing));
  TANDEM_ASSIGN(const Placement placement, place_all(backends, *network, options.backend));
  TANDEM_ASSIGN(std::vector<Group> groups, form_groups(backends, *network, placement));
  TANDEM_ASSIGN(auto plan, make_plan(backends, network, std::move(groups)));
  return Handles::make<Model>(std::make_shared<ModelState>(ModelState{context, std::move(source), std::move(plan),
                                                                      ports_of(*network, network->inputs),
                                                                      ports_of(*network, network->outputs)}));
}

Result<Model> load_model(const Context& context, const std::string& path, const ModelOptions& options,
                         const Resizing& resizing) {
  TANDEM_ASSIGN(const FileBytes file, map_file(path));
  const auto source = [file, path](NetworkBuilder& builder) {
    const Status status = tflite::import_model(file, builder);
    return status.ok() ? status : within(status, path);
  };
  return make_model(context, source, options, resizing);
}

Result<Model> Model::load(const Context& context, const std::string& path, const ModelOptions& options) {
  return without_exceptions([&] { return load_model(context, path, options); });
}

Result<Model> Model::load(const Context& context, std::span<const std::byte> bytes, const ModelOptions& options,
                          std::shared_ptr<const void> owner) {
  return without_exceptions([&]() -> Result<Model> {
    TANDEM_ASSIGN(const FileBytes file, hold_bytes(bytes, std::move(owner), tflite::kFileAlignment));
    return make_model(
        context, [file](NetworkBuilder& builder) { return tflite::import_model(file, builder); }, options);
  });
}

Result<Model> Model::create(const Context& context, const Graph& graph, const ModelOptions& options) {
  return without_exceptions([&]() -> Result<Model> {
    TANDEM_TRY(graph.status());
    const auto& builder = Handles::state_of(graph);
    return make_model(context, source_of(builder ? builder->network() : Network()), options);
  });
}

std::span<const Port> Model::inputs() const { return state_->inputs; }
std::span<const Port> Model::outputs() const { return state_->outputs; }

}  // namespace tandem
