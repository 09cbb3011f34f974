// tandem/c/inspection.h: each report must say what the C++ one does, and outlive its handles.

#include <fstream>
#include <iterator>
#include <optional>

#include "tests/api/c/helpers.h"
#include "tests/support/folder.h"

namespace tandem::test {
namespace {

class CInspection : public ::testing::Test {
 protected:
  using Plan = Owned<tandem_plan_report, tandem_plan_report_destroy>;
  using Verified = Owned<tandem_verify_report, tandem_verify_report_destroy>;
  using CModel = Owned<tandem_model, tandem_model_destroy>;
  static constexpr const char* kPath = TANDEM_DIGITS_DIR "/digits_i8.tflite";

  const TemporaryFolder folder_;
  const tandem_context_options cached_{.size = sizeof cached_, .cache_dir = folder_.path.c_str()};
  const Owned<tandem_context, tandem_context_destroy> context_{tandem_context_create, &cached_};
  const tandem_model_options options_{
      .size = sizeof options_, .backend = TANDEM_BACKEND_CPU, .flags = TANDEM_MODEL_UNCHECKED_INDICES, .batch = 2};
  std::optional<CModel> model_{std::in_place, tandem_model_load, context_, kPath, &options_};
};

TEST_F(CInspection, DevicesAreThoseOfTheCppApi) {
  const DeviceReport expected = must(inspect_devices());
  const Owned<tandem_device_report, tandem_device_report_destroy> devices(tandem_inspect_devices);
  EXPECT_EQ(devices->size, sizeof(tandem_device_report));
  EXPECT_EQ(devices->default_threads, expected.default_threads);
  EXPECT_EQ(std::vector<std::string>(devices->cpu_features, devices->cpu_features + devices->cpu_feature_count),
            expected.cpu_features);
  ASSERT_EQ(devices->cluster_count, expected.clusters.size());
  const tandem_cluster_report& cluster = *devices->clusters[0];
  EXPECT_EQ((ClusterReport{
                cluster.kind, cluster.max_mhz, cluster.capacity, {cluster.cores, cluster.cores + cluster.core_count}}),
            expected.clusters[0]);
  EXPECT_EQ(devices->gpu_error, expected.gpu_status.message());
  ASSERT_EQ(devices->gpu_count, expected.gpus.size());
  for (size_t i = 0; i < devices->gpu_count; ++i) {
    EXPECT_EQ(devices->gpus[i]->name, expected.gpus[i].name);
    EXPECT_EQ(devices->gpus[i]->extension_count, expected.gpus[i].extensions.size());
  }
}

TEST_F(CInspection, AFileIsDescribedFromItsPathOrItsBytes) {
  using File = Owned<tandem_file_report, tandem_file_report_destroy>;
  std::ifstream stream(kPath, std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(stream), {});
  const File from_path(tandem_inspect_file, kPath, nullptr);
  const File from_bytes(tandem_inspect_memory, bytes.data(), bytes.size(), nullptr);
  for (const tandem_file_report* file : std::array<tandem_file_report*, 2>{from_path, from_bytes}) {
    ASSERT_EQ(std::pair(file->input_count, file->output_count), (std::pair<size_t, size_t>(1, 1)));
    EXPECT_STREQ(file->inputs[0]->name, "image");
    EXPECT_EQ(file->outputs[0]->info.shape.extents[1], 10);
  }
  tandem_file_report* failed = from_path;
  EXPECT_TRUE(fails_with(tandem_inspect_file(kPath, "absent", &failed), "no signature \"absent\""));
  EXPECT_EQ(failed, nullptr);
}

TEST_F(CInspection, APlanOutlivesItsModel) {
  const PlanReport expected =
      must(inspect_plan(must(Model::load(new_context(), kPath, {.backend = BackendKind::cpu, .batch = 2}))));
  const Plan plan(tandem_inspect_plan, *model_);
  model_.reset();
  EXPECT_EQ(std::tuple(plan->arena_bytes, plan->io_bytes, plan->weight_bytes),
            std::tuple(expected.arena_bytes, 2 * (64 + 10), expected.weight_bytes));
  EXPECT_LT(plan->plan_ms, 0);
  EXPECT_STREQ(plan->gpu_fault, "");
  EXPECT_STREQ(plan->tensors[plan->outputs[0]]->short_name, "scores");
  ASSERT_EQ(plan->node_count, expected.nodes.size());
  for (size_t i = 0; i < plan->node_count; ++i) {
    const tandem_node_report& node = *plan->nodes[i];
    const NodeReport& wanted = expected.nodes[i];
    EXPECT_EQ(node.size, sizeof node);
    EXPECT_EQ(
        std::tuple(node.number, node.op, node.kernel, node.reason, node.fused_into, node.multiply_adds),
        std::tuple(wanted.number, wanted.op, wanted.kernel, wanted.reason, wanted.fused_into, wanted.multiply_adds));
    EXPECT_EQ(node.backend, wanted.backend ? int{TANDEM_BACKEND_CPU} : int{TANDEM_NO_BACKEND});
    EXPECT_EQ(std::vector(node.inputs, node.inputs + node.input_count), wanted.inputs);
    EXPECT_EQ(plan->tensors[node.outputs[0]]->name, expected.tensors[wanted.outputs[0]].name);
  }
}

TEST_F(CInspection, AProfileOfOneRunHasItsEventsTimes) {
  const Owned<tandem_runner, tandem_runner_destroy> runner(tandem_runner_create, *model_);
  const Owned<tandem_profile_report, tandem_profile_report_destroy> profile(tandem_profile_runs, runner, nullptr);
  ASSERT_GT(profile->event_count, 0U);
  for (const tandem_run_event* event : std::span(profile->events, profile->event_count)) {
    ASSERT_GE(event->node, 0);
    EXPECT_STREQ(event->name, profile->plan->nodes[event->node]->op);
    EXPECT_EQ(event->duration_ms, profile->node_ms[event->node]);
  }
  const tandem_profile_options negative{.size = sizeof negative, .runs = -1};
  tandem_profile_report* none = nullptr;
  EXPECT_TRUE(fails_with(tandem_profile_runs(runner, &negative, &none), "at least 1 run"));
}

TEST_F(CInspection, VerifiesOnTheCallersValues) {
  tandem_tensor_info info;
  must(tandem_model_input(*model_, 0, nullptr, &info));
  const Owned<tandem_tensor, tandem_tensor_destroy> image(tandem_tensor_allocate, &info);
  const float pixel = 5 * info.scale;
  double stored = 0;
  must(tandem_write_real_values(image, &pixel, 1));
  must(tandem_read_real_values(image, &stored, 1));
  EXPECT_EQ(stored, 5.0 * info.scale);

  const tandem_tensor* const input = image;
  const Verified kernels(tandem_verify_kernels, *model_, TANDEM_BACKEND_CPU, TANDEM_BACKEND_REFERENCE, &input, 1);
  EXPECT_GT(kernels->matched, 1U);
  EXPECT_STREQ(kernels->mismatch, "");
  EXPECT_EQ(Verified(tandem_verify_outputs, *model_, TANDEM_BACKEND_REFERENCE, nullptr, 0)->matched, 1U);
}

TEST_F(CInspection, TuningTellsItsProgress) {
  must(tandem_settle_with_progress(*model_, nullptr, nullptr));
  if (std::getenv("TANDEM_TEST_REQUIRE_GPU") == nullptr) GTEST_SKIP() << "needs an OpenCL driver";
  struct Heard {
    int32_t answer = 1;
    std::string stage;
    size_t steps = 0;
  } heard;
  const tandem_progress_callback listen = [](void* data, const char* stage, size_t /*done*/, size_t steps) {
    Heard& told = *static_cast<Heard*>(data);
    told = {told.answer, stage, steps};
    return told.answer;
  };
  const Owned<tandem_tuning_report, tandem_tuning_report_destroy> report(tandem_tune_gpu, *model_, 0, listen, &heard);
  EXPECT_EQ(heard.stage, "trying kernels");
  EXPECT_EQ(heard.steps, report->layers);
  must(tandem_save_tuning(context_, (folder_.path + "/tuning.txt").c_str()));
  EXPECT_TRUE(std::filesystem::exists(folder_.path + "/tuning.txt"));
  heard.answer = 0;
  tandem_tuning_report* none = nullptr;
  EXPECT_TRUE(fails_with(tandem_tune_gpu(*model_, 0, listen, &heard, &none), "cancelled", TANDEM_CANCELLED));
}

TEST_F(CInspection, BadArgumentsAreNamed) {
  tandem_plan_report* plan = nullptr;
  tandem_file_report* file = nullptr;
  tandem_verify_report* verified = nullptr;
  EXPECT_TRUE(fails_with(tandem_inspect_devices(nullptr), "the place for the report is null"));
  EXPECT_TRUE(fails_with(tandem_inspect_plan(nullptr, &plan), "model is null"));
  EXPECT_TRUE(fails_with(tandem_inspect_file(nullptr, nullptr, &file), "path is null"));
  EXPECT_TRUE(fails_with(tandem_verify_outputs(*model_, 9, nullptr, 0, &verified), "no backend 9"));
  EXPECT_TRUE(fails_with(tandem_verify_outputs(*model_, TANDEM_BACKEND_CPU, nullptr, 1, &verified), "input 0 is null"));
  EXPECT_TRUE(fails_with(tandem_save_tuning(context_, nullptr), "path is null"));
  EXPECT_TRUE(fails_with(tandem_read_real_values(nullptr, nullptr, 0), "tensor is null"));
  tandem_plan_report_destroy(nullptr);

  tandem_model_options huge = options_;
  huge.batch = int64_t{1} << 32;
  tandem_model* model = nullptr;
  EXPECT_TRUE(fails_with(tandem_model_load(context_, kPath, &huge, &model), "a batch of 4294967296"));
}

}  // namespace
}  // namespace tandem::test
