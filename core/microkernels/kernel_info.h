#pragma once

// How micro-kernels are listed. Each instruction set exports constant tables of rows, which selection, tests and
// benchmarks all walk.
//
// Files built with extra instruction-set flags include the headers in this folder. Whatever they instantiate must have
// internal linkage, or the linker could hand their copy to baseline code that then dies on an older core. So
// everything here is evaluated or inlined at compile time, or is a template over a vector layer in an unnamed
// namespace, and calls nothing in std::.

#include <cstddef>
#include <cstdint>

namespace tandem {

/// Optional instructions, as a set of bits.
enum class Feature : uint32_t {
  none = 0,
  neon = 1 << 0,
  dotprod = 1 << 1,
  fp16 = 1 << 2,
  i8mm = 1 << 3,
  sve = 1 << 4,
  sve2 = 1 << 5,
  avx2 = 1 << 6,    ///< With FMA and F16C.
  avx512 = 1 << 7,  ///< F, BW, DQ, VL and VNNI.
  all = ~0U,
};

[[gnu::always_inline]] constexpr Feature operator|(Feature a, Feature b) {
  return static_cast<Feature>(static_cast<uint32_t>(a) | static_cast<uint32_t>(b));
}

/// What every row starts with.
struct KernelInfo {
  char name[44];
  Feature needs;
};

/// Names a kernel after the vector layer it is built on, as in "add_f32_neon".
template <class V>
constexpr KernelInfo kernel_info(const char* stem, Feature also_needs = Feature::none) {
  KernelInfo result{.name = {}, .needs = V::kNeeds | also_needs};
  int length = 0;
  for (const char* c = stem; *c != 0; ++c) result.name[length++] = *c;
  result.name[length++] = '_';
  for (const char* c = V::kName; *c != 0; ++c) result.name[length++] = *c;
  result.name[length] = 0;
  return result;
}

/// One instruction set's rows for one kind of kernel, best first.
template <class Row>
struct Table {
  template <size_t kSize>
  consteval Table(const Row (&all)[kSize]) : rows(all), size(kSize) {}

  const Row* rows;
  size_t size;
};

}  // namespace tandem
