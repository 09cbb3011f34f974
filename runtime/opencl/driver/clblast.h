#pragma once

// CLBlast's matrix product, where that library is installed. It is loaded on request, and is never required.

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
  /// CLBlast calls the system's OpenCL itself, so it is left out unless `api` is that one.
  explicit Clblast(const OpenClApi& api) : launch_(api.EnqueueNDRangeKernel) {}
  Clblast(const Clblast&) = delete;
  Clblast& operator=(const Clblast&) = delete;
  /// Drops the programs that CLBlast keeps, which would hold the context alive.
  ~Clblast();

  /// Looks for the library, the first time. Selecting must not allocate, so this comes before any that may want it.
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
