#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "graph/ir/network.h"
#include "runtime/hash.h"

namespace tandem {

/// A Hash that also takes the nodes of a network.
class Fingerprint {
 public:
  Fingerprint& add(uint64_t number);
  Fingerprint& add(std::string_view text);
  /// The operators, their attributes, their tensors' types and quantization, and the shapes of their constants.
  Fingerprint& add_operators(const Network& network, std::span<const NodeIndex> nodes);
  /// The shapes of all the nodes' tensors.
  Fingerprint& add_shapes(const Network& network, std::span<const NodeIndex> nodes);

  uint64_t value() const { return hash_.value(); }

 private:
  Hash hash_;
};

}  // namespace tandem
