#pragma once

// The backend's selector tables. A family is one way of computing some operators, and a variant is a family with its
// parameters fixed.

#include <span>
#include <string_view>
#include <vector>

#include "core/backend.h"
#include "runtime/opencl/recipe.h"
#include "runtime/opencl/traits.h"

namespace tandem::opencl {

/// The parameters of the families that have any.
struct Tile {
  /// What one work-item computes.
  int32_t pixels = 1;
  int32_t channels = 4;
  /// Whether a team of work-items shares each sum.
  bool split = false;
  /// The square window and horizontal stride that the variant is compiled for, or 0 for any.
  int32_t taps = 0;
  int32_t stride = 0;
};

struct Request {
  Chain chain;
  const Traits& traits;
  Tile tile;

  const Operation& head() const { return chain.front(); }
  /// Null unless the head is a T.
  template <class T>
  const T* op() const {
    return std::get_if<T>(head().op);
  }
};

enum class Fit : uint8_t { none, possible, preferred };

struct Variant {
  std::string_view name;
  Fit (*fit)(const Request& request);
  /// For a request that fits, whose chain is the group.
  void (*write)(const Request& request, Recipe& recipe);
  Tile tile;
  /// How many operations of the chain it takes, if that can be more than one.
  int (*length)(Chain chain) = nullptr;
};

std::span<const Variant> convolution_variants();
std::span<const Variant> matrix_product_variants();
std::span<const Variant> binary_variants();
std::span<const Variant> elementwise_variants();
std::span<const Variant> reduction_variants();
std::span<const Variant> movement_variants();
std::span<const Variant> indexing_variants();
std::span<const Variant> colour_variants();

std::vector<KernelEntry> variant_names();
/// Null if there is none of that name.
const Variant* find_variant(std::string_view name);
/// The candidates are the preferred variants and then the possible ones, each in the order of their table.
Result<Selection> select_variant(Chain chain, const Traits& traits, int choice);

}  // namespace tandem::opencl
