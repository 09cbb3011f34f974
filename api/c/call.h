#pragma once

// What every function of the C API shares: null arguments and exceptions become a status, whose message is kept.

#include <cstddef>
#include <initializer_list>

#include "core/errors.h"
#include "tandem/c/status.h"

namespace tandem::c_api {

/// Arguments that must not be null. Make it with TANDEM_NEEDS.
struct Needs {
  struct Argument {
    Argument(const auto* pointer) : address(static_cast<const void*>(pointer)) {}
    const void* address;
  };
  const char* names;
  std::initializer_list<Argument> arguments;
};
#define TANDEM_NEEDS(...) (::tandem::c_api::Needs{#__VA_ARGS__, {__VA_ARGS__}})

Status check(const Needs& needs);
/// An array may be null if it has no items.
Status check_array(const char* name, const void* items, size_t count);
Status check_index(const char* role, size_t index, size_t count);

/// Refers to a function that returns a Status, so that one copy of call() serves them all.
class Body {
 public:
  template <class Function>
  Body(const Function& function)
      : function_(&function),
        call_([](const void* erased) -> Status { return (*static_cast<const Function*>(erased))(); }) {}
  Status operator()() const { return call_(function_); }

 private:
  const void* function_;
  Status (*call_)(const void*);
};

tandem_status call(const Needs& needs, Body body);

/// call() for a change to an object that keeps its first failure in `kept`, which is null if the object is.
tandem_status change(Status* kept, const Needs& needs, Body body);

/// call() for a `body` that returns the Result which a new handle is to hold.
template <class Handle>
tandem_status create(Handle** handle, const Needs& needs, const auto& body) {
  if (handle != nullptr) *handle = nullptr;
  return call(needs, [&]() -> Status {
    TANDEM_TRY(check_array("the place for the handle", static_cast<const void*>(handle), 1));
    TANDEM_ASSIGN(auto&& value, body());
    *handle = new Handle{std::move(value)};
    return {};
  });
}

}  // namespace tandem::c_api
