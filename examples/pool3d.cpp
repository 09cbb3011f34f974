// Averages an int8 volume in 2x2x2 blocks on the CPU and on the GPU, and checks that both write the same bytes.

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "tandem/tandem.h"

using namespace tandem;

namespace {

Result<Tensor> pool_on(const Context& context, BackendKind backend, const Tensor& volume) {
  const Pool average{.kind = PoolKind::average, .window = {2, 2, 2}, .stride = {2, 2, 2}};
  Result<Operator> pool = Operator::create(context, backend, average, {volume.info()});
  if (!pool.ok()) return pool.status();
  Result<Tensor> pooled = Tensor::allocate(pool->outputs()[0]);
  if (!pooled.ok()) return pooled;
  if (Status status = pool->run({volume}, {*pooled}); !status.ok()) return status;

  std::printf("%s: %s -> %s by %s\n", std::string(name_of(backend)).c_str(), to_string(volume.info()).c_str(),
              to_string(pooled->info()).c_str(), std::string(pool->kernel()).c_str());
  return pooled;
}

int fail(const Status& status) {
  std::fprintf(stderr, "%s\n", status.message().c_str());
  return 1;
}

}  // namespace

int main() {
  const Result<Context> context = Context::create();
  if (!context.ok()) return fail(context.status());
  const Result<Tensor> volume = Tensor::allocate({DataType::i8, {1, 8, 16, 16, 24}, Quantization(0.05F, -3)});
  if (!volume.ok()) return fail(volume.status());
  std::generate_n(volume->data<int8_t>(), volume->info().bytes(), [n = 0]() mutable { return (n += 37) % 251 - 125; });

  const Result<Tensor> on_cpu = pool_on(*context, BackendKind::cpu, *volume);
  if (!on_cpu.ok()) return fail(on_cpu.status());
  const Result<Tensor> on_gpu = pool_on(*context, BackendKind::gpu, *volume);
  if (on_gpu.status().code() == StatusCode::unavailable) {
    std::printf("There is no GPU to compare with: %s\n", on_gpu.status().message().c_str());
    return 0;
  }
  if (!on_gpu.ok()) return fail(on_gpu.status());

  const bool same = std::memcmp(on_cpu->data(), on_gpu->data(), on_cpu->info().bytes()) == 0;
  std::puts(same ? "Both wrote the same bytes." : "The results differ.");
  return same ? 0 : 1;
}
