#pragma once

// The backend's selector tables. A family is one way of computing some operators, and a variant is a family with its
// parameters fixed.

#include <span>
#include <string_view>
#include <vector>

#include "core/backend.h"
#include "runtime/opencl/driver/traits.h"
#include "runtime/opencl/kernel_spec.h"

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
  /// Whether the weights are read as an image.
  bool image = false;
  /// The tiles of a work-group that stages its loads in local memory, or 0 if it does not.
  int32_t down = 0;
  int32_t across = 0;
};

struct Request {
  Chain chain;
  const Traits& traits;
  Tile tile;
  /// How many work-items a split variant should give each sum, or 0 to leave that to it.
  int32_t split_k = 0;

  const Operation& head() const { return chain.front(); }
  /// Null unless the head is a T.
  template <class T>
  const T* op() const {
    return std::get_if<T>(head().op);
  }
};

enum class Fit : uint8_t { none, possible, preferred };

/// What a variant makes of a chain that it fits.
struct FusionExtent {
  int length = 1;
  bool takes_pixel_pitch = false;
};

struct Variant {
  std::string_view name;
  Fit (*fit)(const Request& request);
  /// For a request that fits, whose chain is the group.
  void (*write)(const Request& request, KernelSpec& spec);
  Tile tile;
  /// Null for the default.
  FusionExtent (*fuse)(const Request& request) = nullptr;
  /// Null if every device has what it needs.
  bool (*available)(const Traits& traits, const Tile& tile) = nullptr;

  Fit fit_for(Chain chain, const Traits& traits) const;
  /// For a chain that it fits.
  Selection selection_for(Chain chain, const Traits& traits) const;
  KernelSpec spec_for(Chain group, const Traits& traits, int32_t split_k) const;
};

std::span<const Variant> convolution_variants();
std::span<const Variant> matrix_product_variants();
std::span<const Variant> depthwise_variants();
std::span<const Variant> chain_variants();
std::span<const Variant> binary_variants();
std::span<const Variant> elementwise_variants();
std::span<const Variant> pooling_variants();
std::span<const Variant> reduction_variants();
std::span<const Variant> movement_variants();
std::span<const Variant> indexing_variants();
std::span<const Variant> colour_variants();

std::vector<KernelEntry> variant_names(const Traits& traits);
/// Null if there is none of that name.
const Variant* find_variant(std::string_view name);
/// The candidates are the preferred variants and then the possible ones, each in the order of their table.
Result<Selection> select_variant(Chain chain, const Traits& traits, int choice);

}  // namespace tandem::opencl
