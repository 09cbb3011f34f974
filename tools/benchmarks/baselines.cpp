#include "tools/benchmarks/baselines.h"

#include <random>
#include <vector>

#include "runtime/opencl/driver/stream.h"

namespace tandem::benchmarks {
namespace {

using opencl::Handle;

/// A queue, buffers of random floats, and perhaps a kernel.
struct Rig {
  static Result<std::shared_ptr<Rig>> make(Backend& gpu, std::initializer_list<size_t> floats) {
    auto rig = std::make_shared<Rig>();
    TANDEM_ASSIGN(rig->stream, gpu.open_stream());
    std::minstd_rand random(1);
    rig->host.resize(std::max(floats));
    for (float& value : rig->host) value = std::uniform_real_distribution<float>(-1, 1)(random);
    for (const size_t count : floats) {
      TANDEM_ASSIGN(rig->buffers.emplace_back(), gpu.allocate(count * sizeof(float), MemoryKind::device));
      TANDEM_TRY(rig->stream->write(rig->host.data(), rig->buffers.back()->at(0), count * sizeof(float)));
    }
    TANDEM_TRY(rig->stream->finish());
    return rig;
  }

  opencl::Queue& queue() const { return static_cast<opencl::Queue&>(*stream); }
  cl_mem memory(size_t index) const { return opencl::memory_of(buffers[index]->at(0)); }

  std::vector<float> host;
  std::vector<std::unique_ptr<Buffer>> buffers;
  Handle<cl_program> program;
  Handle<cl_kernel> kernel;
  std::unique_ptr<Stream> stream;
};

}  // namespace

Result<std::function<Status()>> launch_floor(Backend& gpu) {
  constexpr size_t kUploadBytes = 150'528, kDownloadBytes = 1024;
  TANDEM_ASSIGN(const std::shared_ptr<Rig> rig, Rig::make(gpu, {kUploadBytes / sizeof(float)}));
  const opencl::Device& device = rig->queue().device();
  const OpenClApi& api = device.api();
  const char* source = "kernel void touch(global float* x) { x[get_global_id(0)] += 1; }";
  TANDEM_ASSIGN(rig->program,
                TANDEM_CL_CREATE(api, CreateProgramWithSource, ReleaseProgram, device.context(), 1, &source, nullptr));
  TANDEM_TRY(TANDEM_CL(api, BuildProgram, rig->program.get(), 0, nullptr, "", nullptr, nullptr));
  TANDEM_ASSIGN(rig->kernel, TANDEM_CL_CREATE(api, CreateKernel, ReleaseKernel, rig->program.get(), "touch"));
  cl_mem memory = rig->memory(0);
  TANDEM_TRY(TANDEM_CL(api, SetKernelArg, rig->kernel.get(), 0, sizeof(cl_mem), static_cast<const void*>(&memory)));
  return std::function([rig]() -> Status {
    TANDEM_TRY(rig->stream->write(rig->host.data(), rig->buffers[0]->at(0), kUploadBytes));
    for (int launch = 0; launch < 65; ++launch)
      TANDEM_TRY(rig->queue().launch(rig->kernel.get(), {64, 1, 1}, {64, 1, 1}));
    TANDEM_TRY(rig->stream->read(rig->buffers[0]->at(0), rig->host.data(), kDownloadBytes));
    return rig->stream->finish();
  });
}

Result<std::function<Status()>> clblast_product(Backend& gpu, const Product& product, int repeats) {
  const size_t rows = product.rows, columns = product.columns, depth = product.depth;
  TANDEM_ASSIGN(const std::shared_ptr<Rig> rig, Rig::make(gpu, {rows * depth, columns * depth, rows * columns}));
  const opencl::Clblast& clblast = rig->queue().device().clblast();
  clblast.load();
  if (!clblast.is_loaded()) return failure(StatusCode::unavailable, "CLBlast is not installed");
  return std::function([=, &clblast]() -> Status {
    for (int repeat = 0; repeat < repeats; ++repeat) {
      TANDEM_TRY(clblast.multiply(rig->queue().handle(), rows, {rig->memory(0), 0, depth}, {rig->memory(1), 0, depth},
                                  {rig->memory(2), 0, columns}));
    }
    return rig->stream->finish();
  });
}

}  // namespace tandem::benchmarks
