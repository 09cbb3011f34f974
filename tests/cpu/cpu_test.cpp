// The CPU backend's machinery. Its kernels are covered by cross-validation.

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "runtime/cpu/cpu_backend.h"
#include "runtime/cpu/thread_pool.h"
#include "runtime/cpu/topology.h"

namespace tandem {
namespace {

/// Runs jobs of many sizes, checking that each task runs once and that no thread index is in use twice at a time.
void exercise(ThreadPool& pool) {
  for (int tasks = 0; tasks < 200; ++tasks) {
    std::vector<int> calls(tasks);
    std::vector<std::atomic<bool>> in_use(pool.threads());
    std::atomic<int> clashes = 0;
    pool.run(tasks, [&](int begin, int end, int thread) {
      clashes += in_use.at(thread).exchange(true) ? 1 : 0;
      for (int task = begin; task < end; ++task) ++calls[task];
      in_use[thread] = false;
    });
    ASSERT_EQ(calls, std::vector<int>(tasks, 1));
    ASSERT_EQ(clashes, 0);
  }
}

TEST(ThreadPool, RunsEachTaskOnce) {
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    EXPECT_EQ(pool.threads(), threads);
    exercise(pool);
  }
}

TEST(ThreadPool, ServesSeveralCallers) {
  ThreadPool pool(3);
  std::thread other([&pool] { exercise(pool); });
  exercise(pool);
  other.join();
}

TEST(ThreadPool, WakesSleepingWorkersToWorkBesideTheCaller) {
  ThreadPool pool(2);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  std::atomic<int> arrived = 0;
  std::atomic<int> threads_seen = 0;
  pool.run(2, [&](int /*begin*/, int /*end*/, int thread) {
    threads_seen |= 1 << thread;
    for (++arrived; arrived < 2;) std::this_thread::yield();
  });
  EXPECT_EQ(threads_seen, 0b11);
}

struct Chip {
  const char* name;
  const char* file;
  std::vector<int> speeds;
  std::vector<int> allowed;
  std::vector<int> expected;
};

TEST(Topology, LeavesOutTheSlowestCluster) {
  const std::vector<int> all{0, 1, 2, 3, 4, 5, 6, 7};
  const char* const frequency = "cpufreq/cpuinfo_max_freq";
  const Chip chips[] = {
      {"4+4", "cpu_capacity", {400, 400, 400, 400, 1024, 1024, 1024, 1024}, all, {4, 5, 6, 7}},
      {"1+3+4", "cpu_capacity", {300, 300, 300, 300, 850, 850, 850, 1024}, all, {4, 5, 6, 7}},
      {"2+6 by frequency", frequency, {1800, 1800, 1800, 1800, 1800, 1800, 2400, 2400}, all, {6, 7}},
      {"confined to the little cores", "cpu_capacity", {400, 400, 400, 400, 1024, 1024}, {0, 1}, {0, 1}},
      {"favoured cores", frequency, {4700, 4700, 4900, 4700}, {0, 1, 2, 3}, {0, 1, 2, 3}},
      {"unknown", "cpu_capacity", {}, {0, 2}, {0, 2}},
  };
  std::string root = ::testing::TempDir() + "tandem-sysfs-XXXXXX";
  ASSERT_NE(mkdtemp(root.data()), nullptr);
  for (const Chip& chip : chips) {
    const std::filesystem::path sysfs = std::filesystem::path(root) / chip.name;
    for (size_t core = 0; core < chip.speeds.size(); ++core) {
      const std::filesystem::path file = sysfs / ("cpu" + std::to_string(core)) / chip.file;
      std::filesystem::create_directories(file.parent_path());
      std::ofstream(file) << chip.speeds[core] << '\n';
    }
    EXPECT_EQ(fast_cores(chip.allowed, sysfs), chip.expected) << chip.name;
  }
  std::filesystem::remove_all(root);
}

TEST(Topology, DefaultThreadsRespectTheAffinityMask) {
  std::thread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(allowed_cores().back(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(default_thread_count(), 1);
  }).join();
}

TEST(CpuBackend, MaskedFeaturesLeaveOnlyPortableKernels) {
  const auto backend = make_cpu_backend({.threads = 1, .allowed = Feature::none});
  ASSERT_TRUE(backend.ok());
  for (const KernelEntry& kernel : (*backend)->kernels()) {
    EXPECT_EQ(kernel.available, kernel.name.ends_with("_portable")) << kernel.name;
  }
}

TEST(CpuBackend, RefusesAbsurdThreadCounts) {
  for (const int threads : {-1, kMaxThreads + 1}) {
    EXPECT_EQ(make_cpu_backend({.threads = threads}).status().code(), StatusCode::invalid_argument);
  }
}

}  // namespace
}  // namespace tandem
