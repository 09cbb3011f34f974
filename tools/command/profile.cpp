#include "tools/command/profile.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "tools/command/nodes.h"
#include "tools/command/terminal.h"
#include "tools/command/text.h"

namespace tandem::command {
namespace {

constexpr size_t kSlowestShown = 10;

/// Time and work, of one kernel or of all those that start with one operator.
struct Cost {
  double ms = 0;
  int64_t multiply_adds = 0;

  /// Zero for an operator whose multiply-adds are not counted.
  double multiply_adds_per_second() const { return ms > 0 ? 1000 * static_cast<double>(multiply_adds) / ms : 0; }
};

/// A node that has a kernel, with the nodes that are fused into it.
struct KernelCost : Cost {
  const NodeReport* first = nullptr;
  const NodeReport* last = nullptr;
  std::vector<std::string_view> fused_ops;
};

struct OperatorCost : Cost {
  std::string_view op;
  int kernels = 0;
};

/// Slowest first.
std::vector<KernelCost> kernel_costs(const ProfileReport& profile) {
  const std::vector<NodeReport>& nodes = profile.plan.nodes;
  std::vector<KernelCost> kernels(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!nodes[i].backend) continue;
    const bool is_fused = nodes[i].fused_into >= 0;
    KernelCost& kernel = kernels[is_fused ? static_cast<size_t>(nodes[i].fused_into) : i];
    kernel.ms += profile.node_ms[i];
    kernel.multiply_adds += nodes[i].multiply_adds;
    kernel.last = &nodes[i];
    if (is_fused) {
      kernel.fused_ops.emplace_back(nodes[i].op);
    } else {
      kernel.first = &nodes[i];
    }
  }
  std::erase_if(kernels, [](const KernelCost& kernel) { return kernel.first == nullptr; });
  std::ranges::sort(kernels, std::greater(), &Cost::ms);
  return kernels;
}

/// Slowest first.
std::vector<OperatorCost> operator_costs(std::span<const KernelCost> kernels) {
  std::vector<OperatorCost> operators;
  for (const KernelCost& kernel : kernels) {
    const auto found = std::ranges::find(operators, kernel.first->op, &OperatorCost::op);
    OperatorCost& sum = found != operators.end() ? *found : operators.emplace_back(OperatorCost{{}, kernel.first->op});
    sum.ms += kernel.ms;
    sum.multiply_adds += kernel.multiply_adds;
    ++sum.kernels;
  }
  std::ranges::sort(operators, std::greater(), &Cost::ms);
  return operators;
}

std::span<const KernelCost> slowest(std::span<const KernelCost> kernels) {
  return kernels.first(std::min(kernels.size(), kSlowestShown));
}

double total_ms(const ProfileReport& profile) {
  return std::accumulate(profile.node_ms.begin(), profile.node_ms.end(), profile.transfer_ms);
}

/// Of the inputs that are not left out, weights included.
std::vector<Shape> input_shapes_of(const PlanReport& plan, const NodeReport& node) {
  std::vector<Shape> shapes;
  for (const int32_t input : node.inputs) {
    if (input >= 0) shapes.push_back(plan.tensors[input].info.shape);
  }
  return shapes;
}

/// The first two inputs say most: of a convolution, they are its image and its filter.
std::string shapes_text(const PlanReport& plan, const KernelCost& kernel) {
  const std::vector<Shape> inputs = input_shapes_of(plan, *kernel.first);
  std::string text;
  for (size_t i = 0; i < std::min<size_t>(inputs.size(), 2); ++i) text += concat(inputs[i], " ");
  return concat(text, "-> ", first_output(plan, *kernel.last).info);
}

std::string rate_text(const Cost& cost) {
  return cost.multiply_adds > 0 ? with_decimals(cost.multiply_adds_per_second() / 1e9, 2) : "-";
}

Json& set_cost(Json& json, const Cost& cost) {
  return json.set("ms", cost.ms)
      .set("multiply_adds", cost.multiply_adds)
      .set("multiply_adds_per_second", cost.multiply_adds_per_second());
}

Json json_of_kernel(const PlanReport& plan, const KernelCost& kernel) {
  const NodeReport& node = *kernel.first;
  Json inputs = Json::array();
  for (const Shape& shape : input_shapes_of(plan, node)) inputs.push(Json::array_of(shape));
  Json json =
      Json::object().set("index", node.number).set("op", node.op).set("fused", Json::array_of(kernel.fused_ops));
  json.set("name", first_output(plan, node).name).set("input_shapes", inputs);
  json.set("shape", Json::array_of(first_output(plan, *kernel.last).info.shape));
  json.set("backend", backend_name(node)).set("kernel", node.kernel);
  if (!node.cpu_kernel.empty()) json.set("cpu_kernel", node.cpu_kernel);
  return set_cost(json, kernel);
}

}  // namespace

void print_profile(const ProfileReport& profile) {
  const std::vector<KernelCost> kernels = kernel_costs(profile);
  const double total = total_ms(profile);
  const auto share = [total](double ms) { return with_decimals(total > 0 ? 100 * ms / total : 0, 1) + "%"; };

  std::vector<std::vector<std::string>> rows{{"operator", "kernels", "ms", "share", "GMAC/s"}};
  for (const OperatorCost& sum : operator_costs(kernels)) {
    rows.push_back({concat(sum.op), concat(sum.kernels), with_decimals(sum.ms, 3), share(sum.ms), rate_text(sum)});
  }
  if (profile.transfer_ms > 0) {
    rows.push_back({"(transfers)", "-", with_decimals(profile.transfer_ms, 3), share(profile.transfer_ms), "-"});
  }
  print_line("");
  print_table(rows);

  rows = {{"node", "operator", "ms", "share", "GMAC/s", "shapes", "backend", "kernel", "name"}};
  for (const KernelCost& kernel : slowest(kernels)) {
    const NodeReport& node = *kernel.first;
    std::string ops = node.op;
    for (const std::string_view fused : kernel.fused_ops) ops += concat("+", fused);
    const bool is_split = !node.cpu_kernel.empty();
    rows.push_back({concat(node.number), ops, with_decimals(kernel.ms, 3), share(kernel.ms), rate_text(kernel),
                    shapes_text(profile.plan, kernel), concat(backend_name(node), is_split ? "+cpu" : ""),
                    concat(node.kernel, is_split ? "+" : "", node.cpu_kernel),
                    short_name(first_output(profile.plan, node).name)});
  }
  print_line("");
  print_table(rows);
}

Json json_of_profile(const ProfileReport& profile) {
  const std::vector<KernelCost> kernels = kernel_costs(profile);
  Json operators = Json::array();
  for (const OperatorCost& sum : operator_costs(kernels)) {
    Json entry = Json::object().set("op", sum.op).set("kernels", sum.kernels);
    operators.push(set_cost(entry, sum));
  }
  Json nodes = Json::array();
  for (const KernelCost& kernel : slowest(kernels)) nodes.push(json_of_kernel(profile.plan, kernel));
  return Json::object()
      .set("total_ms", total_ms(profile))
      .set("transfer_ms", profile.transfer_ms)
      .set("operators", operators)
      .set("slowest_nodes", nodes);
}

}  // namespace tandem::command
