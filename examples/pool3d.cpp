// Averages an int8 volume in 2x2x2 blocks on the CPU and on the GPU, and checks that both write the same bytes.

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "must.h"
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

}  // namespace

int main() {
  const Context context = must(Context::create());
  const Tensor volume = must(Tensor::allocate({DataType::i8, {1, 8, 16, 16, 24}, Quantization(0.05F, -3)}));
  std::generate_n(volume.data<int8_t>(), volume.info().bytes(), [n = 0]() mutable { return (n += 37) % 251 - 125; });

  const Tensor on_cpu = must(pool_on(context, BackendKind::cpu, volume));
  const Result<Tensor> on_gpu = pool_on(context, BackendKind::gpu, volume);
  if (on_gpu.status().code() == StatusCode::unavailable) {
    std::printf("There is no GPU to compare with: %s\n", on_gpu.status().message().c_str());
    return 0;
  }
  must(on_gpu.status());

  const bool same = std::memcmp(on_cpu.data(), on_gpu->data(), on_cpu.info().bytes()) == 0;
  std::puts(same ? "Both wrote the same bytes." : "The results differ.");
  return same ? 0 : 1;
}
