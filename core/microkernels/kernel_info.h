#pragma once

// How micro-kernels are listed. A micro-kernel is an inner loop for one instruction set: it never allocates, starts
// threads or keeps state. Each kind has a struct that derives from KernelInfo and adds function pointers and tile
// sizes. Each instruction set exports constant Tables of those, which selection, tests and benchmarks all read.
//
// Files that are built with extra instruction-set flags include the headers in this folder. Whatever they instantiate
// must have internal linkage. Otherwise the linker could give their copy of a function to baseline code, which would
// then hit an illegal instruction on an older core. So everything here is evaluated or inlined at compile time, or is a
// template over a vector layer from an unnamed namespace, and nothing calls a function of std::.

#include <cstddef>
#include <cstdint>

namespace tandem {

/// Optional instruction-set extensions, as a set of bits.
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

/// The base of every micro-kernel's description: the name that `tandem inspect` shows, and the features that the
/// processor must have.
struct KernelInfo {
  char name[44];
  Feature needs;
};

/// Names a kernel after the vector layer V that it is built on: the stem "add_f32" gives "add_f32_neon".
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

/// One instruction set's micro-kernels of one kind, best first.
template <class Row>
struct Table {
  template <size_t kSize>
  consteval Table(const Row (&all)[kSize]) : rows(all), size(kSize) {}

  const Row* rows;
  size_t size;
};

}  // namespace tandem
