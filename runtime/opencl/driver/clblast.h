#pragma once

// CLBlast's float32 matrix product, which the tuner tries as one more variant if that library is installed. It is
// loaded with dlopen, and is never required.

#include <atomic>
#include <cstddef>
#include <mutex>
#include <string_view>

#include "runtime/opencl/driver/api.h"

namespace tandem::opencl {

/// Dense rows of float32. The offset is in elements.
struct Matrix {
  cl_mem memory = nullptr;
  size_t offset = 0;
  size_t width = 0;
};

/// The name of its variant.
inline constexpr std::string_view kClblastKernel = "clblast";

class Clblast {
 public:
  /// CLBlast calls the system's OpenCL library directly, so it is used only if `api` came from that same library.
  explicit Clblast(const OpenClApi& api) : launch_(api.EnqueueNDRangeKernel) {}
  Clblast(const Clblast&) = delete;
  Clblast& operator=(const Clblast&) = delete;
  /// Drops the programs that CLBlast keeps, which would hold the context alive.
  ~Clblast();

  /// Looks for the library on the first call. That allocates, which Backend::select() must not, so call this before any
  /// selection that may want CLBlast.
  void load() const;
  bool is_loaded() const { return is_loaded_; }
  /// Queues `rows` of product = inputs x transposed weights. The first call compiles, and any may
  /// allocate.
  Status multiply(cl_command_queue queue, size_t rows, Matrix inputs, Matrix weights, Matrix product) const;

 private:
  void find_functions() const;

  decltype(OpenClApi::EnqueueNDRangeKernel) launch_;
  mutable std::once_flag sought_;
  mutable int (*sgemm_)(int layout, int a_form, int b_form, size_t m, size_t n, size_t k, float alpha, cl_mem a,
                        size_t a_offset, size_t a_pitch, cl_mem b, size_t b_offset, size_t b_pitch, float beta,
                        cl_mem c, size_t c_offset, size_t c_pitch, cl_command_queue* queue, cl_event* event) = nullptr;
  mutable int (*clear_cache_)() = nullptr;
  mutable std::atomic<bool> is_loaded_ = false;
  mutable std::atomic<bool> was_used_ = false;
};

}  // namespace tandem::opencl
