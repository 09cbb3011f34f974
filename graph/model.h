#pragma once

#include <memory>
#include <vector>

#include "graph/builder.h"
#include "graph/scheduler/scheduler.h"
#include "tandem/model.h"

namespace tandem {

struct ModelState {
  /// First, so that the backends outlive the kernels.
  Context context;
  ModelSource source;
  ModelOptions options;
  /// Shared with the models that are resized from this one.
  std::shared_ptr<KernelCache> kernels;
  std::shared_ptr<const Network> network;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  /// Is set by a benchmark before its first run. An index outside its axis then fails no run.
  mutable bool has_seeded_inputs = false;
  /// Last, because its thread uses the others.
  std::unique_ptr<Scheduler> scheduler;
};

/// Builds the source's network within the options' limits, and runs the passes over it.
Result<std::shared_ptr<const Network>> build_network(ContextState& context, const ModelSource& source,
                                                     const ModelOptions& options = {}, const Resizing& resizing = {});

Result<Model> make_model(const Context& context, ModelSource source, const ModelOptions& options,
                         const Resizing& resizing = {}, std::shared_ptr<KernelCache> kernels = nullptr);

/// make_model() on a .tflite file, naming the file in a failure.
Result<Model> load_model(const Context& context, const std::string& path, const ModelOptions& options,
                         const Resizing& resizing = {});

}  // namespace tandem
