#pragma once

// The wrapper around every function of the C API. It checks for null arguments, catches exceptions, keeps a failure's
// message for tandem_last_error(), and returns its code.

#include <cstddef>
#include <initializer_list>

#include "core/errors.h"
#include "tandem/c/status.h"

namespace tandem::c_api {

/// The arguments that must not be null, with their names for the message. Make it with TANDEM_NEEDS.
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

/// A non-owning reference to a lambda that returns a Status. With it call() is no template, and is compiled only once.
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

/// Runs `body` unless a needed argument is null.
tandem_status call(const Needs& needs, Body body);

/// call() for objects that remember their first failure, as ops and graphs do. If `*kept` holds one, that is returned
/// and `body` is not run. Otherwise a new failure is stored there. `kept` is null if the object is.
tandem_status change(Status* kept, const Needs& needs, Body body);

/// call() for functions that create a handle. `body` returns a Result, whose value the new handle holds. `*handle` is
/// null after a failure.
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
