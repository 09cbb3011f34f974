#include "runtime/opencl/driver/clblast.h"

#include <dlfcn.h>

namespace tandem::opencl {

void Clblast::find_functions() const {
  void* const library = dlopen("libclblast.so.1", RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
  if (library == nullptr) return;
  if (dlsym(library, "clEnqueueNDRangeKernel") == reinterpret_cast<void*>(launch_)) {
    sgemm_ = reinterpret_cast<decltype(sgemm_)>(dlsym(library, "CLBlastSgemm"));
    clear_cache_ = reinterpret_cast<decltype(clear_cache_)>(dlsym(library, "CLBlastClearCache"));
  }
  dlclose(library);
  is_loaded_ = sgemm_ != nullptr;
}

void Clblast::load() const {
  std::call_once(sought_, [this] { find_functions(); });
}

Clblast::~Clblast() {
  if (clear_cache_ != nullptr && was_used_ && !driver_is_inherited()) clear_cache_();
}

Status Clblast::multiply(cl_command_queue queue, size_t rows, Matrix inputs, Matrix weights, Matrix product) const {
  constexpr int kRowMajor = 101, kAsIs = 111, kTransposed = 112;
  was_used_ = true;
  // With a beta of zero, the product's old values are not read.
  return check("CLBlastSgemm",
               sgemm_(kRowMajor, kAsIs, kTransposed, rows, product.width, inputs.width, 1, inputs.memory, inputs.offset,
                      inputs.width, weights.memory, weights.offset, weights.width, 0, product.memory, product.offset,
                      product.width, &queue, nullptr));
}

}  // namespace tandem::opencl
