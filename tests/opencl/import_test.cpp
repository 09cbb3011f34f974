// SharedMemory of each kind, on drivers that can and cannot import it. A memory file stands in for a dma-buf.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "tests/opencl/mali_fixture.h"

constexpr size_t kBytes = 4096;

/// The layer expects the descriptor first.
struct AHardwareBuffer {
  AHardwareBuffer() { EXPECT_EQ(ftruncate(descriptor, kBytes), 0); }
  AHardwareBuffer(const AHardwareBuffer&) = delete;
  AHardwareBuffer& operator=(const AHardwareBuffer&) = delete;
  ~AHardwareBuffer() {
    EXPECT_EQ(references, 0);
    EXPECT_EQ(locks, 0);
    munmap(address, kBytes);
    close(descriptor);
  }

  int descriptor = memfd_create("buffer", 0);
  void* address = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  uint32_t format = 0x21, usage = 0x33;
  int references = 0, locks = 0, unlocks = 0;
};

#pragma GCC visibility push(default)
extern "C" {
void AHardwareBuffer_acquire(void* buffer) { ++static_cast<AHardwareBuffer*>(buffer)->references; }
void AHardwareBuffer_release(void* buffer) { --static_cast<AHardwareBuffer*>(buffer)->references; }
void AHardwareBuffer_describe(const AHardwareBuffer* buffer, void* description) {
  const uint32_t words[10] = {kBytes, 1, 1, buffer->format, buffer->usage};
  std::memcpy(description, words, sizeof(words));
}
int AHardwareBuffer_lock(AHardwareBuffer* buffer, uint64_t, int32_t, const void*, void** address) {
  ++buffer->locks;
  *address = buffer->address;
  return 0;
}
int AHardwareBuffer_unlock(AHardwareBuffer* buffer, int32_t*) {
  --buffer->locks;
  ++buffer->unlocks;
  return 0;
}
}
#pragma GCC visibility pop

namespace tandem::test {
namespace {

enum class Kind : uint8_t { host, dma_buf, hardware_buffer };

SharedMemory share(const Context& context, Kind kind, AHardwareBuffer& buffer) {
  if (kind == Kind::host) return must(SharedMemory::from_host(context, buffer.address, kBytes));
  if (kind == Kind::dma_buf) return must(SharedMemory::from_dma_buf(context, buffer.descriptor));
  return must(SharedMemory::from_hardware_buffer(context, &buffer));
}

/// The last output, for a seeded input at `offset` and outputs after it.
Answer answer_in(const Model& model, Runner& runner, const SharedMemory& memory, size_t offset) {
  const Tensor values = seeded(model.inputs()[0].info);
  const Tensor input = must(Tensor::wrap(values.info(), memory.data() + offset));
  std::memset(memory.data(), 0, memory.size());
  std::memcpy(input.data(), values.data(), values.info().bytes());
  std::vector<Tensor> outputs;
  for (const Port& port : model.outputs())
    outputs.push_back(must(Tensor::wrap(port.info, memory.data() + (offset += 512))));
  must(runner.run({input}, outputs));
  EXPECT_EQ(values_of<uint8_t>(input), values_of<uint8_t>(values));
  return values_of<uint8_t>(outputs.back());
}

TEST_F(Mali, SharedMemoryIsCopiedOnlyWhereItCannotBeImported) {
  const Graph graph = chain_of(3);
  const Answer expected = cpu_answer_of(graph);
  for (const auto& [gpu, kinds_imported] : {std::pair{"T860", 0}, {"G52", 2}, {"G77", 3}}) {
    const Context context = context_on(gpu);
    const Model model = must(Model::create(context, graph, {BackendKind::gpu}));
    Runner runner = must(Runner::create(model));
    for (const Kind kind : {Kind::host, Kind::dma_buf, Kind::hardware_buffer}) {
      SCOPED_TRACE(concat(gpu, ", kind ", static_cast<int>(kind)));
      const bool imported = static_cast<int>(kind) < kinds_imported;
      AHardwareBuffer buffer;
      const SharedMemory memory = share(context, kind, buffer);
      controls() = {};
      for (const size_t offset : {0, 64, 3, 1024}) {
        controls().copied_bytes = 0;
        EXPECT_EQ(answer_in(model, runner, memory, offset), expected);
        EXPECT_EQ(controls().copied_bytes, imported && offset != 3 ? 0 : 2 * expected.size()) << offset;
      }
      EXPECT_EQ(controls().imports, imported ? 1 : 0);
      EXPECT_EQ(memory.import_to_gpu().code(), imported ? StatusCode::ok : StatusCode::unsupported);
      EXPECT_EQ(answer_of(runner), expected);
    }
  }
}

TEST_F(Mali, SharedMemoryGivesTheSameAnswerWhereverEachNodeRuns) {
  // The first node's result is an output too, which the other processor may have to read.
  const TensorInfo info{DataType::i8, {4, 96}, Quantization(0.05F, 3)};
  Graph graph;
  const TensorId x = graph.input("x", info), first = graph.add(Binary{}, {x, x}, {info});
  graph.output("first", first);
  graph.output("second", graph.add(Binary{BinaryKind::subtract}, {first, x}, {info}));
  const Context context = context_on("G77");
  Answer expected;
  for (const Kind kind : {Kind::host, Kind::dma_buf, Kind::hardware_buffer}) {
    AHardwareBuffer buffer;
    const SharedMemory memory = share(context, kind, buffer);
    for (int sides = 0; sides < 4; ++sides) {
      const auto side = [sides](int node) { return (sides >> node & 1) != 0 ? BackendKind::gpu : BackendKind::cpu; };
      const Model model = must(Model::create(context, graph, {BackendKind::cpu, {{"0", side(0)}, {"1", side(1)}}}));
      Runner runner = must(Runner::create(model));
      buffer.unlocks = 0;
      const Answer answer = answer_in(model, runner, memory, 0);
      if (expected.empty()) expected = answer;
      EXPECT_EQ(answer, expected) << sides;
      EXPECT_EQ(buffer.unlocks, kind == Kind::hardware_buffer ? 2 : 0) << "caches are maintained before and after";
    }
  }
}

TEST(SharedMemory, RefusesWhatItCannotShare) {
  const Context context = new_context();
  AHardwareBuffer buffer;
  EXPECT_TRUE(fails_with(SharedMemory::from_host(context, buffer.address, 100).status(), "multiples of 64"));
  EXPECT_TRUE(fails_with(SharedMemory::from_dma_buf(context, -1).status(), "cannot open the dma-buf"));
  EXPECT_TRUE(fails_with(SharedMemory::from_hardware_buffer(context, nullptr).status(), "is null"));

  const Model model = must(Model::create(context, residual_graph(), {BackendKind::cpu}));
  const int read_only = open(concat("/proc/self/fd/", buffer.descriptor).c_str(), O_RDONLY);
  const SharedMemory memory = must(SharedMemory::from_dma_buf(context, read_only));
  close(read_only);
  const Tensor shared = must(Tensor::wrap(model.inputs()[0].info, memory.data())), own = seeded(shared.info());
  Runner runner = must(Runner::create(model));
  EXPECT_TRUE(fails_with(runner.run({own}, {shared}), "output 0 lies in read-only shared memory"));
  EXPECT_TRUE(runner.run({shared}, {own}).ok());

  buffer.format = 1;
  EXPECT_TRUE(fails_with(SharedMemory::from_hardware_buffer(context, &buffer).status(), "format BLOB"));
}

}  // namespace
}  // namespace tandem::test
