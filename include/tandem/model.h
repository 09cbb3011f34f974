#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "tandem/backend_kind.h"
#include "tandem/context.h"
#include "tandem/graph.h"

namespace tandem {

struct ModelOptions {
  /// Operators that this backend has no kernel for run on the CPU.
  BackendKind backend = BackendKind::automatic;
};

/// An input or output of a model.
struct Port {
  std::string name;
  TensorInfo info;
};

/// A handle to a network with its kernels selected and its weights packed. It never changes, so any number of threads
/// and runners may share it.
class TANDEM_API Model {
 public:
  /// Maps a .tflite file, which must not be modified while the model lives.
  static Result<Model> load(const Context& context, const std::string& path, const ModelOptions& options = {});
  /// Reads a .tflite file from memory. The bytes are copied, unless `owner` is given to keep them alive and unchanged.
  static Result<Model> load(const Context& context, std::span<const std::byte> bytes, const ModelOptions& options = {},
                            std::shared_ptr<const void> owner = nullptr);
  static Result<Model> create(const Context& context, const Graph& graph, const ModelOptions& options = {});

  std::span<const Port> inputs() const;
  std::span<const Port> outputs() const;

 private:
  friend struct Handles;
  Model() = default;
  std::shared_ptr<const struct ModelState> state_;
};

/// The working memory in which one thread at a time runs a model, which it keeps alive. A run leaves its inputs intact,
/// and after the first allocates nothing.
class TANDEM_API Runner {
 public:
  static Result<Runner> create(const Model& model);

  Runner(Runner&& other) noexcept;
  Runner& operator=(Runner&& other) noexcept;
  ~Runner();

  /// The runner's own tensors, which are dense and never move: fill the inputs, run(), and read the outputs.
  Result<Tensor> input(size_t index) const;
  Result<Tensor> input(std::string_view name) const;
  Result<Tensor> output(size_t index) const;
  Result<Tensor> output(std::string_view name) const;
  Status run();

  /// Runs on the caller's tensors, in the model's order. Dense ones are used where they lie, and strided ones pass
  /// through the runner's own. No output may overlap another tensor.
  Status run(List<Tensor> inputs, List<Tensor> outputs);

  /// Returns a recurrent model's state to zeros. The state is the runner's, and changes only when a run succeeds.
  void reset();

 private:
  friend struct Handles;
  Runner();
  std::unique_ptr<struct RunnerState> state_;
};

}  // namespace tandem
