#pragma once

#include <list>
#include <memory>
#include <vector>

#include "api/model_family.h"
#include "graph/ir/builder.h"
#include "graph/scheduler/scheduler.h"
#include "tandem/model.h"

namespace tandem {

struct ModelState {
  ModelState(Context its_context, ModelSource its_source, ModelOptions its_options,
             std::shared_ptr<ModelFamily> its_family, std::shared_ptr<const Network> its_network);
  ModelState(const ModelState&) = delete;
  ModelState& operator=(const ModelState&) = delete;
  ~ModelState();

  /// First, so that the backends outlive the kernels.
  Context context;
  ModelSource source;
  ModelOptions options;
  std::shared_ptr<ModelFamily> family;
  std::shared_ptr<const Network> network;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  /// Is set by a benchmark before its first run. An index outside its axis then fails no run.
  mutable bool has_seeded_inputs = false;
  /// Shared with its thread, which may outlive the model.
  std::shared_ptr<Scheduler> scheduler;
  /// The scheduler's thread, if it has one. A list can be handed to the family without allocating.
  std::list<BackgroundThread> threads;
};

/// Builds the source's network within the options' limits, and runs the passes over it.
Result<std::shared_ptr<const Network>> build_network(ContextState& context, const ModelSource& source,
                                                     const ModelOptions& options = {}, const Resizing& resizing = {});

Result<Model> make_model(const Context& context, ModelSource source, const ModelOptions& options,
                         const Resizing& resizing = {}, std::shared_ptr<ModelFamily> family = nullptr);

/// make_model() on a .tflite file, naming the file in a failure.
Result<Model> load_model(const Context& context, const std::string& path, const ModelOptions& options,
                         const Resizing& resizing = {});

}  // namespace tandem
