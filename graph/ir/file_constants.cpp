#include "graph/ir/file_constants.h"

#include "core/errors.h"
#include "graph/ir/queries.h"
#include "runtime/os/mapped_file.h"

namespace tandem {
namespace {

constexpr size_t kLargeTableBytes = size_t{4} << 20;

bool is_constant_input(const Network& network, const Node& node, size_t input) {
  return input < node.inputs.size() && node.inputs[input] != kAbsent &&
         network.tensors[node.inputs[input]].is_constant();
}

bool lies_in_file(const Network& network, TensorIndex tensor) {
  return network.file && tensor != kAbsent && network.file->holds(network.tensors[tensor].stored.values.get());
}

}  // namespace

bool is_packed_filter(const Network& network, const Node& node, size_t input) {
  if (input != kFilterInput || !is_convolution(node.op) || !is_constant_input(network, node, input)) return false;
  // The bias is packed together with the filter.
  const bool has_bias = node.inputs.size() > kBiasInput && node.inputs[kBiasInput] != kAbsent;
  return !has_bias || is_constant_input(network, node, kBiasInput);
}

bool is_large_table(const Network& network, const Node& node, size_t input) {
  return input == 0 && op_traits(node.op).reads == ReadPattern::table_lookup &&
         is_constant_input(network, node, input) &&
         network.tensors[node.inputs[input]].info.bytes() >= kLargeTableBytes;
}

bool reads_file(const Network& network, const Node& node) {
  if (!is_large_table(network, node, 0) || !lies_in_file(network, node.inputs[0])) return false;
  // A table that is dequantized first has a copy of its own.
  const NetworkTensor& table = network.tensors[node.inputs[0]];
  return table.stored.info.type == table.info.type;
}

Status check_file(const Network& network) { return network.file ? network.file->check_unchanged() : Status(); }

Result<NetworkTensor> read_from_file(const Network& network, TensorIndex tensor) {
  NetworkTensor read = network.tensors[tensor];
  if (lies_in_file(network, tensor)) {
    TANDEM_ASSIGN(read.stored.values, network.file->copy(read.stored.values.get(), read.stored.info.bytes()));
  }
  return read;
}

Status copy_constants(Network& network) {
  const auto copy = [&network](TensorIndex tensor) -> Status {
    if (!lies_in_file(network, tensor)) return {};
    TANDEM_ASSIGN(network.tensors[tensor], read_from_file(network, tensor));
    return {};
  };
  for (const Node& node : network.nodes) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (!is_packed_filter(network, node, i) && !is_large_table(network, node, i)) TANDEM_TRY(copy(node.inputs[i]));
    }
  }
  for (const TensorIndex sink : sinks_of(network)) TANDEM_TRY(copy(sink));
  return check_file(network);
}

}  // namespace tandem
