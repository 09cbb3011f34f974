#pragma once

#include "tandem/tandem_c.h"
#include "tests/support/helpers.h"

namespace tandem::test {

inline void must(tandem_status status) {
  if (status != TANDEM_OK) throw std::runtime_error(tandem_last_error());
}

inline ::testing::AssertionResult fails_with(tandem_status status, std::string_view part,
                                             tandem_status code = TANDEM_INVALID_ARGUMENT) {
  if (status != code) return ::testing::AssertionFailure() << "the status is " << status << ": " << tandem_last_error();
  return contains(tandem_last_error(), part);
}

/// Owns a handle, and stands for it in calls.
template <class Handle, void (*kDestroy)(Handle*)>
class Owned {
 public:
  explicit Owned(const auto& create, const auto&... arguments) { must(create(arguments..., &handle_)); }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { kDestroy(handle_); }
  operator Handle*() const { return handle_; }
  Handle* operator->() const { return handle_; }

 private:
  Handle* handle_ = nullptr;
};

using COp = Owned<tandem_op, tandem_op_destroy>;

}  // namespace tandem::test
