#include "graph/model.h"

#include <algorithm>

#include "core/errors.h"
#include "graph/file_bytes.h"
#include "graph/passes.h"
#include "graph/tflite/importer.h"
#include "runtime/boundary.h"

namespace tandem {
namespace {

std::vector<Port> ports_of(const Network& network, std::span<const TensorIndex> tensors) {
  std::vector<Port> ports;
  ports.reserve(tensors.size());
  for (const TensorIndex tensor : tensors)
    ports.push_back({network.tensors[tensor].name, network.tensors[tensor].info});
  return ports;
}

/// `automatic` follows the CPU, which must be able to run any of its plans.
Result<std::shared_ptr<const Network>> in_half_precision(ContextState& context, BackendKind kind, Network network) {
  TANDEM_ASSIGN(const Backend* const backend,
                context.backend(kind == BackendKind::automatic ? BackendKind::cpu : kind));
  TANDEM_TRY(use_half_precision(context, *backend, network));
  return std::make_shared<const Network>(std::move(network));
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
                         const Resizing& resizing, std::shared_ptr<KernelCache> kernels) {
  ContextState& backends = *Handles::state_of(context);
  TANDEM_ASSIGN(auto network, build_network(backends, source, resizing));
  if (options.half_precision) {
    TANDEM_ASSIGN(network, in_half_precision(backends, options.backend, *network));
  }
  if (!kernels) kernels = std::make_shared<KernelCache>();
  auto model = std::make_shared<ModelState>(ModelState{context, std::move(source), options, std::move(kernels), network,
                                                       ports_of(*network, network->inputs),
                                                       ports_of(*network, network->outputs)});
  model->scheduler = std::make_unique<Scheduler>(backends, network, *model->kernels);
  TANDEM_TRY(model->scheduler->start(options));
  return Handles::make<Model>(std::move(model));
}

Result<Model> load_model(const Context& context, const std::string& path, const ModelOptions& options,
                         const Resizing& resizing) {
  TANDEM_ASSIGN(const FileBytes file, map_file(path));
  const auto source = [file, path, signature = options.signature](NetworkBuilder& builder) {
    const Status status = tflite::import_model(file, builder, signature);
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
        context,
        [file, signature = options.signature](NetworkBuilder& builder) {
          return tflite::import_model(file, builder, signature);
        },
        options);
  });
}

Result<Model> Model::create(const Context& context, const Graph& graph, const ModelOptions& options) {
  return without_exceptions([&]() -> Result<Model> {
    TANDEM_TRY(graph.status());
    if (!options.signature.empty()) return invalid("a Graph has no signature \"", options.signature, "\"");
    const auto& builder = Handles::state_of(graph);
    return make_model(context, source_of(builder ? builder->network() : Network()), options);
  });
}

Result<Model> Model::resized(List<Shape> inputs) const {
  return without_exceptions([&]() -> Result<Model> {
    if (inputs.size() > state_->inputs.size()) {
      return invalid("the model has ", state_->inputs.size(), " inputs, not ", inputs.size());
    }
    Resizing resizing;
    for (const Port& port : state_->inputs) resizing.inputs.push_back(port.info.shape);
    std::ranges::copy(inputs, resizing.inputs.begin());
    return make_model(state_->context, state_->source, state_->options, resizing, state_->kernels);
  });
}

void Model::settle() const { state_->scheduler->settle(); }
void Model::freeze() const { state_->scheduler->freeze(); }

Result<Schedule> Model::schedule() const {
  return without_exceptions([&]() -> Result<Schedule> { return state_->scheduler->snapshot().schedule; });
}

std::span<const Port> Model::inputs() const { return state_->inputs; }
std::span<const Port> Model::outputs() const { return state_->outputs; }

}  // namespace tandem
