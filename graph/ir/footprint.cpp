#include "graph/ir/footprint.h"

#include <algorithm>

#include "core/integers.h"
#include "core/ops/convolution.h"
#include "graph/ir/queries.h"

namespace tandem {
namespace {

/// No kernel pads its output channels or the length of its sums to more than these.
constexpr int64_t kTileChannels = 64;
constexpr int64_t kTileDepth = 16;
/// A bias, a multiplier and a shift, or a resized line's two neighbours and their weights.
constexpr int64_t kEntryBytes = 32;
/// A convolution with more taps than this in an image keeps no table of them.
constexpr int64_t kMostTabledTaps = 1 << 22;

int64_t bytes_of(const Network& network, TensorIndex tensor) {
  return static_cast<int64_t>(network.tensors[tensor].info.bytes());
}

int64_t convolution_bytes(const Network& network, const Node& node) {
  const Convolution conv = geometry_of(network, node);
  const auto weight_bytes = static_cast<int64_t>(size_of(network.tensors[node.inputs[kFilterInput]].info.type));
  // A depthwise kernel may widen its weights, and pad each column of taps.
  const int64_t element = conv.depthwise ? 8 : weight_bytes;
  const int64_t groups = conv.depthwise ? 1 : conv.groups;
  const int64_t channels = groups * round_up<int64_t>(conv.output_channels / groups, kTileChannels);
  const int64_t depth = round_up(int64_t{conv.taps()} * conv.group_inputs(), kTileDepth);
  const int64_t pixels = std::min(int64_t{conv.height.output} * conv.width.output, kMostTabledTaps + 1);
  const int64_t taps = conv.depthwise || conv.is_pointwise() ? 0 : pixels * conv.taps();
  return channels * (depth * element + kEntryBytes) + (taps <= kMostTabledTaps ? 4 * taps : 0);
}

int64_t table_bytes(const Network& network, const Node& node) {
  const TensorInfo& output = network.tensors[node.outputs[0]].info;
  if (std::holds_alternative<Resize>(node.op) || std::holds_alternative<PrepareFrame>(node.op)) {
    return kEntryBytes * *std::ranges::max_element(output.shape);
  }
  if (std::holds_alternative<DecodeDetections>(node.op) || std::holds_alternative<SuppressOverlaps>(node.op)) {
    return 2 * bytes_of(network, node.inputs[0]);
  }
  // A function of a 16-bit integer is looked up, and so is each input that a join rescales.
  if (output.type != DataType::i16) return 0;
  const auto is_looked_up = [&](TensorIndex input) {
    return std::holds_alternative<Unary>(node.op) || (std::holds_alternative<Concatenate>(node.op) &&
                                                      network.tensors[input].info.quantization != output.quantization);
  };
  return int64_t{2 << 16} * std::ranges::count_if(node.inputs, is_looked_up);
}

}  // namespace

int64_t kernel_bytes(const Network& network, const Node& node) {
  if (!needs_kernel(network, node)) return 0;
  if (is_convolution(node.op)) return convolution_bytes(network, node);
  int64_t bytes = table_bytes(network, node);
  for (const TensorIndex input : node.inputs) {
    if (input != kAbsent && network.tensors[input].is_constant()) bytes += bytes_of(network, input);
  }
  return bytes;
}

int64_t standing_bytes(const Network& network) {
  int64_t bytes = port_bytes(network);
  for (const Node& node : network.nodes) bytes += kernel_bytes(network, node);
  return bytes;
}

int64_t port_bytes(const Network& network) {
  int64_t bytes = 0;
  for (const TensorIndex source : sources_of(network)) bytes += bytes_of(network, source);
  for (const TensorIndex sink : sinks_of(network)) bytes += bytes_of(network, sink);
  return bytes;
}

int64_t activation_bytes(const Network& network) {
  // From the last node to the first, a storage comes alive at a reader and dies at its writer.
  enum class Life : uint8_t { unseen, live, port };
  const std::vector<TensorIndex> storage_of = find_storage(network);
  std::vector<Life> lives(network.tensors.size());
  for (const TensorIndex source : sources_of(network)) lives[source] = Life::port;
  for (const TensorIndex sink : sinks_of(network)) lives[storage_of[sink]] = Life::port;
  int64_t live = 0;
  int64_t most = 0;
  const auto use = [&](TensorIndex tensor) {
    if (tensor == kAbsent || network.tensors[tensor].is_constant() || lives[storage_of[tensor]] != Life::unseen) return;
    lives[storage_of[tensor]] = Life::live;
    live += bytes_of(network, tensor);
  };
  for (auto node = network.nodes.rbegin(); node != network.nodes.rend(); ++node) {
    if (is_view(node->op)) continue;
    std::ranges::for_each(node->inputs, use);
    std::ranges::for_each(node->outputs, use);
    most = std::max(most, live);
    for (const TensorIndex output : node->outputs) live -= lives[output] == Life::live ? bytes_of(network, output) : 0;
  }
  return most;
}

}  // namespace tandem
