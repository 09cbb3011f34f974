// tandem/inspection.h. The GPU is a simulated one, except where the test needs a real driver's tuning.

#include "tandem/inspection.h"

#include <cmath>
#include <fstream>
#include <sstream>
#include <thread>

#include "api/inspection/clusters.h"
#include "tests/support/folder.h"
#include "tests/support/scheduling.h"
#include "tests/support/tflite_file.h"

namespace tandem::test {
namespace {

using enum BackendKind;
using Texts = std::vector<std::string>;

const std::string kDigits = TANDEM_DIGITS_DIR "/digits_i8.tflite";

std::span<const std::byte> span_of(const tflite::test::Bytes& bytes) { return std::as_bytes(std::span(bytes)); }

TEST(InspectDevices, GroupsCoresByKindAndSpeed) {
  const struct {
    const char* cpuinfo;
    const char* khz;
    const char* capacity;
  } cores[] = {
      {"model name\t: ARMv8 Processor\nCPU implementer\t: 0x41\nCPU part\t: 0xd05", "1800000", "414"},
      {"CPU implementer\t: 0x41\nCPU part\t: 0xd0b", "2304000", "1024"},
      {"CPU implementer\t: 0x41\nCPU part\t: 0xd05", "1800000", "414"},
      {"CPU implementer\t: 0x41\nCPU part\t: 0xd0b", "2256000", "1002"},
      {"CPU implementer\t: 0x51\nCPU part\t: 0xd05", "", ""},
      {"model name\t: Xeon: 2 GHz\npower management:", "<unknown>", ""},
  };
  const TemporaryFolder root;
  std::filesystem::create_directories(root.path + "/proc");
  for (size_t i = 0; i < std::size(cores); ++i) {
    const std::string folder = root.path + "/sys/devices/system/cpu/cpu" + std::to_string(i);
    std::filesystem::create_directories(folder + "/cpufreq");
    std::ofstream(folder + "/cpufreq/cpuinfo_max_freq") << cores[i].khz;
    std::ofstream(folder + "/cpu_capacity") << cores[i].capacity;
    std::ofstream(root.path + "/proc/cpuinfo", std::ios::app) << "processor\t: " << i << "\n"
                                                              << cores[i].cpuinfo << "\n\n";
  }
  const std::vector<ClusterReport> expected{
      {"Cortex-A55", 1800, 414, {0, 2}},          {"Cortex-A76", 2304, 1024, {1}}, {"Cortex-A76", 2256, 1002, {3}},
      {"implementer 0x51 part 0xd05", 0, 0, {4}}, {"Xeon: 2 GHz", 0, 0, {5}},      {"", 0, 0, {6}},
  };
  EXPECT_EQ(clusters_of(std::array{0, 1, 2, 3, 4, 5, 6}, root.path), expected);
  EXPECT_EQ(clusters_of(std::array{1}, root.path), std::vector{expected[1]});
}

TEST(InspectDevices, ListsGpusOrSaysWhyThereAreNone) {
  const DeviceReport devices = must(inspect_devices());
  EXPECT_GE(devices.default_threads, 1);
  EXPECT_FALSE(devices.clusters.at(0).cores.empty());
  EXPECT_NE(devices.gpus.empty(), devices.gpu_status.ok());
  for (const GpuReport& device : devices.gpus) EXPECT_GT(device.memory_bytes, 0U) << device.name;
}

TEST(InspectFile, DescribesAModelThatCannotBeLoaded) {
  using namespace tflite;
  const tflite::test::Bytes bytes = tflite::test::write(
      {.tensors = {{.name = "x", .shape = {1, 1, 3}, .signature = {1, -1, 3}},
                   {"text", {1}, TensorType::STRING},
                   {"y", {2}, TensorType::INT8, {}, {0.5F}, {3}}},
       .operators = {{.code = BuiltinOperator::CUSTOM, .inputs = {0}, .outputs = {1, 2}, .custom_code = "Own"}},
       .inputs = {0},
       .outputs = {1},
       .other_outputs = {2}});
  EXPECT_TRUE(fails_with(Model::load(new_context(), span_of(bytes)).status(), "not supported"));
  const FileReport whole = must(inspect_file(span_of(bytes)));
  EXPECT_EQ(whole.signatures, Texts{"other"});
  EXPECT_EQ(whole.inputs.at(0).name, "x");
  EXPECT_EQ(whole.inputs[0].info, f32({1, 1, 3}));
  EXPECT_EQ(whole.inputs[0].open_axes, 0b010U);
  EXPECT_EQ(whole.outputs.at(0).info.type, DataType::none);
  const FileReport other = must(inspect_file(span_of(bytes), "other"));
  EXPECT_EQ(other.inputs.at(0).name, "renamed");
  EXPECT_EQ(other.outputs.at(0).info, (TensorInfo{DataType::i8, {2}, Quantization(0.5F, 3)}));

  EXPECT_TRUE(fails_with(inspect_file(span_of(bytes), "absent").status(), "it has \"other\""));
  EXPECT_TRUE(fails_with(inspect_file(span_of(bytes).first(40)).status(), "truncated"));
  EXPECT_TRUE(fails_with(inspect_file(kDigits + ".absent").status(), ".absent: No such file"));
  EXPECT_TRUE(fails_with(inspect_file(span_of(tflite::test::write({.inputs = {-1}}))).status(), "no tensor -1"));
}

TEST(InspectFile, RefusesAReportFarLargerThanItsFile) {
  const std::string name(4000, 'n');
  const auto bytes =
      tflite::test::write({.tensors = {{name.c_str(), {1}}}, .inputs = tflite::test::Integers(10000, 0)});
  EXPECT_TRUE(fails_with(inspect_file(span_of(bytes)).status(), "than its size allows"));
}

TEST(InspectPlan, GivesEachNodesPlaceAndWork) {
  DeviceLog log;
  const Model model = must(Model::create(repeatable_context(log), residual_graph(), {gpu, {{"a", cpu}}}));
  const PlanReport plan = must(inspect_plan(model));
  ASSERT_EQ(plan.nodes.size(), 4U);
  const NodeReport &a = plan.nodes[0], &b = plan.nodes[1], &sum = plan.nodes[2];
  EXPECT_EQ(std::tuple(a.op, a.backend, a.reason, a.fused_into), std::tuple("CONV_2D", cpu, "pinned", -1));
  EXPECT_EQ(std::tuple(b.number, b.backend, b.reason), std::tuple(1, gpu, "asked for"));
  EXPECT_EQ(std::tuple(sum.fused_into, sum.kernel, sum.multiply_adds), std::tuple(1, b.kernel, 0));
  EXPECT_EQ(a.multiply_adds, 9 * 5 * 4 * (3 * 3 * 4));
  EXPECT_EQ(plan.tensors[a.outputs[0]].name, "a");
  EXPECT_EQ(a.inputs[0], plan.inputs.at(0));
  EXPECT_TRUE(plan.tensors[a.inputs[1]].is_constant);
  EXPECT_EQ(plan.io_bytes, 2 * 9 * 5 * 4);
  EXPECT_GE(plan.arena_bytes, 9 * 5 * 4);
  EXPECT_GE(plan.weight_bytes, 2 * 4 * 3 * 3 * 4);
  EXPECT_FALSE(a.cpu_ms || plan.plan_ms);
}

TEST(InspectPlan, HasCostsOnceSettledAndNotesWithoutAGpu) {
  DeviceLog log;
  const Model model = must(Model::create(repeatable_context(log), residual_graph()));
  EXPECT_EQ(must(inspect_plan(model)).nodes[0].reason, "the GPU is not in use");
  must(settle_with_progress(model, {}));
  const PlanReport plan = must(inspect_plan(model));
  EXPECT_TRUE(plan.nodes[0].cpu_ms && plan.nodes[0].gpu_ms && plan.plan_ms && plan.cpu_ms);

  const auto no_gpu = [] { return Result<Gpu>(Status(StatusCode::unavailable, "no driver here")); };
  const Model alone = must(Model::create(context_with(no_gpu, ""), residual_graph(), {.wait_until_settled = true}));
  EXPECT_EQ(must(inspect_plan(alone)).notes, Texts{"no driver here"});
  EXPECT_EQ(verify_kernels(alone, gpu, cpu).status().code(), StatusCode::unavailable);
  EXPECT_TRUE(fails_with(tune_gpu(alone, 1).status(), "no driver here"));
}

TEST(SettleWithProgress, ReportsStagesAndCanBeCancelled) {
  std::atomic<bool> may_pack = false;
  DeviceLog log;
  log.on_pack = [&] {
    while (!may_pack) std::this_thread::yield();
  };
  const Model model = must(Model::create(repeatable_context(log), residual_graph()));
  std::string stage;
  const Status status = settle_with_progress(model, [&](const ProgressReport& progress) {
    stage = progress.stage;
    return false;
  });
  may_pack = true;
  EXPECT_EQ(status.code(), StatusCode::cancelled);
  EXPECT_NE(stage, "");
  must(settle_with_progress(model, [](const ProgressReport&) { return true; }));
  EXPECT_TRUE(must(inspect_plan(model)).plan_ms);
}

TEST(ProfileRuns, TimesEachKernelAndLeavesTheAnswer) {
  DeviceLog log;
  const Model model = must(Model::create(repeatable_context(log), residual_graph(), {gpu, {{"a", cpu}}}));
  Runner runner = must(Runner::create(model));
  const Tensor input = must(runner.input(0));
  std::ranges::copy(values_of<int8_t>(seeded(input.info())), input.data<int8_t>());
  const int launches = log.launches;
  const ProfileReport profile = must(profile_runs(runner, {.runs = 3}));
  EXPECT_EQ(log.launches - launches, 3 * 3) << "the device launches each of its three nodes in each run";
  EXPECT_EQ(values_of<uint8_t>(must(runner.output(0))), cpu_answer_of(residual_graph()));
  ASSERT_EQ(profile.node_ms.size(), 4U);
  EXPECT_EQ(profile.node_ms[2], 0) << "it is fused";

  Texts kernels;
  int64_t uploaded = 0;
  double end = 0;
  for (const RunEvent& event : profile.events) {
    if (event.node >= 0) kernels.push_back(profile.plan.nodes[event.node].op + (event.on_gpu ? " gpu" : " cpu"));
    if (event.name == "upload") uploaded += event.bytes;
    EXPECT_GE(event.start_ms + 1e-6, std::exchange(end, event.start_ms + event.duration_ms));
  }
  EXPECT_EQ(kernels, (Texts{"CONV_2D cpu", "CONV_2D gpu", "MUL gpu"}));
  EXPECT_EQ(uploaded, 9 * 5 * 4);
  EXPECT_TRUE(fails_with(profile_runs(runner, {.runs = 0}).status(), "at least 1 run"));
}

TEST(ProfileRuns, WaitsForOverlappingKernelsUnlessAskedNotTo) {
  Graph graph;
  const TensorId x = graph.input("x", f32({64}));
  graph.output("sum", graph.add(Binary{}, {x, x}));
  graph.output("product", graph.add(Binary{BinaryKind::multiply}, {x, x}));
  DeviceLog log;
  Runner runner = must(Runner::create(must(Model::create(repeatable_context(log), graph, {cpu, {{"0", gpu}}}))));
  const auto on_gpu = [&](bool keep_overlap) {
    Texts names;
    for (const RunEvent& event : must(profile_runs(runner, {.keep_overlap = keep_overlap})).events) {
      if (event.on_gpu) names.push_back(event.name);
    }
    return names;
  };
  EXPECT_EQ(on_gpu(false), Texts{"ADD"});
  EXPECT_EQ(on_gpu(true), Texts{"1 kernels, until awaited"});
}

TEST(Verify, NamesTheKernelAndTheOutputThatAreWrong) {
  DeviceLog log;
  const Model model = must(Model::create(repeatable_context(log), residual_graph(), {cpu}));
  const Tensor input = seeded(model.inputs()[0].info);
  const VerifyReport right = must(verify_kernels(model, gpu, reference, {input}));
  EXPECT_EQ(right.mismatch, "");
  EXPECT_EQ(right.matched, 3U);
  EXPECT_EQ(must(verify_outputs(model, gpu)).matched, 1U);

  log.miscomputes = true;
  EXPECT_TRUE(contains(must(verify_kernels(model, gpu, cpu)).mismatch, "node 3 (MUL \"product\"): the gpu kernel"));
  EXPECT_TRUE(contains(must(verify_outputs(model, gpu, {input})).mismatch, "output 0 \"product\" on the gpu backend"));
  EXPECT_EQ(must(verify_kernels(model, cpu, reference)).mismatch, "");

  EXPECT_TRUE(fails_with(verify_kernels(model, cpu, cpu).status(), "two different"));
  EXPECT_TRUE(fails_with(verify_outputs(model, automatic).status(), "not auto"));
  EXPECT_TRUE(fails_with(verify_kernels(model, cpu, reference, {floats({1}, {0})}).status(), "input 0 \"x\""));
}

TEST(Verify, UsesTheShapesOfAResizedModel) {
  const Model wider = must(must(Model::create(new_context(), residual_graph(), {cpu})).resized({{2, 7, 7, 4}}));
  EXPECT_EQ(must(verify_outputs(wider, reference, {seeded(wider.inputs()[0].info)})).matched, 1U);
}

TEST(TuneGpu, ReportsProgressAndSavesAFileThatAContextReads) {
  if (std::getenv("TANDEM_TEST_REQUIRE_GPU") == nullptr) GTEST_SKIP() << "needs an OpenCL driver";
  const TemporaryFolder folder;
  const Context context = must(Context::create({.cache_dir = folder.path}));
  Graph graph;
  graph.output("y", graph.add(FullyConnected{}, {graph.input("x", f32({1, 8})), graph.constant(seeded(f32({8, 8})))}));
  const Model model = must(Model::create(context, graph, {cpu}));
  EXPECT_EQ(tune_gpu(model, 600, [](const ProgressReport&) { return false; }).status().code(), StatusCode::cancelled);
  EXPECT_TRUE(fails_with(tune_gpu(model, NAN).status(), "cannot take"));

  // With no time, nothing is compiled. The backend's own tests cover the search.
  size_t steps = 0;
  const TuningReport report = must(tune_gpu(model, 0, [&](const ProgressReport& progress) {
    steps = progress.steps;
    return true;
  }));
  EXPECT_EQ(std::tuple(steps, report.layers, report.tuned, report.rejected), std::tuple(1U, 1U, 0U, 0U));
  must(save_tuning(context, folder.path + "/shipped.txt"));
  std::ostringstream text;
  text << std::ifstream(folder.path + "/shipped.txt").rdbuf();
  EXPECT_TRUE(text.str().starts_with("tandem-tuning 1"));
  must(Context::create({.tuning = text.str()}));
}

TEST(BatchOption, ResizesTheModelAndMustBeKept) {
  const Model model = must(Model::load(new_context(), kDigits, {.backend = cpu, .batch = 3}));
  EXPECT_EQ(model.outputs()[0].info.shape, (Shape{3, 10}));
  EXPECT_EQ(must(model.resized({{3, 8, 8, 1}})).outputs()[0].info.shape, (Shape{3, 10}));
  EXPECT_TRUE(fails_with(model.resized({{2, 8, 8, 1}}).status(), "loaded with a batch of 3"));
  EXPECT_TRUE(fails_with(Model::load(new_context(), kDigits, {.batch = -1}).status(), "a batch of -1"));
}

TEST(RealValues, FollowTypeAndQuantization) {
  const Floats written{-1.3F, 0.4F, 2, 70000};
  const std::pair<TensorInfo, std::vector<double>> rows[] = {
      {{DataType::i8, {4}, Quantization(0.5F, 7)}, {-1.5, 0.5, 2, 60}},
      {{DataType::i8, {2, 2}, Quantization::per_channel({0.25F, 2}, 0)}, {-1.25, 0.5, 2, 254}},
      {{DataType::u8, {5}}, {0, 0, 2, 255}},
      {{DataType::i16, {4}}, {-1, 0, 2, 32767}},
      {{DataType::i64, {4}}, {-1, 0, 2, 70000}},
      {{DataType::boolean, {4}}, {0, 0, 1, 1}},
      {{DataType::f16, {4}}, {-1.2998046875, 0.39990234375, 2, HUGE_VAL}},
      {{DataType::c64, {2}}, {-1.3F, 0.4F, 2, 70000}},
  };
  for (const auto& [info, expected] : rows) {
    const Tensor tensor = must(Tensor::allocate(info));
    std::vector<double> values(4);
    must(write_real_values(tensor, written));
    must(read_real_values(tensor, values));
    EXPECT_EQ(values, expected) << to_string(info);
    EXPECT_TRUE(fails_with(write_real_values(tensor, Floats(6)), "does not have 6 values"));
  }
  Floats padded(8);
  const size_t row_bytes = 16;
  EXPECT_TRUE(
      fails_with(write_real_values(must(Tensor::wrap(f32({2, 2}), padded.data(), {&row_bytes, 1})), written), "dense"));
}

TEST(ShortName, KeepsWhatTellsLayersApart) {
  const std::string layer = "__main__.Call/some.package.models.encoder.Encoder_encoder/some.package.models.Layer_";
  const std::string plain(90, 'p');
  const std::pair<std::string, std::string> rows[] = {
      {"torch.nn.Linear_dense;1", "torch.nn.Linear_dense;1"},
      {layer + "3/torch.nn.Linear_out_proj;12", "Call/encoder/3/out_proj;12"},
      {layer + "3/torch.nn.ReLU_act;;" + layer + "3/torch.nn.Conv2d_conv;2", "Call/encoder/3/act;(+1)/conv;2"},
      {"block_7/Relu6;" + plain + ";block_7/layer.0/Conv2D1", "block_7/Relu6;(+2)/Conv2D1"},
      {plain + "/layer.0/end", "..." + std::string(68, 'p') + "/layer.0/end"},
      {plain + "\xe7\x8c\xab" + std::string(79, 'q'), "..." + std::string(79, 'q')},
  };
  for (const auto& [name, expected] : rows) EXPECT_EQ(short_name(name), expected);
}

TEST(ShortName, SurvivesTheImportersLimit) {
  const std::string name = std::string(5000, 'n') + ";7";
  const auto bytes = tflite::test::write({.tensors = {{name.c_str(), {1}}}, .inputs = {0}, .outputs = {0}});
  EXPECT_TRUE(short_name(must(inspect_file(span_of(bytes))).inputs[0].name).ends_with("n;7"));
}

}  // namespace
}  // namespace tandem::test
