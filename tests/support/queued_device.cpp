#include "tests/support/queued_device.h"

#include <algorithm>
#include <functional>
#include <thread>
#include <utility>

#include "core/errors.h"
#include "runtime/reference/reference_backend.h"

namespace tandem::test {
namespace {

constexpr size_t kAlignment = 128;

/// Bindings hold the buffer itself, and a mapping is a copy, so that the host sees the values in no other way.
class QueuedBuffer final : public Buffer {
 public:
  struct Memory {
    std::vector<std::byte> bytes;
    std::vector<const QueuedBuffer*> mapped;
  };

  QueuedBuffer(std::shared_ptr<Memory> memory, size_t begin, size_t size)
      : memory_(std::move(memory)), begin_(begin), size_(size) {}

  size_t size() const override { return size_; }
  Binding at(size_t offset) const override { return {const_cast<QueuedBuffer*>(this), offset}; }
  Result<std::unique_ptr<Buffer>> part(size_t offset, size_t bytes) override {
    if (offset % kAlignment != 0 || bytes == 0 || offset + bytes > size_) return invalid("the part does not fit");
    return std::make_unique<QueuedBuffer>(memory_, begin_ + offset, bytes);
  }

  /// The same place in host memory, unless that may not be touched.
  static Result<Binding> resolve(Binding binding) {
    const auto* const buffer = static_cast<const QueuedBuffer*>(binding.memory);
    if (buffer == nullptr) return binding;
    if (buffer->overlaps_mapped()) return invalid("the work touches a mapped buffer");
    return Binding{buffer->bytes(), binding.offset};
  }

  Result<std::byte*> map(Access access) {
    if (overlaps_mapped()) return invalid("the buffer is already mapped");
    access_ = access;
    mapping_.assign(size_, std::byte{0x55});
    if (access == Access::read) std::copy_n(bytes(), size_, mapping_.begin());
    memory_->mapped.push_back(this);
    return mapping_.data();
  }

  Status unmap(const std::byte* address) {
    if (address != mapping_.data() || std::erase(memory_->mapped, this) != 1) return invalid("it is not mapped");
    if (access_ == Access::overwrite) std::ranges::copy(mapping_, bytes());
    std::ranges::fill(mapping_, std::byte{0x55});
    return {};
  }

 private:
  std::byte* bytes() const { return memory_->bytes.data() + begin_; }
  bool overlaps_mapped() const {
    return std::ranges::any_of(memory_->mapped, [this](const QueuedBuffer* other) {
      return other->begin_ < begin_ + size_ && begin_ < other->begin_ + other->size_;
    });
  }

  std::shared_ptr<Memory> memory_;
  size_t begin_;
  size_t size_;
  std::vector<std::byte> mapping_;
  Access access_ = Access::read;
};

Result<std::vector<Binding>> resolve_all(std::span<const Binding> bindings) {
  std::vector<Binding> resolved(bindings.size());
  for (size_t i = 0; i < bindings.size(); ++i) {
    TANDEM_ASSIGN(resolved[i], QueuedBuffer::resolve(bindings[i]));
  }
  return resolved;
}

class QueuedStream final : public Stream {
 public:
  QueuedStream(std::unique_ptr<Stream> host, DeviceLog& log) : host_(std::move(host)), log_(log) {}

  Status write(const void* from, Binding to, size_t bytes) override {
    ++log_.uploads;
    TANDEM_ASSIGN(to, QueuedBuffer::resolve(to));
    return enqueue([=](Stream& host) { return host.write(from, to, bytes); });
  }
  Status read(Binding from, void* to, size_t bytes) override {
    ++log_.downloads;
    TANDEM_ASSIGN(from, QueuedBuffer::resolve(from));
    const bool corrupts = log_.corrupt_downloads > 0;
    if (corrupts) --log_.corrupt_downloads;
    return enqueue([=](Stream& host) {
      TANDEM_TRY(host.read(from, to, bytes));
      for (size_t i = 0; corrupts && i < std::min<size_t>(bytes, 4); ++i) static_cast<uint8_t*>(to)[i] ^= 0x40;
      return Status();
    });
  }
  Result<std::byte*> map(Buffer& buffer, Access access) override {
    if (!log_.unified) return unsupported("nothing is mappable");
    TANDEM_TRY(finish());
    return static_cast<QueuedBuffer&>(buffer).map(access);
  }
  Status unmap(Buffer& buffer, std::byte* mapped) override { return static_cast<QueuedBuffer&>(buffer).unmap(mapped); }
  Status flush() override { return {}; }
  Status finish() override {
    ++log_.waits;
    log_.pending -= static_cast<int>(queue_.size());
    for (const auto& work : std::exchange(queue_, {})) TANDEM_TRY(work(*host_));
    return {};
  }

  Status launch(std::function<Status(Stream&)> work) {
    ++log_.launches;
    log_.on_launch();
    std::this_thread::sleep_for(std::chrono::microseconds(log_.microseconds));
    if (--log_.launches_until_failure == 0) return failure(StatusCode::device_error, "the launch failed");
    return enqueue(std::move(work));
  }

 private:
  Status enqueue(std::function<Status(Stream&)> work) {
    queue_.push_back(std::move(work));
    ++log_.pending;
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
  RowRange window;
  bool idle;
};

struct Planned final : PlannedKernel {
  size_t scratch_bytes() const override { return stages.size() > 1 ? first_output_bytes : 0; }

  Status run(Stream& stream, const Bindings& bindings, RowRange window) override {
    const Binding* next = bindings.inputs.data();
    for (const Stage& stage : stages) {
      std::vector<Binding> inputs(next, next + stage.inputs);
      next += stage.inputs;
      if (stage.chained_input >= 0) inputs[stage.chained_input] = bindings.scratch;
      std::vector<Binding> outputs(bindings.outputs.begin(), bindings.outputs.end());
      if (&stage != &stages.back()) outputs = {bindings.scratch};
      TANDEM_ASSIGN(inputs, resolve_all(inputs));
      TANDEM_ASSIGN(outputs, resolve_all(outputs));
      const RowRange rows = &stage == &stages.back() ? window : stage.window;
      TANDEM_TRY(static_cast<QueuedStream&>(stream).launch([&stage, inputs, outputs, rows](Stream& host) {
        return stage.idle ? Status() : stage.kernel->run(host, {inputs, outputs}, rows);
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
      const auto* binary = std::get_if<Binary>(alone.op);
      const bool idle = miscomputes && binary != nullptr && binary->kind == BinaryKind::multiply;
      planned->stages.push_back(
          {std::move(kernel), alone.inputs.size(), group[i].chained_input, {0, output_rows(alone)}, idle});
    }
    return planned;
  }

  std::vector<std::unique_ptr<PackedKernel>> parts;
  bool miscomputes = false;
};

class QueuedDevice final : public Backend {
 public:
  explicit QueuedDevice(DeviceLog& log) : log_(log) {}

  BackendKind kind() const override { return BackendKind::gpu; }
  bool uses_host_memory() const override { return false; }
  bool has_unified_memory() const override { return log_.unified; }
  bool has_half_arithmetic() const override { return log_.has_half_arithmetic; }
  size_t alignment() const override { return kAlignment; }
  std::vector<KernelEntry> kernels() const override { return {{"queued"}}; }

  Result<Selection> select(Chain chain, int /*choice*/) const override {
    const auto declines = [&](size_t i) {
      return std::holds_alternative<Softmax>(*chain[i].op) || !reference_->select(chain.subspan(i, 1), 0).ok();
    };
    if (declines(0)) return unsupported("the device has no softmax, nor what the reference lacks");
    return Selection{.kernel = "queued", .length = chain.size() > 1 && !declines(1) ? 2 : 1};
  }

  Result<std::unique_ptr<PackedKernel>> pack(Chain group, const Selection& /*selection*/) override {
    auto packed = std::make_unique<Packed>();
    packed->miscomputes = log_.miscomputes;
    ++log_.packs;
    log_.on_pack();
    for (const Operation& operation : group) {
      const Operation alone = unchained(operation);
      TANDEM_ASSIGN(const Selection selection, reference_->select({&alone, 1}, 0));
      TANDEM_ASSIGN(packed->parts.emplace_back(), reference_->pack({&alone, 1}, selection));
    }
    return packed;
  }

  Result<std::unique_ptr<Buffer>> allocate(size_t bytes, MemoryKind /*kind*/) override {
    if (--log_.allocations_until_failure == 0) return failure(StatusCode::out_of_memory, "the device is full");
    return std::make_unique<QueuedBuffer>(
        std::make_shared<QueuedBuffer::Memory>(QueuedBuffer::Memory{std::vector<std::byte>(bytes)}), 0, bytes);
  }
  Result<std::unique_ptr<Stream>> open_stream() override {
    TANDEM_ASSIGN(auto host, reference_->open_stream());
    return std::make_unique<QueuedStream>(std::move(host), log_);
  }

 private:
  DeviceLog& log_;
  std::unique_ptr<Backend> reference_ = *make_reference_backend();
};

}  // namespace

std::unique_ptr<Backend> make_queued_device(DeviceLog& log) { return std::make_unique<QueuedDevice>(log); }

}  // namespace tandem::test
