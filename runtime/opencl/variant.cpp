#include "runtime/opencl/variant.h"

#include "core/errors.h"
#include "core/ops/convolution.h"

namespace tandem::opencl {
namespace {

constexpr std::span<const Variant> (*kTables[])() = {matrix_product_variants, convolution_variants, binary_variants,
                                                     elementwise_variants,    reduction_variants,   movement_variants,
                                                     indexing_variants,       colour_variants};

const Variant* first_variant(const auto& wanted) {
  for (const auto table : kTables) {
    for (const Variant& variant : table()) {
      if (wanted(variant)) return &variant;
    }
  }
  return nullptr;
}

}  // namespace

std::vector<KernelEntry> variant_names() {
  std::vector<KernelEntry> entries;
  for (const auto table : kTables) {
    for (const Variant& variant : table()) entries.push_back({.name = variant.name});
  }
  return entries;
}

const Variant* find_variant(std::string_view name) {
  return first_variant([name](const Variant& variant) { return variant.name == name; });
}

Result<Selection> select_variant(Chain chain, const Traits& traits, int choice) {
  // The convolution family reads no int16 weights, and their own has one variant.
  if (choice > 0 && is_int16_product(chain[0])) return unsupported("OpenCL has no further kernel for int16 weights");
  int seen = 0;
  for (const Fit fit : {Fit::preferred, Fit::possible}) {
    const Variant* found = first_variant(
        [&](const Variant& variant) { return variant.fit({chain, traits, variant.tile}) == fit && seen++ == choice; });
    if (found == nullptr) continue;
    return Selection{.kernel = found->name, .length = found->length ? found->length(chain) : 1, .choice = choice};
  }
  return unsupported("OpenCL has no ", seen > 0 ? "further " : "", "kernel for ", name_of(*chain[0].op), " of ",
                     chain[0].input());
}

}  // namespace tandem::opencl
