#pragma once

// What a model is timed on.

#include <vector>

#include "tandem/model.h"

namespace tandem::command {

/// Fills the runner's inputs with the same random values each time. They may not be valid indices, so from then on an
/// index outside its axis fails none of the model's runs.
void seed_inputs(const Model& model, const Runner& runner);

/// A pipeline that is kept full of a runner's inputs.
class FrameStream {
 public:
  /// Returns once the model is settled and each of the pipeline's lanes has had time to start.
  static Result<FrameStream> create(const Model& model, const Runner& runner);

  /// Streams so many frames, and returns how many that made a second.
  Result<double> rate(int frames);

 private:
  explicit FrameStream(Pipeline pipeline) : pipeline_(std::move(pipeline)) {}

  Pipeline pipeline_;
  std::vector<Tensor> inputs_;
  /// One set for each frame in flight.
  std::vector<std::vector<Tensor>> outputs_;
};

}  // namespace tandem::command
