#include "graph/ir/fingerprint.h"

#include <bit>
#include <ranges>
#include <type_traits>

#include "core/operation.h"

namespace tandem {
namespace {

// Operators are plain structs, whose padding rules out hashing their bytes. Their fields are found instead, so that a
// new operator or attribute cannot be forgotten here.

struct AnyField {
  template <class T>
  operator T() const;
};

template <class T, class... Fields>
constexpr size_t field_count() {
  if constexpr (requires { T{Fields()..., AnyField()}; }) {
    return field_count<T, Fields..., AnyField>();
  } else {
    return sizeof...(Fields);
  }
}

template <class T>
void add_value(Fingerprint& print, const T& value);

void add_values(Fingerprint& print, const auto&... values) { (add_value(print, values), ...); }

template <class T>
void add_fields([[maybe_unused]] Fingerprint& print, [[maybe_unused]] const T& value) {
  static_assert(field_count<T>() <= 14, "add a line below");
#define TANDEM_ADD_FIELDS(count, ...)          \
  if constexpr (field_count<T>() == (count)) { \
    const auto& [__VA_ARGS__] = value;         \
    add_values(print, __VA_ARGS__);            \
  }
  TANDEM_ADD_FIELDS(1, a)
  TANDEM_ADD_FIELDS(2, a, b)
  TANDEM_ADD_FIELDS(3, a, b, c)
  TANDEM_ADD_FIELDS(4, a, b, c, d)
  TANDEM_ADD_FIELDS(5, a, b, c, d, e)
  TANDEM_ADD_FIELDS(6, a, b, c, d, e, f)
  TANDEM_ADD_FIELDS(7, a, b, c, d, e, f, g)
  TANDEM_ADD_FIELDS(8, a, b, c, d, e, f, g, h)
  TANDEM_ADD_FIELDS(9, a, b, c, d, e, f, g, h, i)
  TANDEM_ADD_FIELDS(10, a, b, c, d, e, f, g, h, i, j)
  TANDEM_ADD_FIELDS(11, a, b, c, d, e, f, g, h, i, j, k)
  TANDEM_ADD_FIELDS(12, a, b, c, d, e, f, g, h, i, j, k, l)
  TANDEM_ADD_FIELDS(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  TANDEM_ADD_FIELDS(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
#undef TANDEM_ADD_FIELDS
}

template <class T>
void add_value(Fingerprint& print, const T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    print.add(std::bit_cast<uint64_t>(double{value}));
  } else if constexpr (std::is_scalar_v<T>) {
    print.add(static_cast<uint64_t>(value));
  } else if constexpr (std::is_same_v<T, Quantization>) {
    add_values(print, static_cast<bool>(value), value.scales(), value.zero_point(), value.axis());
  } else if constexpr (std::ranges::range<T>) {
    print.add(static_cast<uint64_t>(std::ranges::distance(value)));
    for (const auto& item : value) add_value(print, item);
  } else {
    add_fields(print, value);
  }
}

void for_each_tensor(const Network& network, const Node& node, const auto& visit) {
  const NetworkTensor none;
  for (const TensorIndex input : node.inputs) visit(input == kAbsent ? none : network.tensors[input]);
  for (const TensorIndex output : node.outputs) visit(network.tensors[output]);
}

}  // namespace

Fingerprint& Fingerprint::add(uint64_t number) {
  hash_.add(number);
  return *this;
}

Fingerprint& Fingerprint::add(std::string_view text) {
  hash_.add(text);
  return *this;
}

Fingerprint& Fingerprint::add_operators(const Network& network, std::span<const NodeIndex> nodes) {
  TensorIndex chained = kAbsent;
  for (const NodeIndex index : nodes) {
    const Node& node = network.nodes[index];
    add(name_of(node.op));
    std::visit([this](const auto& attributes) { add_value(*this, attributes); }, node.op);
    for (const TensorIndex input : node.inputs) add_value(*this, input == chained);
    for_each_tensor(network, node, [this](const NetworkTensor& tensor) {
      add_values(*this, tensor.info.type, tensor.info.quantization, tensor.is_constant());
      if (tensor.is_constant()) add_values(*this, tensor.info.shape, tensor.stored.info);
    });
    chained = node.outputs[0];
  }
  return *this;
}

Fingerprint& Fingerprint::add_shapes(const Network& network, std::span<const NodeIndex> nodes) {
  for (const NodeIndex node : nodes) {
    for_each_tensor(network, network.nodes[node],
                    [this](const NetworkTensor& tensor) { add_value(*this, tensor.info.shape); });
  }
  return *this;
}

}  // namespace tandem
