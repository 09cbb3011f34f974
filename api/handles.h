#pragma once

// The way from the public handle classes to their private state.

#include <utility>

namespace tandem {

/// Each public class, such as Model, is a handle whose only member points to private state. This is the one friend
/// through which the library reaches that state.
struct Handles {
  static auto& state_of(auto& handle) { return handle.state_; }
  template <class Handle>
  static Handle make(auto state) {
    Handle handle;
    handle.state_ = std::move(state);
    return handle;
  }
};

}  // namespace tandem
