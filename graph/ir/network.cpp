#include "graph/ir/network.h"

#include "core/errors.h"
#include "core/operation.h"
#include "tandem/inspection.h"

namespace tandem {
namespace {

std::string quoted_suffix(std::string_view name) { return name.empty() ? "" : concat(" \"", short_name(name), "\""); }

}  // namespace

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
