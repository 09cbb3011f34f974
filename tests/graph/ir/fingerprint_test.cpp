// Stored cost files are keyed by these hashes. The values are those of release 0.1.0, and must never change.

#include "graph/ir/fingerprint.h"

#include "core/attribute_table.h"
#include "core/operation.h"
#include "tests/support/helpers.h"

namespace tandem::test {
namespace {

/// Of a node that reads a quantized tensor, a float16 constant and nothing. It need not be valid to be hashed.
uint64_t key_of(const Op& op) {
  Network network;
  network.tensors = {{"x", {DataType::i8, {1, 4}, {0.5F, -3}}},
                     {"w", f32({2, 4}), must(Operand::constant(must(Tensor::allocate({DataType::f16, {2, 4}}))))},
                     {"y", f32({1, 2})}};
  network.nodes = {{op, {0, 1, kAbsent}, {2}}};
  const NodeIndex nodes[] = {0};
  return Fingerprint().add_operators(network, nodes).add_shapes(network, nodes).value();
}

TEST(Fingerprints, OfEveryKindOfAttributeAreThoseOfStoredFiles) {
  const std::pair<Op, uint64_t> rows[] = {
      {Conv2D{.stride = {1, 2, 3}, .padding = {.same = true}, .activation = kRelu6}, 0xcc3c7e92b0ddc656U},
      {Pool{.kind = PoolKind::l2, .layout = Layout::channels_first, .ceil = true}, 0x2ff61542cf6d6fedU},
      {Reduce{ReduceKind::sum, 0x80000001, true}, 0xd6caf015b4f8e191U},
      {Slice{{1, 2}, {-1, 1}, {3, 4}}, 0x617856581d5c4730U},
      {PrepareFrame{.from = {.range = ColourRange::limited}, .crop = {1, 2, 3, 4}, .mean = {0.1F, -2, 3}},
       0x81d2c376d5faa69aU},
  };
  for (const auto& [op, key] : rows) EXPECT_EQ(key_of(op), key) << name_of(op);
}

TEST(Fingerprints, OfEveryReleasedOperatorAreThoseOfStoredFiles) {
  Hash all;
  for (attributes::TypeId type = 0; type <= attributes::kId<Lstm>; ++type) {
    Op op;
    attributes::emplace(op, type);
    all.add(key_of(op));
  }
  EXPECT_EQ(all.value(), 0xf5aaf1d7b5267345U);
}

}  // namespace
}  // namespace tandem::test
