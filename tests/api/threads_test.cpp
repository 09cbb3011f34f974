// The threading contract. The `tsan` preset runs these under ThreadSanitizer.

#include <future>
#include <thread>

#include "api/handles.h"
#include "runtime/opencl/opencl_backend.h"
#include "tests/support/folder.h"
#include "tests/support/scheduling.h"

namespace tandem::test {
namespace {

/// Calls work(0), work(1) and so on, each on a thread of its own.
void at_once(int threads, const std::function<void(int)>& work) {
  std::vector<std::future<void>> results(threads);
  for (int i = 0; i < threads; ++i) results[i] = std::async(std::launch::async, work, i);
  for (std::future<void>& result : results) result.get();
}

class Threads : public ::testing::Test {
 protected:
  void expect_answers(const Model& model, int runs) const {
    Runner runner = must(Runner::create(model));
    for (int run = 0; run < runs; ++run) ASSERT_EQ(answer_of(runner), expected_);
  }

  DeviceLog log_{.unified = true};
  const Context context_ = repeatable_context(log_);
  const Graph graph_ = residual_graph();
  const Answer expected_ = cpu_answer_of(graph_);
};

TEST_F(Threads, RunnersShareThePool) {
  // Large enough that each layer is shared out.
  const Graph graph = residual_graph(256);
  const Model model = must(Model::create(must(Context::create({.threads = 3})), graph, {BackendKind::cpu}));
  const Answer expected = cpu_answer_of(graph);
  at_once(3, [&](int) {
    Runner runner = must(Runner::create(model));
    for (int run = 0; run < 3; ++run) ASSERT_EQ(answer_of(runner), expected);
  });
}

TEST_F(Threads, RunnersShareAModelWhileItsPlanChanges) {
  const Model model = must(Model::create(context_, graph_, {.pins = {{"b", BackendKind::gpu}}}));
  start_trial(model);
  at_once(4, [&](int thread) {
    while (!must(model.schedule()).settled) expect_answers(model, 2);
    if (thread == 0) {
      expect_answers(must(model.resized({{1, 9, 5, 4}})), 2);
      log_.launches_until_failure = 9;
    }
    if (thread == 1) model.freeze();
    expect_answers(model, 20);
  });
  EXPECT_TRUE(fails_with(must(model.schedule()).gpu_fault, "the launch failed"));
}

TEST_F(Threads, ModelsAndOperatorsShareAContextAndItsFolder) {
  const TemporaryFolder folder;
  const Context context = context_with(opener_of(log_), folder.path);
  Handles::state_of(context)->measurement_gate().now = even_ticks;
  at_once(5, [&](int thread) {
    const BackendKind backend = std::array{BackendKind::automatic, BackendKind::gpu, BackendKind::cpu}[thread % 3];
    for (int load = 0; load < 3; ++load) {
      const Model model = must(Model::create(context, graph_, {.backend = backend, .wait_until_settled = load == 1}));
      start_trial(model);
      expect_answers(model, 3);
      const Tensor values = floats({2}, {-1, 2});
      must(must(Operator::create(context, backend, Unary{UnaryKind::abs}, {values.info()})).run({values}, {values}));
      EXPECT_EQ(values_of(values), (Floats{1, 2}));
    }
  });
}

TEST_F(Threads, LoadingRunningAndDestroyingGoOnDuringABuild) {
  std::promise<void> building;
  std::promise<void> may_end;
  log_.on_pack = [&, ended = may_end.get_future().share()] {
    if (log_.packs == 1) building.set_value();
    ended.wait();
  };
  std::optional<Model> model = must(Model::create(context_, graph_));
  start_trial(*model);
  building.get_future().wait();
  expect_answers(*model, 3);
  expect_answers(must(Model::create(context_, graph_, {.frozen = true})), 3);
  model->freeze();
  at_once(2, [&](int thread) { thread == 0 ? model.reset() : may_end.set_value(); });
  EXPECT_EQ(log_.packs, 1) << "no other build may start";
}

TEST_F(Threads, AModelThatWasResizedIsDestroyedWithoutWaitingForItsBuild) {
  std::promise<void> building;
  std::promise<void> may_end;
  log_.on_pack = [&] { building.set_value(), may_end.get_future().wait(); };
  Model model = must(Model::create(context_, graph_));
  start_trial(model);
  building.get_future().wait();
  for (const int32_t batch : {2, 3, 1}) model = must(model.resized({{batch, 9, 5, 4}}));
  expect_answers(model, 1);
  may_end.set_value();
}

TEST_F(Threads, AStreamHasSeveralSendersAndMayBeDestroyedWithFramesInFlight) {
  constexpr size_t kFrames = 24;
  const Model model = must(Model::create(context_, graph_));
  const Tensor input = seeded(model.inputs()[0].info);
  std::vector<Tensor> outputs(kFrames);
  for (Tensor& output : outputs) output = must(Tensor::allocate(model.outputs()[0].info));
  Pipeline pipeline = must(Pipeline::create(model, kFrames));
  for (int round = 0; round < 3; ++round, model.settle()) {
    at_once(3, [&](size_t thread) {
      for (size_t frame = thread; thread < 2 && frame < kFrames; frame += 2)
        must(pipeline.submit({input}, {outputs[frame]}));
      for (size_t received = 0; thread == 2 && received < kFrames; ++received) {
        while (pipeline.in_flight() == 0) std::this_thread::yield();
        must(pipeline.receive());
      }
    });
    for (const Tensor& output : outputs) ASSERT_EQ(values_of<uint8_t>(output), expected_);
  }
  for (const Tensor& output : outputs) must(pipeline.submit({input}, {output}));
  pipeline = must(Pipeline::create(model));
  EXPECT_EQ(log_.pending, 0);
}

TEST_F(Threads, ACancelledRunIsNoFaultAndLeavesTheRunnerUsable) {
  const Model model = must(Model::create(context_, graph_, {.pins = {{"b", BackendKind::gpu}}, .frozen = true}));
  Runner runner = must(Runner::create(model));
  runner.cancel();
  EXPECT_EQ(answer_of(runner), expected_) << "there was no run to cancel";
  log_.on_launch = [&] { at_once(1, [&](int) { runner.cancel(); }); };
  EXPECT_EQ(runner.run().code(), StatusCode::cancelled);
  EXPECT_EQ(log_.pending, 0);
  log_.on_launch = [] {};
  EXPECT_EQ(answer_of(runner), expected_);
  EXPECT_TRUE(must(model.schedule()).uses_gpu);
}

TEST_F(Threads, ARunOnTheCpuCanBeCancelledAtAnyMoment) {
  Runner runner = must(Runner::create(must(Model::create(context_, graph_, {BackendKind::cpu}))));
  std::ranges::copy(values_of<uint8_t>(seeded(must(runner.input(0)).info())), must(runner.input(0)).data<uint8_t>());
  std::atomic<int> cancelled = 0;
  at_once(2, [&](int thread) {
    while (cancelled < 3) {
      if (thread == 0) {
        runner.cancel();
      } else if (const Status status = runner.run(); !status.ok()) {
        EXPECT_EQ(status.code(), StatusCode::cancelled);
        ++cancelled;
      }
    }
  });
  EXPECT_EQ(answer_of(runner), expected_);
}

TEST_F(Threads, ShareTheDriverItsProgramsAndTheirBuilds) {
  const Status found = list_opencl_devices({}).status();
  if (!found.ok() && std::getenv("TANDEM_TEST_REQUIRE_GPU") == nullptr) GTEST_SKIP() << found.message();
  const Context context = new_context();
  at_once(4, [&](int thread) {
    const BackendKind backend = thread % 2 == 0 ? BackendKind::gpu : BackendKind::automatic;
    for (int load = 0; load < 2; ++load) {
      const Model model = must(Model::create(context, graph_, {backend}));
      start_trial(model);
      expect_answers(model, 3);
    }
  });
  const Model model = must(Model::create(context, graph_, {BackendKind::gpu}));
  at_once(3, [&](int) { expect_answers(model, 10); });
}

}  // namespace
}  // namespace tandem::test
