#pragma once

// Deciding which of a subgraph's nodes to take.

#include <map>
#include <set>

#include "bindings/litert/settings.h"
#include "bindings/litert/translator.h"

namespace tandem::delegate {

/// What the partitions of one subgraph share. It refers to no delegate, which may therefore go first.
struct Claim {
  Settings settings;
  /// By the interpreter's numbers.
  std::map<int32_t, SourceNode> nodes;
  /// The tensors that the app, or a node that is not ours, may read.
  std::set<int32_t> exposed;
  /// Stands for the model's memory, which the interpreter keeps for longer than its nodes.
  std::shared_ptr<const void> owner = std::make_shared<char>();
  /// Only constants, as of each partition's last shapes.
  Handed handed;
};

/// Takes each node that maps and validates within the partition that it will be in, given the shapes that the graph's
/// inputs have now. Call it during Delegate::prepare.
Result<std::shared_ptr<Claim>> claim_nodes(litert::Context& context, const Settings& settings);

/// The words of a litert::Integers that lists the claim's nodes.
std::vector<int32_t> list_nodes(const Claim& claim);

inline const litert::Integers* as_array(const std::vector<int32_t>& words) {
  return reinterpret_cast<const litert::Integers*>(words.data());
}

}  // namespace tandem::delegate
