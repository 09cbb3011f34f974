// Times each operator on the CPU and the GPU, with its tensors already in the backend's memory.
//
// bytes_per_second counts what the operator reads and writes. copy_bytes_per_second is the same for the backend's own
// copy, Reshape, moving that many bytes in all, and of_copy is their ratio.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstring>
#include <random>

#include "core/errors.h"
#include "core/half.h"
#include "core/integers.h"
#include "runtime/cpu/cpu_backend.h"
#include "runtime/opencl/opencl_backend.h"
#include "tools/benchmarks/workloads.h"

namespace tandem::benchmarks {
namespace {

/// Runs between waits, so that a GPU's round trip is not charged to each.
constexpr int kBurst = 8;
constexpr size_t kPatternBytes = 4 << 20;

/// Random values, ordinary ones if they are floats, to be repeated over a tensor.
std::shared_ptr<std::byte[]> make_pattern(DataType type) {
  std::shared_ptr<std::byte[]> pattern(new std::byte[kPatternBytes]);
  std::mt19937 random(1);
  std::uniform_real_distribution<float> real(-4, 4);
  for (size_t at = 0; at < kPatternBytes; at += sizeof(uint32_t)) {
    uint32_t word = random();
    if (type == DataType::f32) word = std::bit_cast<uint32_t>(real(random));
    if (type == DataType::f16) word = float_to_half(real(random)) * 0x10001U;
    std::memcpy(&pattern[at], &word, sizeof(word));
  }
  return pattern;
}

/// A workload that is ready to run on one backend.
class Job {
 public:
  Status prepare(Backend& backend, const Workload& workload) {
    std::vector<Operand> inputs(workload.inputs.begin(), workload.inputs.end());
    for (size_t index = 1; workload.has_weights && index < inputs.size(); ++index) {
      inputs[index].values = make_pattern(inputs[index].info.type);
    }
    std::vector<TensorInfo> outputs(output_count(workload.op));
    outputs[0] = workload.output;
    TANDEM_TRY(infer_outputs(workload.op, inputs, outputs));
    const Operation operation{&workload.op, inputs, outputs};
    TANDEM_ASSIGN(selection_, backend.select({&operation, 1}, 0));
    TANDEM_ASSIGN(packed_, backend.pack({&operation, 1}, selection_));
    TANDEM_ASSIGN(planned_, packed_->plan({&operation, 1}));
    TANDEM_ASSIGN(stream_, backend.open_stream());
    rows_ = output_rows(operation);

    for (const Operand& input : inputs) {
      TANDEM_ASSIGN(inputs_.emplace_back(), allocate(backend, input.info.bytes()));
      TANDEM_TRY(fill(inputs_.back(), input.info));
    }
    for (const TensorInfo& output : outputs) {
      TANDEM_ASSIGN(outputs_.emplace_back(), allocate(backend, output.bytes()));
    }
    for (const auto& buffer : buffers_) bytes_ += buffer->size();
    TANDEM_ASSIGN(scratch_, allocate(backend, planned_->scratch_bytes()));
    return time(1).status();
  }

  /// The mean seconds of some runs in a row.
  Result<double> time(int runs) {
    const auto start = std::chrono::steady_clock::now();
    for (int run = 0; run < runs; ++run) TANDEM_TRY(planned_->run(*stream_, {inputs_, outputs_, scratch_}, {0, rows_}));
    TANDEM_TRY(stream_->finish());
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / runs;
  }

  size_t bytes() const { return bytes_; }
  std::string_view kernel() const { return selection_.kernel; }

 private:
  Result<Binding> allocate(Backend& backend, size_t bytes) {
    TANDEM_ASSIGN(buffers_.emplace_back(), backend.allocate(bytes, MemoryKind::device));
    return buffers_.back()->at(0);
  }

  Status fill(Binding tensor, const TensorInfo& info) {
    const auto pattern = make_pattern(info.type);
    for (; tensor.offset < info.bytes(); tensor.offset += kPatternBytes) {
      TANDEM_TRY(stream_->write(pattern.get(), tensor, std::min(kPatternBytes, info.bytes() - tensor.offset)));
    }
    return stream_->finish();
  }

  Selection selection_;
  std::unique_ptr<PackedKernel> packed_;
  std::unique_ptr<PlannedKernel> planned_;
  std::vector<std::unique_ptr<Buffer>> buffers_;
  std::unique_ptr<Stream> stream_;
  std::vector<Binding> inputs_, outputs_;
  Binding scratch_;
  int64_t rows_ = 0;
  size_t bytes_ = 0;
};

/// An iteration times a burst of the operator and then one of the copy, so that both meet the same clock speeds.
Status measure(benchmark::State& state, Backend& backend, const Workload& workload) {
  Job job, copy;
  TANDEM_TRY(job.prepare(backend, workload));
  const Shape copied{static_cast<int32_t>(ceil_div(job.bytes() / 2, 1024)), 1024};
  TANDEM_TRY(copy.prepare(backend, {.op = Reshape{copied}, .inputs = {{DataType::u8, copied}}}));

  double seconds = 0, copy_seconds = 0;
  for ([[maybe_unused]] const auto iteration : state) {
    TANDEM_ASSIGN(const double run, job.time(kBurst));
    TANDEM_ASSIGN(const double copy_run, copy.time(kBurst));
    state.SetIterationTime(run);
    seconds += run;
    copy_seconds += copy_run;
  }
  const auto bytes = static_cast<double>(job.bytes()) * static_cast<double>(state.iterations());
  state.SetLabel(std::string(job.kernel()));
  state.counters["bytes_per_second"] = bytes / seconds;
  state.counters["copy_bytes_per_second"] = bytes / copy_seconds;
  state.counters["of_copy"] = copy_seconds / seconds;
  return {};
}

void register_workloads(BackendKind kind, const Result<std::unique_ptr<Backend>>& backend) {
  std::vector<Workload> all = workloads();
  std::ranges::move(lopsided_workloads(), std::back_inserter(all));
  for (const Workload& workload : all) {
    const auto run = [&backend, workload](benchmark::State& state) {
      const Status status = backend.ok() ? measure(state, **backend, workload) : backend.status();
      if (!status.ok()) state.SkipWithError(status.message().c_str());
    };
    benchmark::RegisterBenchmark(concat(name_of(kind), "/", workload.name).c_str(), run)
        ->UseManualTime()
        ->Iterations(3)
        ->Unit(benchmark::kMillisecond);
  }
}

}  // namespace
}  // namespace tandem::benchmarks

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  const tandem::Result<std::unique_ptr<tandem::Backend>> cpu = tandem::make_cpu_backend({});
  const tandem::Result<std::unique_ptr<tandem::Backend>> gpu = tandem::open_opencl_backend({});
  tandem::benchmarks::register_workloads(tandem::BackendKind::cpu, cpu);
  tandem::benchmarks::register_workloads(tandem::BackendKind::gpu, gpu);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return 0;
}
