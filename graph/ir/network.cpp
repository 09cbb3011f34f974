#include "graph/ir/network.h"

#include "core/errors.h"
#include "core/operation.h"

namespace tandem {
namespace {

std::string quoted_suffix(std::string_view name) { return name.empty() ? "" : concat(" \"", abridged(name), "\""); }

}  // namespace

std::string abridged(std::string_view name) {
  size_t length = 80;
  if (name.size() <= length) return std::string(name);
  // Not in the middle of a UTF-8 character.
  while (length > 0 && (name[length] & 0xc0) == 0x80) --length;
  return concat(name.substr(0, length), "...");
}

std::string describe_node(int32_t origin, std::string_view op, std::string_view name) {
  return concat("node ", origin, " (", op, quoted_suffix(name), ")");
}

std::string describe(const Network& network, const Node& node) {
  return describe_node(node.origin, name_of(node.op), network.tensors[node.outputs[0]].name);
}

std::string describe_tensor(std::string_view role, int64_t index, std::string_view name) {
  return concat(role, " ", index, quoted_suffix(name));
}

}  // namespace tandem
