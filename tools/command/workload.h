#pragma once

// What benchmarks share: a stopwatch, seeded inputs, and a stream of frames.

#include <chrono>
#include <vector>

#include "tandem/model.h"

namespace tandem::command {

/// Starts when it is made.
class Stopwatch {
 public:
  double milliseconds() const {
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Fills the runner's inputs with the same random values each time. They may not be valid indices, so load the model
/// with ModelOptions::unchecked_indices.
Status seed_inputs(const Model& model, const Runner& runner);

/// A pipeline that is kept full, with a runner's inputs as every frame.
class FrameStream {
 public:
  /// Returns once the model is settled and each of the pipeline's workers has had time to start.
  static Result<FrameStream> create(const Model& model, const Runner& runner);

  /// Streams this many frames, and returns the frames per second.
  Result<double> rate(int frames);

 private:
  explicit FrameStream(Pipeline pipeline) : pipeline_(std::move(pipeline)) {}

  Pipeline pipeline_;
  std::vector<Tensor> inputs_;
  /// One set for each frame in flight.
  std::vector<std::vector<Tensor>> outputs_;
};

}  // namespace tandem::command
