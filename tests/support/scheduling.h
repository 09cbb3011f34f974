#pragma once

// What the scheduler's tests share.

#include <cstdlib>
#include <utility>

#include "api/handles.h"
#include "api/model.h"
#include "runtime/cpu/cpu_backend.h"
#include "tests/support/helpers.h"
#include "tests/support/queued_device.h"

namespace tandem::test {

using Answer = std::vector<uint8_t>;

inline Context context_with(ContextState::GpuOpener opener, const std::string& cache_dir, int threads = 2,
                            LogCallback log = {}) {
  const ContextOptions options{.threads = threads, .cache_dir = cache_dir, .log = std::move(log)};
  return Handles::make<Context>(std::make_shared<ContextState>(options, std::move(opener)));
}

inline ContextState::GpuOpener opener_of(DeviceLog& log) {
  return [&log] { return Gpu{make_queued_device(log), "queued"}; };
}

/// With this as their clock, all timings take 3 ms, so tuning repeats little and takes the same course each time.
inline Clock::time_point even_ticks() {
  thread_local Clock::time_point now;
  return now += std::chrono::milliseconds(3);
}

/// A context on the queued device that keeps nothing, and tunes by even_ticks().
inline Context repeatable_context(DeviceLog& log, int threads = 1) {
  unsetenv("TANDEM_CACHE_DIR");
  Context context = context_with(opener_of(log), "", threads);
  Handles::state_of(context)->measurement_gate().now = even_ticks;
  return context;
}

/// A context on the queued device whose CPU has no float16 layers, wherever the tests run.
inline Context float32_context(DeviceLog& log, const std::string& cache_dir = "", LogCallback callback = {}) {
  unsetenv("TANDEM_CACHE_DIR");
  const ContextOptions options{.threads = 1, .cache_dir = cache_dir, .log = std::move(callback)};
  return Handles::make<Context>(std::make_shared<ContextState>(
      options, opener_of(log), must(make_cpu_backend({.threads = 1, .allowed = Feature::neon}))));
}

/// Makes trials choose the device: work that launches anything seems to take 2 ms, and any other 3 ms.
inline void favour_device(const Context& context, DeviceLog& log) {
  static thread_local bool has_launched = false;
  log.on_launch = [] { has_launched = true; };
  Handles::state_of(context)->measurement_gate().now = [] {
    thread_local Clock::time_point now;
    return now += std::chrono::milliseconds(std::exchange(has_launched, false) ? 2 : 3);
  };
}

/// Requests a trial without waiting for it.
inline void start_trial(const Model& model) {
  Handles::state_of(model)->scheduler->settle(std::chrono::milliseconds(0));
}

inline Tensor seeded(const TensorInfo& info) {
  const TensorIndex only = 0;
  return must(seeded_tensors({.tensors = {{.info = info}}}, {&only, 1}))[0];
}

/// Convolutions "a" and "b", their "sum" and a "product", on images [batch,9,5,4].
inline Graph residual_graph(int32_t batch = 1) {
  const TensorInfo image{DataType::i8, {batch, 9, 5, 4}, Quantization(0.05F, 3)};
  Graph graph;
  const TensorId filter = graph.constant(seeded({DataType::i8, {4, 3, 3, 4}, Quantization(0.002F, 0)}));
  const Conv2D convolution{.padding = {.same = true}};
  const TensorId a = graph.add(convolution, {graph.input("x", image), filter}, {image});
  const TensorId b = graph.add(convolution, {a, filter}, {image});
  const TensorId sum = graph.add(Binary{}, {a, b}, {image});
  graph.set_name(a, "a");
  graph.set_name(b, "b");
  graph.set_name(sum, "sum");
  graph.output("product", graph.add(Binary{BinaryKind::multiply}, {sum, sum}, {image}));
  return graph;
}

/// The output for a seeded input.
inline Answer answer_of(Runner& runner) {
  const Tensor output = must(Tensor::allocate(must(runner.output(0)).info()));
  must(runner.run({seeded(must(runner.input(0)).info())}, {output}));
  return values_of<uint8_t>(output);
}

inline Answer answer_of(const Model& model) {
  Runner runner = must(Runner::create(model));
  return answer_of(runner);
}

/// A model that adds its input to its state, and gives the sum. Zero is stored as -7.
inline Status running_sum(NetworkBuilder& builder) {
  const TensorInfo info{DataType::i8, {1}, Quantization(1, -7)};
  const std::array terms{must(builder.add_input("x", info)), must(builder.add_state("sum", info))};
  const TensorIndex sum = must(builder.add_node(0, Binary{}, terms, {&info, 1}));
  must(builder.update_state(terms[1], sum));
  return builder.add_output(sum);
}

inline Answer cpu_answer_of(const Graph& graph) {
  return answer_of(must(Model::create(new_context(), graph, {BackendKind::cpu})));
}

}  // namespace tandem::test
