// Cross-validation of the GPU's kernels that need something which a test machine may lack. Each test skips without it,
// unless its variable is set, and otherwise fails if those kernels did not run.
//
//   TANDEM_TEST_REQUIRE_CLBLAST  libclblast.so.1, and a driver behind the system's ICD loader
//   TANDEM_TEST_REQUIRE_HALF     a device with cl_khr_fp16

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "core/errors.h"
#include "runtime/opencl/variant.h"
#include "tests/runtime/backends/cross_check.h"

namespace tandem::test {
namespace {

class OptionalKernels : public ::testing::Test {
 protected:
  /// Opens the GPU. `has_need` says whether it has `need`, without which the test is skipped or failed.
  void open(const char* variable, const char* need, bool (*has_need)(const Backend&, const DeviceFacts&)) {
    auto backend = open_opencl_backend({});
    if (backend.ok()) {
      device_ = list_opencl_devices({})->front();
      if (has_need(**backend, device_)) return gpu_.push_back(*std::move(backend));
    }
    const std::string reason =
        backend.ok() ? concat("there is no ", need, " for ", device_.name) : std::string(backend.status().message());
    ASSERT_EQ(std::getenv(variable), nullptr) << reason;
    GTEST_SKIP() << reason;
  }

  void check(const Case& test_case, const Sampling& wanted) {
    const Status status = cross_check(gpu_, test_case, random_.bits(), ran_, wanted);
    EXPECT_TRUE(status.ok()) << test_case.note << status.message();
  }

  std::vector<std::unique_ptr<Backend>> gpu_;
  DeviceFacts device_;
  Random random_{1};
  std::set<std::string> ran_;
};

TEST_F(OptionalKernels, ClblastMatchesReference) {
  open("TANDEM_TEST_REQUIRE_CLBLAST", "CLBlast", [](const Backend& gpu, const DeviceFacts& /*device*/) {
    return std::ranges::any_of(gpu.kernels(),
                               [](const KernelEntry& kernel) { return kernel.name == "clblast" && kernel.available; });
  });
  if (gpu_.empty()) return;

  const auto floats = [](const Shape& shape, bool constant) {
    return Input{.info = {DataType::f32, shape}, .constant = constant, .interval = Interval{-1, 1}};
  };
  Input resized = floats({141, 132}, false);
  resized.resized = Shape{150, 132};
  const Activation relu6{0, 6};
  // CLBlast writes the bare product. A bias or an activation takes one more launch, which works in place.
  const Step steps[] = {
      {FullyConnected{}, {floats({128, 128}, false), floats({128, 128}, false)}},
      {FullyConnected{.activation = relu6}, {floats({129, 130}, false), floats({131, 130}, true)}},
      {FullyConnected{}, {resized, floats({135, 132}, true), floats({135}, true)}},
      {Conv2D{.activation = relu6},
       {floats({2, 9, 8, 133}, false), floats({130, 1, 1, 133}, true), floats({130}, false)}},
  };
  for (const Step& step : steps) {
    ran_.clear();
    check({{step}}, [](const Selection& selection, Chain /*chain*/) { return selection.kernel == "clblast"; });
    EXPECT_TRUE(ran_.contains("clblast")) << "case " << &step - steps;
  }
}

/// Which half arithmetic a kernel is built with, or empty if it only stores float16.
std::string half_arithmetic_of(const Selection& selection, Chain chain, const opencl::Traits& traits) {
  const opencl::Variant& variant = *opencl::find_variant(selection.kernel);
  const std::string options = variant.spec_for(chain.first(selection.length), traits, 0).launches.back().options.text();
  for (const char* option : {"SUM_BLOCK", "HALF_SUMS", "WORK=half"}) {
    if (options.find(option) != std::string::npos) return option;
  }
  return {};
}

TEST_F(OptionalKernels, HalfArithmeticMatchesReference) {
  open("TANDEM_TEST_REQUIRE_HALF", "cl_khr_fp16",
       [](const Backend& /*gpu*/, const DeviceFacts& device) { return device.has("cl_khr_fp16"); });
  if (gpu_.empty()) return;

  // Nearly all the time goes to building programs, so each kernel gets only its first cases in each arithmetic.
  constexpr int kCasesEach = 2;
  const opencl::Traits traits = opencl::traits_of(device_);
  std::map<std::string, std::map<std::string_view, int>> tried;
  const auto wanted = [&](const Selection& selection, Chain chain) {
    const std::string arithmetic = half_arithmetic_of(selection, chain, traits);
    return !arithmetic.empty() && (tried[arithmetic][selection.kernel]++ < kCasesEach || selection.kernel == "binary");
  };
  for (const auto cases_of : {convolution_cases, depthwise_cases, fully_connected_cases, fusion_cases, binary_cases}) {
    for (const Case& test_case : cases_of(random_)) {
      if (test_case.steps[0].inputs[0].info.type == DataType::f16) check(test_case, wanted);
    }
  }
  for (const char* arithmetic : {"SUM_BLOCK", "HALF_SUMS", "WORK=half"}) {
    EXPECT_FALSE(tried[arithmetic].empty()) << "no kernel was built with " << arithmetic;
    std::cout << tried[arithmetic].size() << " kernels ran with " << arithmetic << '\n';
  }
}

}  // namespace
}  // namespace tandem::test
