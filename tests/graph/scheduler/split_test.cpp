// `automatic` on a simulated phone, whose CPU and GPU work side by side at speeds that the test chooses. Results are
// really computed, but time is simulated, so the scheduler's choice is the same on every machine.

#include "runtime/cpu/cpu_backend.h"
#include "tests/support/scheduling.h"

namespace tandem::test {
namespace {

/// A clock cannot carry state, so the simulation keeps its own here: the host's time, and when the GPU will be idle.
Nanoseconds host_time = 0;
Nanoseconds gpu_idle_at = 0;

constexpr Nanoseconds kLaunch = 10'000;
constexpr Nanoseconds kWait = 50'000;
constexpr Nanoseconds kCpuRow = 100'000;

/// Waiting for the GPU advances the host's time.
class TimedStream final : public Stream {
 public:
  TimedStream(std::unique_ptr<Stream> real, bool is_gpu) : real_(std::move(real)), is_gpu_(is_gpu) {}

  Status write(const void* from, Binding to, size_t bytes) override { return real_->write(from, to, bytes); }
  Status read(Binding from, void* to, size_t bytes) override { return real_->read(from, to, bytes); }
  Result<std::byte*> map(Buffer& buffer, Access access) override { return wait(), real_->map(buffer, access); }
  Status unmap(Buffer& buffer, std::byte* mapped) override { return real_->unmap(buffer, mapped); }
  Status flush() override { return real_->flush(); }
  Status finish() override { return wait(), real_->finish(); }

  Stream& real() const { return *real_; }
  void add_work(Nanoseconds time) const {
    host_time += is_gpu_ ? kLaunch : time;
    if (is_gpu_) gpu_idle_at = std::max(gpu_idle_at, host_time) + time;
  }

 private:
  void wait() const {
    if (is_gpu_) host_time = std::max(host_time, gpu_idle_at) + kWait;
  }

  std::unique_ptr<Stream> real_;
  bool is_gpu_;
};

struct TimedKernel final : PlannedKernel {
  size_t scratch_bytes() const override { return real->scratch_bytes(); }
  Status run(Stream& stream, const Bindings& bindings, RowRange rows) override {
    const auto& timed = static_cast<TimedStream&>(stream);
    timed.add_work(rows.size() * row_time);
    return real->run(timed.real(), bindings, rows);
  }

  std::unique_ptr<PlannedKernel> real;
  Nanoseconds row_time = 0;
};

struct TimedPackedKernel final : PackedKernel {
  Result<std::unique_ptr<PlannedKernel>> plan(Chain group) const override {
    auto kernel = std::make_unique<TimedKernel>();
    kernel->real = must(real->plan(group));
    kernel->row_time = row_time;
    return kernel;
  }

  std::unique_ptr<PackedKernel> real;
  Nanoseconds row_time = 0;
};

/// Takes `row_time` for each output row of each operation, and fuses nothing.
class TimedBackend final : public Backend {
 public:
  TimedBackend(std::unique_ptr<Backend> real, Nanoseconds row_time) : real_(std::move(real)), row_time_(row_time) {}

  BackendKind kind() const override { return real_->kind(); }
  bool uses_host_memory() const override { return real_->uses_host_memory(); }
  bool has_unified_memory() const override { return real_->has_unified_memory(); }
  size_t alignment() const override { return real_->alignment(); }
  std::vector<KernelEntry> kernels() const override { return real_->kernels(); }
  Result<Selection> select(Chain chain, int choice) const override { return real_->select(chain.first(1), choice); }
  Result<std::unique_ptr<PackedKernel>> pack(Chain group, const Selection& selection) override {
    auto kernel = std::make_unique<TimedPackedKernel>();
    kernel->real = must(real_->pack(group, selection));
    kernel->row_time = row_time_;
    return kernel;
  }
  Result<std::unique_ptr<Buffer>> allocate(size_t bytes, MemoryKind kind) override {
    return real_->allocate(bytes, kind);
  }
  Result<std::unique_ptr<Stream>> open_stream() override {
    return std::make_unique<TimedStream>(must(real_->open_stream()), !uses_host_memory());
  }

 private:
  std::unique_ptr<Backend> real_;
  Nanoseconds row_time_;
};

/// Three 3x3 convolutions in a row, with no branches to spread between the processors.
Graph convolutions() {
  const TensorInfo image{DataType::i8, {1, 48, 4, 4}, Quantization(0.05F, 3)};
  Graph graph;
  const TensorId filter = graph.constant(seeded({DataType::i8, {4, 3, 3, 4}, Quantization(0.002F, 0)}));
  TensorId x = graph.input("x", image);
  for (int layer = 0; layer < 3; ++layer) x = graph.add(Conv2D{.padding = {.same = true}}, {x, filter}, {image});
  graph.output("y", x);
  return graph;
}

/// What `automatic` settles on, if a row takes the GPU that long.
Scheduler::Snapshot settle_with(Nanoseconds gpu_row) {
  unsetenv("TANDEM_CACHE_DIR");
  DeviceLog log{.unified = true};
  const auto state = std::make_shared<ContextState>(
      ContextOptions{}, [&] { return Gpu{std::make_unique<TimedBackend>(make_queued_device(log), gpu_row), "timed"}; },
      std::make_unique<TimedBackend>(must(make_cpu_backend({.threads = 1})), kCpuRow));
  state->measurement_gate().now = [] { return Clock::time_point(std::chrono::nanoseconds(host_time)); };
  const Model model = must(Model::create(Handles::make<Context>(state), convolutions(), {.wait_until_settled = true}));
  EXPECT_EQ(answer_of(model), cpu_answer_of(convolutions()));
  Scheduler::Snapshot settled = Handles::state_of(model)->scheduler->snapshot();
  settled.plan = nullptr;
  return settled;
}

TEST(Split, IsChosenWhenTheGpuIsAsFastAsTheCpu) {
  const Scheduler::Snapshot settled = settle_with(kCpuRow);
  for (const Decision& decision : settled.decisions) EXPECT_EQ(decision.reason, "sharing its rows is faster");
  // Each side computes half of the rows, and a few more at the boundary.
  EXPECT_LT(settled.times.chosen, std::min(settled.times.cpu, settled.times.gpu) * 6 / 10);
}

TEST(Split, IsNotChosenWhenOneProcessorIsFarFaster) {
  const Scheduler::Snapshot slow_gpu = settle_with(20 * kCpuRow);
  EXPECT_FALSE(slow_gpu.schedule.uses_gpu);
  const Scheduler::Snapshot fast_gpu = settle_with(kCpuRow / 20);
  EXPECT_EQ(fast_gpu.times.chosen, fast_gpu.times.gpu);
}

}  // namespace
}  // namespace tandem::test
