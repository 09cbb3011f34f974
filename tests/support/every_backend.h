#pragma once

#include <cstdlib>

#include "tests/support/helpers.h"

namespace tandem::test {

/// A test that runs on the reference, the CPU, and the GPU if there is one.
class EveryBackend : public ::testing::TestWithParam<BackendKind> {
 public:
  static auto all() { return ::testing::Values(BackendKind::reference, BackendKind::cpu, BackendKind::gpu); }
  static std::string name(const ::testing::TestParamInfo<BackendKind>& test) {
    return std::string(name_of(test.param));
  }

 protected:
  void SetUp() override {
    const Status opened = Operator::check(context_, GetParam(), Unary{}, {f32({1})});
    if (!opened.ok() && std::getenv("TANDEM_TEST_REQUIRE_GPU") == nullptr) GTEST_SKIP() << opened.message();
  }

  Context context_ = new_context();
};

}  // namespace tandem::test
