#include "tests/graph/queued_device.h"

#include <functional>
#include <utility>

#include "core/errors.h"
#include "runtime/reference/reference_backend.h"

namespace tandem::test {
namespace {

class QueuedStream final : public Stream {
 public:
  QueuedStream(std::unique_ptr<Stream> host, DeviceLog& log) : host_(std::move(host)), log_(log) {}

  Status write(const void* from, Binding to, size_t bytes) override {
    ++log_.uploads;
    return enqueue([=](Stream& host) { return host.write(from, to, bytes); });
  }
  Status read(Binding from, void* to, size_t bytes) override {
    ++log_.downloads;
    return enqueue([=](Stream& host) { return host.read(from, to, bytes); });
  }
  Result<std::byte*> map(Buffer& /*buffer*/, Access /*access*/) override { return unsupported("nothing is mappable"); }
  Status unmap(Buffer& /*buffer*/, std::byte* /*mapped*/) override { return unsupported("nothing is mapped"); }
  Status flush() override { return {}; }
  Status finish() override {
    ++log_.waits;
    for (const auto& work : std::exchange(queue_, {})) {
      --log_.pending;
      TANDEM_TRY(work(*host_));
    }
    return {};
  }

  Status launch(std::function<Status(Stream&)> work) {
    if (--log_.launches_until_failure == 0) return failure(StatusCode::device_error, "the launch failed");
    return enqueue(std::move(work));
  }

 private:
  Status enqueue(std::function<Status(Stream&)> work) {
    ++log_.pending;
    queue_.push_back(std::move(work));
    return {};
  }

  std::unique_ptr<Stream> host_;
  DeviceLog& log_;
  std::vector<std::function<Status(Stream&)>> queue_;
};

struct Stage {
  std::unique_ptr<PlannedKernel> kernel;
  size_t inputs;
  int chained_input;
  Window window;
};

struct Planned final : PlannedKernel {
  size_t scratch_bytes() const override { return stages.size() > 1 ? first_output_bytes : 0; }

  Status run(Stream& stream, const Bindings& bindings, Window /*window*/) override {
    const Binding* next = bindings.inputs.data();
    for (const Stage& stage : stages) {
      std::vector<Binding> inputs(next, next + stage.inputs);
      next += stage.inputs;
      if (stage.chained_input >= 0) inputs[stage.chained_input] = bindings.scratch;
      std::vector<Binding> outputs(bindings.outputs.begin(), bindings.outputs.end());
      if (&stage != &stages.back()) outputs = {bindings.scratch};
      TANDEM_TRY(static_cast<QueuedStream&>(stream).launch([&stage, inputs, outputs](Stream& host) {
        return stage.kernel->run(host, {inputs, outputs}, stage.window);
      }));
    }
    return {};
  }

  std::vector<Stage> stages;
  size_t first_output_bytes = 0;
};

Operation unchained(const Operation& operation) { return {operation.op, operation.inputs, operation.outputs}; }

struct Packed final : PackedKernel {
  Result<std::unique_ptr<PlannedKernel>> plan(Chain group) const override {
    auto planned = std::make_unique<Planned>();
    planned->first_output_bytes = group[0].output().bytes();
    for (size_t i = 0; i < group.size(); ++i) {
      const Operation alone = unchained(group[i]);
      TANDEM_ASSIGN(auto kernel, parts[i]->plan({&alone, 1}));
      planned->stages.push_back(
          {std::move(kernel), alone.inputs.size(), group[i].chained_input, {0, output_rows(alone)}});
    }
    return planned;
  }

  std::vector<std::unique_ptr<PackedKernel>> parts;
};

class QueuedDevice final : public Backend {
 public:
  explicit QueuedDevice(DeviceLog& log) : log_(log) {}

  BackendKind kind() const override { return BackendKind::gpu; }
  bool uses_host_memory() const override { return false; }
  bool has_unified_memory() const override { return false; }
  size_t alignment() const override { return 128; }
  std::vector<KernelEntry> kernels() const override { return {{"queued"}}; }

  Result<Selection> select(Chain chain, int /*choice*/) const override {
    const auto declines = [&](size_t i) { return std::holds_alternative<Softmax>(*chain[i].op); };
    if (declines(0)) return unsupported("the device has no softmax");
    return Selection{.kernel = "queued", .length = chain.size() > 1 && !declines(1) ? 2 : 1};
  }

  Result<std::unique_ptr<PackedKernel>> pack(Chain group, const Selection& /*selection*/) override {
    auto packed = std::make_unique<Packed>();
    for (const Operation& operation : group) {
      const Operation alone = unchained(operation);
      TANDEM_ASSIGN(const Selection selection, reference_->select({&alone, 1}, 0));
      TANDEM_ASSIGN(packed->parts.emplace_back(), reference_->pack({&alone, 1}, selection));
    }
    return packed;
  }

  Result<std::unique_ptr<Buffer>> allocate(size_t bytes, MemoryKind kind) override {
    return reference_->allocate(bytes, kind);
  }
  Result<std::unique_ptr<Stream>> open_stream() override {
    TANDEM_ASSIGN(auto host, reference_->open_stream());
    return std::make_unique<QueuedStream>(std::move(host), log_);
  }

 private:
  DeviceLog& log_;
  std::unique_ptr<Backend> reference_ = make_reference_backend();
};

}  // namespace

std::unique_ptr<Backend> make_queued_device(DeviceLog& log) { return std::make_unique<QueuedDevice>(log); }

}  // namespace tandem::test
