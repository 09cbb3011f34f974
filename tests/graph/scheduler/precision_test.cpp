// Half precision under `automatic`, when only one of the processors has the arithmetic.

#include "graph/scheduler/output_check.h"
#include "runtime/os/files.h"
#include "runtime/reference/reference_backend.h"
#include "tandem/inspection.h"
#include "tests/support/folder.h"
#include "tests/support/scheduling.h"

namespace tandem::test {
namespace {

class Precision : public ::testing::Test {
 protected:
  /// Layers "a", "b" and "c". A view follows the first, and a softmax, which the device lacks, the second.
  static Graph layers() {
    Graph graph;
    const auto layer = [&graph](const char* name, TensorId input) {
      const TensorId output = graph.add(FullyConnected{}, {input, graph.constant(seeded(f32({8, 8})))});
      graph.set_name(output, name);
      return output;
    };
    const TensorId view = graph.add(Reshape{{2, 2, 8}}, {layer("a", graph.input("x", f32({4, 8})))});
    graph.output("c", layer("c", graph.add(Softmax{}, {layer("b", view)})));
    return graph;
  }

  Model load(const ModelOptions& options) {
    const Context context = float32_context(log_, cache_.path);
    favour_device(context, log_);
    return must(Model::create(context, layers(), options));
  }

  /// Each layer's backend and bits.
  static std::string layers_of(const Model& model) {
    const PlanReport plan = must(inspect_plan(model));
    std::string text;
    for (const NodeReport& node : plan.nodes) {
      if (node.op != "FULLY_CONNECTED") continue;
      text += concat(text.empty() ? "" : " ", name_of(node.backend.value_or(BackendKind::automatic)),
                     8 * size_of(plan.tensors[node.outputs[0]].info.type));
    }
    return text;
  }

  Floats result_of(const Model& model) const { return run_once(model, input_); }

  void expect_rounded_to_half(const Model& model) const {
    const Floats result = result_of(model);
    EXPECT_NE(result, exact_);
    for (size_t i = 0; i < result.size(); ++i) EXPECT_NEAR(result[i], exact_[i], 0.01) << i;
  }

  TemporaryFolder cache_;
  DeviceLog log_{.has_half_arithmetic = true};
  const Floats input_ = values_of(seeded(f32({4, 8})));
  const Floats exact_ = result_of(load({BackendKind::cpu}));
};

TEST(WholeRuns, HaveTheToleranceOfTheirLeastPrecision) {
  const Tensor expected = must(Tensor::allocate(f32({1}))), actual = must(Tensor::allocate(f32({1})));
  *expected.data<float>() = 1;
  *actual.data<float>() = 1.05F;
  Network network;
  network.tensors.push_back({.info = f32({1})});
  network.nodes.push_back({.op = Cast{}, .outputs = {0}});
  EXPECT_NE(sink_difference(network, expected, actual), "");
  network.tensors[0].info.type = DataType::f16;
  EXPECT_EQ(sink_difference(network, expected, actual), "");
  *actual.data<float>() = 1.5F;
  EXPECT_NE(sink_difference(network, expected, actual), "");
}

TEST_F(Precision, TheGpuTakesFloat16AndTheCpuKeepsFloat32) {
  const Model model = load({.half_precision = true});
  EXPECT_EQ(layers_of(model), "cpu32 cpu32 cpu32");
  EXPECT_EQ(result_of(model), exact_);

  model.settle();
  must(must(model.schedule()).gpu_fault);
  EXPECT_EQ(layers_of(model), "gpu16 gpu16 gpu16");
  expect_rounded_to_half(model);
  for (const NodeReport& node : must(inspect_plan(model)).nodes) {
    if (node.op == "CAST") {
      EXPECT_EQ(node.reason, "the GPU computes in float16");
    } else if (node.op == "SOFTMAX") {
      EXPECT_EQ(node.reason, "the GPU has no kernel");
    }
  }

  log_.launches_until_failure = 1;
  EXPECT_EQ(result_of(model), exact_);
  EXPECT_EQ(layers_of(model), "cpu32 cpu32 cpu32");
}

TEST_F(Precision, FollowsPinsOnEveryBackend) {
  for (const BackendKind backend : {BackendKind::automatic, BackendKind::cpu, BackendKind::gpu}) {
    for (int sides = 1; sides < 7; ++sides) {
      ModelOptions options{.backend = backend, .wait_until_settled = true, .half_precision = true};
      std::string expected;
      for (const char* name : {"a", "b", "c"}) {
        const bool on_gpu = (sides >> options.pins.size() & 1) != 0;
        options.pins.push_back({name, on_gpu ? BackendKind::gpu : BackendKind::cpu});
        expected += concat(expected.empty() ? "" : " ", on_gpu ? "gpu16" : "cpu32");
      }
      const Model model = load(options);
      EXPECT_EQ(layers_of(model), expected) << name_of(backend);
      expect_rounded_to_half(model);
    }
  }
}

TEST_F(Precision, APlanInFloat16SharesTheModelsConstantsAndTheCpusKernels) {
  const Model model = load({.pins = {{"a", BackendKind::gpu}}, .frozen = true, .half_precision = true});
  const ModelState& state = *Handles::state_of(model);
  const std::shared_ptr<const Plan> mixed = state.scheduler->snapshot().plan;
  for (const NetworkTensor& tensor : mixed->network->tensors) {
    const auto has_its_values = [&](const NetworkTensor& own) { return own.stored.values == tensor.stored.values; };
    EXPECT_TRUE(std::ranges::any_of(state.network->tensors, has_its_values));
  }
  state.scheduler->report_fault(invalid("to get the CPU's plan"));
  EXPECT_EQ(mixed->groups.back().kernel, state.scheduler->snapshot().plan->groups.back().kernel);
}

TEST_F(Precision, IsPartOfWhatTheCacheKeeps) {
  EXPECT_EQ(layers_of(load({.wait_until_settled = true})), "gpu32 gpu32 gpu32");
  const auto launches_to_settle = [this] {
    log_.launches = 0;
    EXPECT_EQ(layers_of(load({.wait_until_settled = true, .half_precision = true})), "gpu16 gpu16 gpu16");
    return log_.launches.load();
  };
  EXPECT_GT(launches_to_settle(), 7);
  EXPECT_EQ(launches_to_settle(), 7) << "one run of three layers and four casts";
  EXPECT_EQ(list_folder(cache_.path, "gpu-plan-").size(), 2U);
}

TEST_F(Precision, AKernelThatMiscomputesInFloat16IsLeftOut) {
  log_.corrupt_downloads = 1'000'000;
  const Model model = load({.wait_until_settled = true, .half_precision = true});
  EXPECT_TRUE(fails_with(must(model.schedule()).gpu_fault, "the GPU kernel queued does not match the CPU"));
  EXPECT_EQ(result_of(model), exact_);
}

TEST_F(Precision, AGpuWithoutHalfArithmeticFollowsTheCpu) {
  log_.has_half_arithmetic = false;
  const ModelOptions options{.wait_until_settled = true, .half_precision = true};
  EXPECT_EQ(layers_of(load(options)), "gpu32 gpu32 gpu32");

  // The reference stands in for a CPU with float16.
  const auto context = Handles::make<Context>(
      std::make_shared<ContextState>(ContextOptions{}, opener_of(log_), must(make_reference_backend())));
  const Model model = must(
      Model::create(context, layers(), {.pins = {{"a", BackendKind::gpu}}, .frozen = true, .half_precision = true}));
  EXPECT_EQ(layers_of(model), "gpu16 reference16 reference16");
  EXPECT_EQ(Handles::state_of(model)->scheduler->snapshot().plan->network, Handles::state_of(model)->network);
}

}  // namespace
}  // namespace tandem::test
