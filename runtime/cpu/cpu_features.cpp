#include "runtime/cpu/cpu_features.h"

#if defined(__aarch64__) || defined(__arm__)
#include <sys/auxv.h>
#endif

namespace tandem {
namespace {

struct Probe {
  Feature feature;
  std::string_view name;
  bool present;
};

#if defined(__aarch64__) || defined(__arm__)
bool has_bit(unsigned long capabilities, int bit) { return (getauxval(capabilities) >> bit & 1) != 0; }
#endif

// The bits are Linux's hardware capabilities, which older C libraries do not all name.
std::vector<Probe> probe() {
#if defined(__aarch64__)
  return {
      {Feature::neon, "neon", true},
      {Feature::dotprod, "dotprod", has_bit(AT_HWCAP, 20)},
      {Feature::fp16, "fp16", has_bit(AT_HWCAP, 9) && has_bit(AT_HWCAP, 10)},
      {Feature::i8mm, "i8mm", has_bit(AT_HWCAP2, 13)},
      {Feature::sve, "sve", has_bit(AT_HWCAP, 22)},
      {Feature::sve2, "sve2", has_bit(AT_HWCAP2, 1)},
  };
#elif defined(__arm__)
  return {{Feature::neon, "neon", has_bit(AT_HWCAP, 12)}};
#elif defined(__x86_64__)
  __builtin_cpu_init();
  // Every processor with both AVX2 and FMA has F16C.
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
  return {{Feature::avx2, "avx2", avx2}, {Feature::avx512, "avx512", avx2 && avx512}};
#else
  return {};
#endif
}

}  // namespace

Feature detect_features() {
  uint32_t set = 0;
  for (const Probe& found : probe()) set |= found.present ? static_cast<uint32_t>(found.feature) : 0;
  return static_cast<Feature>(set);
}

std::vector<std::string_view> feature_names(Feature set) {
  std::vector<std::string_view> names;
  for (const Probe& known : probe()) {
    if (includes(set, known.feature)) names.push_back(known.name);
  }
  return names;
}

}  // namespace tandem
