#include <array>
#include <thread>

#include "core/errors.h"
#include "graph/runner.h"
#include "runtime/boundary.h"

namespace tandem {
namespace {

constexpr int kMostFrames = 1024;
/// One for the CPU, and two for the GPU so that it computes one frame while another is handed over.
constexpr size_t kLanes = 3;
/// A lane that is of no use looks again after this long, so that it is not woken for every frame.
constexpr std::chrono::milliseconds kIdleTime(20);

struct Frame {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  /// Set when the frame is done.
  std::optional<Status> result;
};

}  // namespace

/// Frames are numbered as they arrive. Each lane, a thread with a runner, takes the oldest that nobody has.
class PipelineState {
 public:
  PipelineState(const Model& model, size_t depth) : model_(model), frames_(depth) {}
  PipelineState(const PipelineState&) = delete;
  PipelineState& operator=(const PipelineState&) = delete;
  ~PipelineState() = default;

  Status start() {
    // Each frame of a recurrent model needs the state that the one before it leaves.
    const bool overlaps =
        scheduler().is_automatic() && Handles::state_of(model_)->network->states.empty() && frames_.size() > 1;
    if (overlaps) scheduler().prepare_streams();
    for (size_t lane = 0; lane < (overlaps ? kLanes : 1); ++lane) {
      TANDEM_ASSIGN(runners_[lane], Runner::create(model_));
      lanes_[lane].emplace([this, lane, overlaps] { serve(lane, overlaps ? frames_.size() : 1); }, [this] { close(); });
    }
    return {};
  }

  Status submit(std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
    TANDEM_TRY(check_run(model_, inputs, outputs));
    const std::lock_guard lock(mutex_);
    if (submitted_ - received_ == frames_.size()) {
      return invalid("the pipeline already has ", frames_.size(), " frames in flight: receive one first");
    }
    Frame& next = frame(submitted_);
    next.inputs.assign(inputs.begin(), inputs.end());
    next.outputs.assign(outputs.begin(), outputs.end());
    ++submitted_;
    work_.notify_all();
    return {};
  }

  Status receive() {
    std::unique_lock lock(mutex_);
    if (received_ == submitted_) return invalid("the pipeline has no frame in flight");
    Frame& oldest = frame(received_);
    done_.wait(lock, [&] { return oldest.result || (closed_ && taken_ <= received_); });
    if (!oldest.result) return failure(StatusCode::unavailable, "the process is exiting");
    ++received_;
    oldest.inputs.clear();
    oldest.outputs.clear();
    return *std::exchange(oldest.result, std::nullopt);
  }

  size_t in_flight() const {
    const std::lock_guard lock(mutex_);
    return static_cast<size_t>(submitted_ - received_);
  }

 private:
  Scheduler& scheduler() const { return *Handles::state_of(model_)->scheduler; }
  Frame& frame(uint64_t number) { return frames_[static_cast<size_t>(number % frames_.size())]; }

  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    closing_.notify_all();
    work_.notify_all();
    done_.notify_all();
  }

  void serve(size_t lane, size_t depth) {
    for (std::unique_lock lock(mutex_);;) {
      work_.wait(lock, [this] { return closed_ || taken_ < submitted_; });
      if (closed_) return;
      const std::optional<Role> role = scheduler().role_of_lane(lane, depth);
      if (!role) {
        closing_.wait_for(lock, kIdleTime);
        continue;
      }
      Frame& own = frame(taken_++);
      lock.unlock();
      RunnerState& runner = *Handles::state_of(*runners_[lane]);
      Status result = without_exceptions([&] { return run_on(runner, own.inputs, own.outputs, *role); });
      lock.lock();
      own.result = std::move(result);
      done_.notify_all();
    }
  }

  Model model_;
  mutable std::mutex mutex_;
  std::condition_variable work_;
  std::condition_variable done_;
  std::condition_variable closing_;
  std::vector<Frame> frames_;
  uint64_t submitted_ = 0;
  uint64_t taken_ = 0;
  uint64_t received_ = 0;
  bool closed_ = false;
  std::array<std::optional<Runner>, kLanes> runners_;
  /// Last, so that they stop first.
  std::array<std::optional<Worker>, kLanes> lanes_;
};

Pipeline::Pipeline() = default;
Pipeline::Pipeline(Pipeline&& other) noexcept = default;
Pipeline& Pipeline::operator=(Pipeline&& other) noexcept = default;
Pipeline::~Pipeline() = default;

Result<Pipeline> Pipeline::create(const Model& model, int depth) {
  return without_exceptions([&]() -> Result<Pipeline> {
    if (depth < 1 || depth > kMostFrames) return invalid("the depth must be from 1 to ", kMostFrames, ", not ", depth);
    auto state = std::make_unique<PipelineState>(model, depth);
    TANDEM_TRY(state->start());
    return Handles::make<Pipeline>(std::move(state));
  });
}

Status Pipeline::submit(List<Tensor> inputs, List<Tensor> outputs) {
  return without_exceptions([&] { return state_->submit(inputs, outputs); });
}

Status Pipeline::receive() {
  return without_exceptions([&] { return state_->receive(); });
}

size_t Pipeline::in_flight() const { return state_->in_flight(); }

}  // namespace tandem
