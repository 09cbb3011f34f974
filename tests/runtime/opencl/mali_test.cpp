// The backend on the layer in mali/. Cross-validation also runs on it: see tools/scripts/opencl_drivers.sh.

#include "api/handles.h"
#include "runtime/opencl/driver/program_store.h"
#include "runtime/opencl/driver/stream.h"
#include "runtime/os/files.h"
#include "tandem/inspection.h"
#include "tests/runtime/opencl/mali_fixture.h"
#include "tests/support/folder.h"

namespace tandem::test {
namespace {

using opencl::DotProduct;

void expect_right_on_gpu(const Context& context, const Graph& graph) {
  const Model model = must(Model::create(context, graph, {BackendKind::gpu}));
  EXPECT_EQ(answer_of(model), cpu_answer_of(graph));
  EXPECT_TRUE(must(model.schedule()).uses_gpu);
}

TEST_F(Mali, EachGpuConvolvesWithItsOwnDotProduct) {
  const std::tuple<const char*, std::string_view, DotProduct> cases[] = {
      {"T860", kMidgard, DotProduct::plain},
      {"G52", kBifrost, DotProduct::arm},
      {"G77", kValhall, DotProduct::arm_accumulate},
      {"G720", kMaliFifthGeneration, DotProduct::khronos}};
  for (const auto& [gpu, family, dot] : cases) {
    SCOPED_TRACE(gpu);
    const DeviceFacts facts = must(list_opencl_devices(become(gpu)))[0];
    EXPECT_EQ(facts.model, concat("Mali-", gpu));
    EXPECT_EQ(facts.family, family);
    EXPECT_EQ(opencl::traits_of(facts).dot, dot);
    expect_right_on_gpu(context_on(gpu), residual_graph());
  }
}

TEST_F(Mali, OpenCl11IsRefusedAndAutoStaysOnTheCpu) {
  const Graph graph = chain_of(1);
  EXPECT_TRUE(fails_with(Model::create(context_on("T760"), graph, {BackendKind::gpu}).status(), "needs OpenCL 1.2"));
  EXPECT_EQ(answer_of(must(Model::create(context_on("T760"), graph, {.wait_until_settled = true}))),
            cpu_answer_of(graph));
}

TEST_F(Mali, QueuesHaveALowPriorityWhereTheDriverGrantsIt) {
  const struct {
    const char* gpu;
    bool refuses, is_low;
  } cases[] = {{"T860", false, true}, {"G52", false, false}, {"G77", false, true}, {"G77", true, false}};
  for (const auto& [gpu, refuses, is_low] : cases) {
    SCOPED_TRACE(gpu);
    const Context context = context_on(gpu);
    controls().refuses_priorities = refuses;
    expect_right_on_gpu(context, chain_of(1));
    EXPECT_EQ(controls().low_priority_queues > 0, is_low);
    EXPECT_EQ(controls().default_priority_queues > 0, !is_low);
  }
}

TEST_F(Mali, ADriverThatIsKnownToCrashCompilesOnlyIfTheGpuIsAskedFor) {
  constexpr const char* kAdvice = "update Mesa to 26.2 or later";
  std::string heard;
  const auto log = [&](LogLevel level, const char* message) { heard += level == LogLevel::warning ? message : ""; };
  const Context context = context_with([options = become("G610")] { return open_gpu(options); }, "", 2, log);
  const Graph graph = residual_graph();

  const Model model = must(Model::create(context, graph, {.wait_until_settled = true, .tuning_seconds = 10}));
  EXPECT_EQ(answer_of(model), cpu_answer_of(graph));
  EXPECT_TRUE(contains(must(inspect_plan(model)).notes.at(0), kAdvice));
  EXPECT_TRUE(contains(std::exchange(heard, ""), "the GPU is not used: Mesa 26.1.6 is known to crash"));
  EXPECT_TRUE(fails_with(tune_gpu(model, 10).status(), kAdvice));
  EXPECT_TRUE(fails_with(Model::create(context, graph, {.pins = {{"a", BackendKind::gpu}}}).status(), kAdvice));
  EXPECT_EQ(controls().compilations, 0);

  expect_right_on_gpu(context, chain_of(1));
  EXPECT_TRUE(contains(heard, kAdvice));

  setenv("TANDEM_OPENCL_LIBRARY", TANDEM_MALI_LAYER, 1);
  EXPECT_TRUE(contains(must(inspect_devices()).gpus.at(0).known_fault, kAdvice));
  unsetenv("TANDEM_OPENCL_LIBRARY");
}

TEST_F(Mali, ALongQueueIsFlushed) {
  expect_right_on_gpu(context_on("G52"), chain_of(101));
  EXPECT_GE(controls().flushes, 1);
}

TEST_F(Mali, AKernelsOwnWorkGroupLimitIsKept) {
  const Context context = context_on("G52");
  controls().kernel_work_group = 24;
  expect_right_on_gpu(context, chain_of(1));
  EXPECT_EQ(controls().largest_work_group, 16U);
}

TEST_F(Mali, TensorsPassToAndFromTheCpuByMapping) {
  const Graph graph = chain_of(3);
  const Model model =
      must(Model::create(context_on("G77"), graph, {.backend = BackendKind::cpu, .pins = {{"1", BackendKind::gpu}}}));
  EXPECT_EQ(answer_of(model), cpu_answer_of(graph));
  EXPECT_GT(controls().mapped_bytes, 0U);
}

TEST_F(Mali, ABufferBeyondTheLimitIsAnError) {
  const auto backend = must(open_opencl_backend(become("T860")));
  EXPECT_TRUE(fails_with(backend->allocate(257 << 20, MemoryKind::device).status(), "that Mali-T860 allows"));
  EXPECT_TRUE(backend->allocate(1024, MemoryKind::device).ok());
}

TEST_F(Mali, TheLayerRefusesWhatAMaliWould) {
  const OpenClApi api = must(load_opencl(become("G52").library));
  const auto device = must(opencl::Device::open(api));
  const auto queue = must(opencl::Queue::open(*device));
  const char* source = "kernel void convolution(global int* out) { out[0] = 1; }";
  const auto program =
      must(TANDEM_CL_CREATE(api, CreateProgramWithSource, ReleaseProgram, device->context(), 1, &source, nullptr));
  must(TANDEM_CL(api, BuildProgram, program.get(), 0, nullptr, "", nullptr, nullptr));
  const auto kernel = must(TANDEM_CL_CREATE(api, CreateKernel, ReleaseKernel, program.get(), "convolution"));
  const auto buffer = must(opencl::allocate_buffer(*device, 64, MemoryKind::mappable));
  const Binding binding = buffer->at(0);
  must(TANDEM_CL(api, SetKernelArg, kernel.get(), 0, sizeof(cl_mem), static_cast<const void*>(&binding.memory)));

  EXPECT_TRUE(fails_with(queue->launch(kernel.get(), {256, 1, 1}, {256, 1, 1}), "CL_INVALID_WORK_GROUP_SIZE"));
  EXPECT_TRUE(fails_with(queue->launch(kernel.get(), {65, 1, 1}, {64, 1, 1}), "CL_INVALID_WORK_GROUP_SIZE"));
  std::byte* mapped = must(queue->map(*buffer, Access::read));
  EXPECT_TRUE(fails_with(queue->launch(kernel.get(), {1, 1, 1}, {1, 1, 1}), "CL_INVALID_OPERATION"));
  must(queue->unmap(*buffer, mapped));

  const auto unflushed = must(device->create_queue());
  const size_t one = 1;
  int launches = 0;
  while (launches < 99 && api.EnqueueNDRangeKernel(unflushed.get(), kernel.get(), 1, nullptr, &one, &one, 0, nullptr,
                                                   nullptr) == CL_SUCCESS) {
    ++launches;
  }
  api.Finish(unflushed.get());
  EXPECT_EQ(launches, 32);

  alignas(64) std::byte host[64], copy[64];
  const auto imported = must(opencl::import_buffer(*device, {host, sizeof(host)}));
  EXPECT_TRUE(fails_with(queue->read(imported->at(0), copy, sizeof(copy)), "CL_INVALID_OPERATION"));
  EXPECT_TRUE(fails_with(queue->map(*imported, Access::read).status(), "CL_INVALID_OPERATION"));
}

TEST_F(Mali, ProgramsComeFromTheCacheUnlessTheDriverChangesOrRejectsThem) {
  const TemporaryFolder cache;
  const auto compilations = [&cache](const char* gpu, std::string_view rejecting = "") {
    const Context context = context_on(gpu, cache.path);
    controls().rejects_binaries_in = rejecting;
    expect_right_on_gpu(context, chain_of(1));
    return controls().compilations;
  };
  EXPECT_EQ(compilations("G77"), 1);
  EXPECT_EQ(compilations("G77"), 0);
  for (const char* function : {"clCreateProgramWithBinary", "clBuildProgram", "clCreateKernel"}) {
    EXPECT_EQ(compilations("G77", function), 1) << function;
  }
  std::filesystem::resize_file(list_folder(cache.path + "/programs", "").at(0).path, 500);
  EXPECT_EQ(compilations("G77"), 1);
  EXPECT_EQ(compilations("G52"), 1);
  EXPECT_EQ(compilations("G77"), 0);
}

TEST_F(Mali, TheLogHearsOfCachedFilesThatAreIgnored) {
  const TemporaryFolder cache;
  std::string heard;
  const auto log = [&](LogLevel level, const char* message) { heard += level == LogLevel::warning ? message : ""; };
  const auto start = [&] {
    setenv("TANDEM_OPENCL_LIBRARY", become("G77").library.c_str(), 1);
    const Context context = must(Context::create({.cache_dir = cache.path, .log = log}));
    must(Handles::state_of(context)->backend(BackendKind::gpu));
    unsetenv("TANDEM_OPENCL_LIBRARY");
    expect_right_on_gpu(context, chain_of(1));
  };
  start();
  EXPECT_EQ(heard, "");
  std::filesystem::resize_file(list_folder(cache.path + "/programs", "").at(0).path, 500);
  must(write_atomically(cache.path + "/tuning.txt", "damaged"));
  start();
  EXPECT_TRUE(contains(heard, "the cached tuning is ignored"));
  EXPECT_TRUE(contains(heard, "a cached program is ignored"));
}

TEST_F(Mali, PrefetchingBuildsEachProgramOnceAndLeavesFailuresForLater) {
  const auto device = must(opencl::Device::open(must(load_opencl(become("T860").library))));
  opencl::ProgramStore programs(*device);
  const opencl::ProgramName names[] = {{"min_max"}, {"no_such_kernel"}, {"choose"}, {"min_max"}};
  programs.prefetch(names);
  EXPECT_EQ(controls().compilations, 2);
  EXPECT_TRUE(programs.program("choose", {}).ok());
  EXPECT_TRUE(fails_with(programs.program("no_such_kernel", {}).status(), "has no kernel"));
  EXPECT_EQ(controls().compilations, 2);
}

}  // namespace
}  // namespace tandem::test
