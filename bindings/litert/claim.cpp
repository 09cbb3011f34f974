#include "bindings/litert/claim.h"

#include <algorithm>

#include "api/handles.h"
#include "core/errors.h"

namespace tandem::delegate {
namespace {

using litert::Storage;
using litert::values_of;
using enum tflite::BuiltinOperator;

Status check(litert::Outcome outcome) {
  return outcome == litert::Outcome::ok ? Status() : invalid("the interpreter does not show its graph");
}

/// The subgraph's nodes, in the order in which they run.
Result<std::vector<SourceNode>> read_nodes(litert::Context& context) {
  litert::Integers* plan = nullptr;
  TANDEM_TRY(check(context.get_plan(&context, &plan)));
  std::vector<SourceNode> nodes;
  for (const int32_t index : values_of(plan)) {
    litert::Node* node = nullptr;
    litert::Registration* kernel = nullptr;
    TANDEM_TRY(check(context.get_node(&context, index, &node, &kernel)));
    const auto code = static_cast<tflite::BuiltinOperator>(kernel->builtin_code);
    const tflite::Mapping* mapping = find_mapping(code, kernel->custom_code != nullptr ? kernel->custom_code : "");
    const bool is_known = mapping != nullptr && kernel->version <= mapping->newest_version;
    const auto options = is_known ? convert_options(mapping->options, node->builtin_options) : std::nullopt;
    const auto inputs = values_of(node->inputs), outputs = values_of(node->outputs);
    nodes.push_back(
        {index,
         code,
         options ? mapping : nullptr,
         options.value_or(NodeOptions()),
         {static_cast<const std::byte*>(node->custom_options), static_cast<size_t>(node->custom_options_size)},
         {inputs.begin(), inputs.end()},
         {outputs.begin(), outputs.end()}});
  }
  return nodes;
}

/// Valid until the next call.
Result<std::span<const litert::NodeSet>> preview(litert::Context& context, const std::vector<int32_t>& list) {
  litert::NodeSet* sets = nullptr;
  int32_t count = 0;
  TANDEM_TRY(check(context.preview_sets(&context, as_array(list), &sets, &count)));
  return std::span<const litert::NodeSet>(sets, count);
}

/// The interpreter tells a graph's outputs only as those of a set of all its nodes.
Result<std::set<int32_t>> find_outputs(litert::Context& context, std::span<const SourceNode> nodes) {
  std::vector<int32_t> list{static_cast<int32_t>(nodes.size())};
  for (const SourceNode& node : nodes) list.push_back(node.index);
  TANDEM_ASSIGN(const auto sets, preview(context, list));
  std::set<int32_t> outputs;
  for (const litert::NodeSet& set : sets) outputs.insert(values_of(set.outputs).begin(), values_of(set.outputs).end());
  return outputs;
}

/// Tries nodes on a builder, and gives up those that fail.
class Trial {
 public:
  Trial(litert::Context& context, Claim& claim) : context_(context), claim_(claim) {}

  /// Claims what could run if all were one partition.
  void choose(std::span<const SourceNode> nodes) {
    for (const SourceNode& node : nodes) {
      for (const int32_t input : node.inputs) ++readers_[input];
    }
    NetworkBuilder builder = new_builder();
    Translator translator(context_, claim_.owner, handed_, builder);
    for (const SourceNode& node : nodes) {
      if (is_eligible(node) && translator.add(node).ok()) {
        claim_.nodes.emplace(node.index, node);
      } else {
        note_unplannable(node);
      }
    }
  }

  /// Whether each real partition works too. A mapping may look into the node before it, which may be in another one.
  Result<bool> confirm() {
    const size_t claimed = claim_.nodes.size();
    if (claimed == 0) return true;
    TANDEM_ASSIGN(const auto sets, preview(context_, list_nodes(claim_)));
    if (sets.size() == 1 && sets[0].outputs->size > 0) return true;
    handed_.clear();
    for (const litert::NodeSet& set : sets) confirm(set);
    return claim_.nodes.size() == claimed;
  }

 private:
  const litert::Tensor& tensor(int32_t index) const { return context_.tensors[index]; }

  NetworkBuilder new_builder() const {
    return NetworkBuilder(Handles::state_of(claim_.settings.context).get(), {}, Budget(claim_.settings.model.limits));
  }

  bool can_read(int32_t input) const {
    if (input == kAbsent) return true;
    if (unplannable_.contains(input)) return false;
    // The interpreter orders partitions without regard to variables, so one with several readers is left to it.
    return !tensor(input).is_variable || readers_.at(input) == 1;
  }

  bool can_write(int32_t output) const {
    return output != kAbsent && !tensor(output).is_variable && tensor(output).storage != Storage::constant &&
           tensor(output).storage != Storage::prepared;
  }

  /// Old models give RESHAPE a second input that has no values, which the interpreter allows no other node to have.
  bool has_dummy_input(const SourceNode& node) const {
    if (node.code != RESHAPE || node.inputs.size() < 2 || node.inputs[1] == kAbsent) return false;
    return tensor(node.inputs[1]).storage != Storage::constant && values_of(tensor(node.inputs[1]).shape).empty();
  }

  bool is_eligible(const SourceNode& node) const {
    return node.mapping != nullptr && !node.outputs.empty() && !has_dummy_input(node) &&
           std::ranges::all_of(node.inputs, [this](int32_t input) { return can_read(input); }) &&
           std::ranges::all_of(node.outputs, [this](int32_t output) { return can_write(output); });
  }

  /// Notes the outputs of another's node whose shapes may follow from values. A partition that read one would be right,
  /// but would be planned again on every run.
  void note_unplannable(const SourceNode& node) {
    const auto may_give_shape = [this](int32_t input) {
      if (input == kAbsent || tensor(input).storage == Storage::constant) return false;
      return unplannable_.contains(input) || tensor(input).type == litert::Type::i32 ||
             tensor(input).type == litert::Type::i64;
    };
    const bool counts_values = node.code == WHERE || node.code == UNIQUE;
    const bool is_opaque = node.code == CUSTOM || node.code == IF || node.code == WHILE || node.code == DELEGATE;
    if (!counts_values && !is_opaque && std::ranges::none_of(node.inputs, may_give_shape)) return;
    for (const int32_t output : node.outputs) {
      if (output == kAbsent) continue;
      if (counts_values || std::ranges::count(values_of(tensor(output).signature), -1) > 0) unplannable_.insert(output);
    }
  }

  void confirm(const litert::NodeSet& set) {
    NetworkBuilder builder = new_builder();
    Translator translator(context_, claim_.owner, handed_, builder);
    for (const int32_t index : values_of(set.nodes)) {
      const SourceNode& node = claim_.nodes.at(index);
      if (set.outputs->size == 0 || !translator.add(node).ok()) {
        claim_.nodes.erase(index);
        continue;
      }
      for (const int32_t output : node.outputs) handed_[output] = builder.network().tensors[translator.find(output)];
    }
  }

  litert::Context& context_;
  Claim& claim_;
  std::map<int32_t, int> readers_;
  std::set<int32_t> unplannable_;
  /// With the shapes that we infer, since the interpreter's are still the file's.
  Handed handed_;
};

}  // namespace

std::vector<int32_t> list_nodes(const Claim& claim) {
  std::vector<int32_t> list{static_cast<int32_t>(claim.nodes.size())};
  for (const auto& [index, node] : claim.nodes) list.push_back(index);
  return list;
}

Result<std::shared_ptr<Claim>> claim_nodes(litert::Context& context, const Settings& settings) {
  TANDEM_ASSIGN(const std::vector<SourceNode> nodes, read_nodes(context));
  auto claim = std::make_shared<Claim>(Claim{settings});
  Trial trial(context, *claim);
  trial.choose(nodes);
  for (bool is_confirmed = false; !is_confirmed;) {
    TANDEM_ASSIGN(is_confirmed, trial.confirm());
  }
  TANDEM_ASSIGN(claim->exposed, find_outputs(context, nodes));
  for (const SourceNode& node : nodes) {
    if (!claim->nodes.contains(node.index)) claim->exposed.insert(node.inputs.begin(), node.inputs.end());
  }
  return claim;
}

}  // namespace tandem::delegate
