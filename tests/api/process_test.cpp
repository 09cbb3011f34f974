// What happens to the process as a whole: exits, forks, crashes and kills. Each test runs in a process of its own.

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <thread>

#include "graph/scheduler/crash_watch.h"
#include "runtime/opencl/driver/api.h"
#include "runtime/opencl/opencl_backend.h"
#include "runtime/os/files.h"
#include "tests/support/folder.h"
#include "tests/support/scheduling.h"

namespace tandem::test {
namespace {

using namespace std::chrono_literals;

/// How a forked child ended: its exit status, or 128 plus its signal. One that hangs ends by SIGALRM.
int in_child(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_DUMPABLE, 0);
    alarm(60);
    work();
    _exit(::testing::Test::HasFailure() ? 1 : 0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void on_thread_if(bool elsewhere, const std::function<void()>& work) { elsewhere ? std::thread(work).join() : work(); }

void wait_for(const std::atomic<bool>& condition) {
  while (!condition) std::this_thread::sleep_for(1ms);
}

/// The test's own process starts no thread and opens no driver, so that its children begin as a new program would.
class Process : public ::testing::Test {
 protected:
  Model load(const ModelOptions& options = {}, LogCallback log = {}) {
    return must(Model::create(context_with(opener_of(log_), folder_.path, 3, std::move(log)), graph_, options));
  }
  size_t crashes() const { return list_folder(folder_.path, "gpu-crash-").size(); }

  /// How a process ends if two models are being tried, and the second one's compiler does this.
  int ending_if_compiler(const std::function<void()>& does) {
    return in_child([&] {
      std::atomic<bool> building = false;
      log_.on_pack = [&] { building.exchange(true) ? does() : std::this_thread::sleep_for(50ms); };
      const Model first = load();
      start_trial(first);
      wait_for(building);
      load().settle();
      first.settle();
      std::filesystem::remove(list_folder(folder_.path, "costs-").at(0).path);
    });
  }

  TemporaryFolder folder_;
  DeviceLog log_;
  /// Large enough that each layer is shared between threads.
  const Graph graph_ = residual_graph(64);
};

TEST_F(Process, OpensOneDriverAtATime) {
  const auto open_twice = [] {
    static std::atomic<int> inside = 0;
    OpenClApi api;
    api.GetPlatformIDs = [](cl_uint, cl_platform_id*, cl_uint* count) {
      EXPECT_EQ(++inside, 1);
      std::this_thread::sleep_for(50ms);
      --inside;
      *count = 0;
      return CL_SUCCESS;
    };
    auto listed = std::async(std::launch::async, [&] { return list_opencl_devices({.api = &api}).status(); });
    EXPECT_TRUE(fails_with(open_opencl_backend({.api = &api}).status(), "no OpenCL device"));
    EXPECT_TRUE(fails_with(listed.get(), "no OpenCL device"));
  };
  EXPECT_EQ(in_child(open_twice), 0);
}

TEST_F(Process, MayExitFromAnyThreadDuringABuild) {
  static std::atomic<bool> building = false;
  // As a compiler does, the build adds an exit handler which tears down what it uses.
  log_.on_pack = [] {
    static_cast<void>(std::atexit([] { _exit(building ? 1 : 7); }));
    std::this_thread::sleep_for(200ms);
    building = true;
    std::this_thread::sleep_for(100ms);
    building = false;
  };
  for (const bool loads_elsewhere : {false, true}) {
    for (const bool exits_elsewhere : {false, true}) {
      const auto exit_meanwhile = [&] {
        std::optional<Model> model;
        on_thread_if(loads_elsewhere, [&] { start_trial(model.emplace(load())); });
        wait_for(building);
        on_thread_if(exits_elsewhere, [] { std::exit(0); });
      };
      EXPECT_EQ(in_child(exit_meanwhile), 7) << loads_elsewhere << exits_elsewhere;
    }
  }
  EXPECT_EQ(crashes(), 0U);
}

TEST_F(Process, ExitsWithItsStatusIfTheDriverFaultsMeanwhile) {
  const auto exit_meanwhile = [this] {
    std::atomic<bool> building = false;
    std::optional<Model> model;
    log_.on_pack = [&] {
      std::this_thread::sleep_for(200ms);
      building = true;
      while (!must(model->schedule()).settled) std::this_thread::yield();
      std::abort();
    };
    static_cast<void>(on_exit([](int status, void*) { _exit(status + 1); }, nullptr));
    start_trial(model.emplace(load()));
    wait_for(building);
    on_thread_if(true, [] { std::exit(6); });
  };
  EXPECT_EQ(in_child(exit_meanwhile), 7) << "the app's own handlers must still run";
  EXPECT_EQ(crashes(), 0U);
}

TEST_F(Process, DoesNotWaitAtExitForALogCallback) {
  const auto exit_meanwhile = [this] {
    static std::atomic<bool> is_stuck = false;
    const Model model = load({}, [](LogLevel, std::string_view message) {
      if (!message.starts_with("the measured plan")) return;
      is_stuck = true;
      pause();
    });
    static_cast<void>(std::atexit([] { _exit(7); }));
    start_trial(model);
    wait_for(is_stuck);
    std::exit(0);
  };
  EXPECT_EQ(in_child(exit_meanwhile), 7);
}

// ThreadSanitizer does not let the child of a process with threads start any.
#if !defined(__has_feature)
#define __has_feature(name) 0
#endif
constexpr bool kChildMayStartThreads = !__has_feature(thread_sanitizer);

TEST_F(Process, AForkedChildRunsOnTheCpuAndDestroysWhatItInherits) {
  const auto parent = [this] {
    const Answer expected = cpu_answer_of(graph_);
    std::optional pinned = must(Runner::create(load({.pins = {{"b", BackendKind::gpu}}, .frozen = true})));
    std::optional on_gpu = must(Runner::create(load({BackendKind::gpu})));
    std::optional pipeline = must(Pipeline::create(load({BackendKind::cpu})));
    std::optional idle = load();
    std::atomic<bool> building = false, may_end = false;
    log_.on_pack = [&] { building = true, wait_for(may_end); };
    std::optional in_trial = load();
    start_trial(*in_trial);
    wait_for(building);

    const auto child = [&] {
      const int launches = log_.launches;
      EXPECT_EQ(answer_of(*pinned), expected);
      for (const Model& model : {*idle, *in_trial}) {
        model.settle();
        EXPECT_TRUE(must(model.schedule()).settled);
        EXPECT_EQ(answer_of(model), expected);
      }
      if (kChildMayStartThreads) {
        EXPECT_EQ(answer_of(load({.wait_until_settled = true})), expected);
      }
      EXPECT_TRUE(fails_with(on_gpu->run(), "was forked after the GPU's driver was loaded"));
      EXPECT_TRUE(fails_with(pipeline->receive(), "stayed in the process that forked"));
      EXPECT_EQ(log_.launches, launches);
      pinned.reset(), on_gpu.reset(), pipeline.reset(), idle.reset(), in_trial.reset();
    };
    EXPECT_EQ(in_child(child), 0);
    may_end = true;
    in_trial->settle();
    EXPECT_EQ(answer_of(*on_gpu), expected);
  };
  EXPECT_EQ(in_child(parent), 0);
}

TEST_F(Process, AForkedChildNeverCallsTheDriver) {
  const auto parent = [] {
    if (!list_opencl_devices({}).ok() && std::getenv("TANDEM_TEST_REQUIRE_GPU") == nullptr) return;
    static const pid_t owner = getpid();
    static const OpenClApi real = must(load_opencl(""));
    OpenClApi api = real;
#define TANDEM_GUARD(name) \
  api.name = [](auto... given) { return getpid() != owner ? _exit(2) : void(), real.name(given...); };
    TANDEM_OPENCL_FUNCTIONS(TANDEM_GUARD)
#undef TANDEM_GUARD
    std::optional context = context_with([&] { return open_gpu({.api = &api}); }, "");
    const Tensor values = floats({2}, {-1, 2});
    std::optional abs = must(Operator::create(*context, BackendKind::gpu, Unary{UnaryKind::abs}, {values.info()}));
    Graph graph;
    graph.output("y", graph.add(Unary{UnaryKind::abs}, {graph.input("x", values.info())}));
    std::optional model = must(Model::create(*context, graph, {.pins = {{"y", BackendKind::gpu}}, .frozen = true}));
    const auto child = [&] {
      EXPECT_EQ(run_once(*model, {-1, 2}), (Floats{1, 2}));
      EXPECT_TRUE(fails_with(abs->run({values}, {values}), "was forked"));
      abs.reset(), model.reset(), context.reset();
    };
    EXPECT_EQ(in_child(child), 0);
  };
  EXPECT_EQ(in_child(parent), 0);
}

TEST_F(Process, BeingKilledDuringATrialCostsNothing) {
  for (const int signal : {SIGKILL, SIGINT, SIGTERM}) {
    const auto be_killed = [signal] {
      static_cast<void>(std::signal(signal, SIG_DFL));
      kill(getpid(), signal);
      pause();
    };
    EXPECT_EQ(ending_if_compiler(be_killed), 128 + signal);
  }
  EXPECT_EQ(crashes(), 0U);
}

TEST_F(Process, TwoCrashesBarTheGpuUntilItHasWorkedOrAWeekHasPassed) {
  const auto fault = [] {
    *static_cast<volatile char*>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0)) = 1;
  };
  EXPECT_NE(ending_if_compiler(fault), 0);
  EXPECT_EQ(crashes(), 1U) << "one for the process, however many models it has";
  EXPECT_EQ(ending_if_compiler([] {}), 0);
  EXPECT_EQ(crashes(), 0U);

  EXPECT_NE(ending_if_compiler([] { std::abort(); }), 0);
  EXPECT_NE(ending_if_compiler([] { std::exit(1); }), 0);
  const auto is_barred = [this] {
    const Model model = load({.wait_until_settled = true});
    EXPECT_TRUE(fails_with(must(model.schedule()).gpu_fault, "earlier processes crashed"));
    EXPECT_EQ(log_.packs, 0);
    EXPECT_EQ(answer_of(model), cpu_answer_of(graph_));
  };
  EXPECT_EQ(in_child(is_barred), 0);
  for (const FolderEntry& marker : list_folder(folder_.path, "gpu-crash-")) {
    std::filesystem::last_write_time(marker.path, std::filesystem::last_write_time(marker.path) - 8 * 24h);
  }
  EXPECT_EQ(CrashWatch(folder_.path).check_history().message(), "");
  EXPECT_EQ(crashes(), 0U);
}

TEST_F(Process, AFaultThatTheAppRecoversFromIsNoCrash) {
  const auto recover = [this] {
    // A Java machine polls pages like this one.
    static void* const page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
    const auto handler = +[](int) { mprotect(page, 1, PROT_WRITE); };
    static_cast<void>(std::signal(SIGSEGV, handler));
    {
      const CrashWatch watch(folder_.path);
      *static_cast<volatile char*>(page) = 1;
      EXPECT_EQ(crashes(), 0U);
    }
    EXPECT_EQ(std::signal(SIGSEGV, SIG_DFL), handler);
  };
  EXPECT_EQ(in_child(recover), 0);
}

}  // namespace
}  // namespace tandem::test
