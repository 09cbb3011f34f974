// The C API's tandem_op: makes an Op, and sets its attributes, by the names in core/op_list.inc.

#include <cmath>
#include <cstring>
#include <limits>

#include "api/c/conversions.h"
#include "core/attribute_table.h"

namespace tandem::c_api {
namespace {

using attributes::entries, attributes::Entry, attributes::is_enum, attributes::is_struct, attributes::kId,
    attributes::kNothing, attributes::PerColour, attributes::TypeId;

std::string names_in(TypeId owner) {
  std::string names;
  for (const Entry& entry : entries()) {
    if (entry.owner == owner) names.append(names.empty() ? "" : ", ").append(entry.name);
  }
  return names.empty() ? "none" : names;
}

Result<const Entry*> find(TypeId owner, const char* kind, std::string_view name) {
  for (const Entry& entry : entries()) {
    if (entry.owner == owner && name == entry.name) return &entry;
  }
  return invalid("there is no ", kind, " \"", name, "\"; there are: ", names_in(owner));
}

/// An attribute of one op.
struct Place {
  TypeId type;
  std::byte* address;

  /// Follows a path such as "stride.height" to something that has no parts.
  Status descend(std::string_view path) {
    for (;;) {
      const size_t dot = path.find('.');
      TANDEM_ASSIGN(const Entry* entry, find(is_struct(type) ? type : kNothing, "attribute", path.substr(0, dot)));
      *this = {entry->type, address + entry->value};
      if (dot == std::string_view::npos) break;
      path.remove_prefix(dot + 1);
    }
    return is_struct(type) ? invalid("set each of its parts: ", names_in(type)) : Status();
  }

  Status set(const char* choice) const {
    if (!is_enum(type)) return invalid("it takes numbers, not a choice");
    TANDEM_ASSIGN(const Entry* entry, find(type, "choice", choice));
    *address = std::byte{entry->value};
    return {};
  }

  Status set(std::span<const double> values) const {
    if (is_enum(type)) return invalid("it takes one of the choices: ", names_in(type));
    const bool per_axis = type == kId<Shape> || type == kId<PerAxis>;
    const size_t most = per_axis ? kMaxRank : type == kId<PerColour> ? 3 : 1;
    if (per_axis ? values.size() > most : values.size() != most) {
      return invalid("it takes ", per_axis ? "at most " : "", most, most == 1 ? " number" : " numbers", ", not ",
                     values.size());
    }
    if (type == kId<Shape>) *reinterpret_cast<Shape*>(address) = {};
    for (size_t i = 0; i < values.size(); ++i) TANDEM_TRY(set(i, values[i]));
    return {};
  }

  Status set(size_t index, double value) const {
    if (type == kId<float> || type == kId<PerColour>) {
      if (!std::isinf(value) && !(std::abs(value) <= std::numeric_limits<float>::max())) {
        return invalid("it takes a float, not ", value);
      }
      reinterpret_cast<float*>(address)[index] = static_cast<float>(value);
      return {};
    }
    const int64_t lowest = type == kId<bool> || type == kId<uint32_t> ? 0 : INT32_MIN;
    const int64_t highest = type == kId<bool> ? 1 : lowest + UINT32_MAX;
    if (value < static_cast<double>(lowest) || value > static_cast<double>(highest) || value != std::floor(value)) {
      return invalid("it takes a whole number from ", lowest, " to ", highest, ", not ", value);
    }
    const auto whole = static_cast<int32_t>(static_cast<int64_t>(value));
    if (type == kId<bool>) {
      *reinterpret_cast<bool*>(address) = whole != 0;
    } else if (type == kId<Shape>) {
      reinterpret_cast<Shape*>(address)->push_back(whole);
    } else {
      reinterpret_cast<int32_t*>(address)[index] = whole;
    }
    return {};
  }
};

/// Sets a choice if there is one, and otherwise numbers.
tandem_status set(tandem_op* op, const char* attribute, const Needs& needs, const char* choice, const double* values,
                  size_t count) {
  return change(op != nullptr ? &op->failure : nullptr, needs, [&] {
    TANDEM_TRY(check_array("values", values, count));
    Place place{static_cast<TypeId>(op->value.index()), op->attributes};
    Status status = place.descend(attribute);
    if (status.ok()) status = choice != nullptr ? place.set(choice) : place.set({values, count});
    return status.ok() ? status : within(status, "attribute \"", attribute, "\"");
  });
}

}  // namespace
}  // namespace tandem::c_api

using namespace tandem;
using namespace tandem::c_api;

tandem_status tandem_op_create(const char* name, tandem_op** op) {
  if (op != nullptr) *op = nullptr;
  return call(TANDEM_NEEDS(name, op), [&]() -> Status {
    TANDEM_ASSIGN(const attributes::Entry* entry, find(attributes::kAnyOp, "operator", name));
    *op = new tandem_op;
    (*op)->attributes = attributes::emplace((*op)->value, entry->type);
    return {};
  });
}

void tandem_op_destroy(tandem_op* op) { delete op; }

tandem_status tandem_op_set_number(tandem_op* op, const char* attribute, double value) {
  return tandem_op_set_numbers(op, attribute, &value, 1);
}

tandem_status tandem_op_set_numbers(tandem_op* op, const char* attribute, const double* values, size_t count) {
  return set(op, attribute, TANDEM_NEEDS(op, attribute), nullptr, values, count);
}

tandem_status tandem_op_set_choice(tandem_op* op, const char* attribute, const char* choice) {
  return set(op, attribute, TANDEM_NEEDS(op, attribute, choice), choice, nullptr, 0);
}
