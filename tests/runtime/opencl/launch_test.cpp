// What the backend decides from a device's facts alone: the shapes of work-groups, and the default variants.

#include <gtest/gtest.h>

#include <array>

#include "runtime/opencl/nd_range.h"
#include "runtime/opencl/variant.h"

namespace tandem::opencl {
namespace {

Traits mali_traits() {
  return traits_of({.type = DeviceType::gpu,
                    .compute_units = 4,
                    .max_work_group = 256,
                    .max_work_group_depth = 256,
                    .local_memory_bytes = 32 << 10,
                    .unified_memory = true,
                    .extensions = {"cl_khr_fp16", "cl_arm_integer_dot_product_int8"},
                    .family = std::string(kValhall)});
}

TEST(WorkGroups, FitTheSizeAndKeepCooperatingItemsTogether) {
  Traits traits = mali_traits();
  traits.work_group_depth = 2;
  for (const int64_t items : {1, 3, 12, 18, 250}) {
    for (const int64_t line : {1, 7, 112}) {
      for (const int32_t cooperating : {1, 4, 64}) {
        const Grid grid{.units = line * 9, .line = line, .items = items, .cooperating = cooperating, .dimensions = 3};
        const auto [x, y, z] = work_group_shape(grid, 64, traits);
        EXPECT_LE(x * y * z, 64U);
        EXPECT_EQ(y % cooperating, 0U);
        EXPECT_LE(z, 2U);
      }
    }
  }
}

TEST(WorkGroups, WasteNoLaneOnUsualChannels) {
  const Traits traits = mali_traits();
  for (const int64_t items : {2, 3, 4, 6, 12, 18, 24, 36, 120}) {
    const Grid grid{.units = 56 * 56 * 4, .items = items, .dimensions = 3};
    const auto [x, y, z] = work_group_shape(grid, 64, traits);
    EXPECT_EQ(items % x, 0U) << items;
    EXPECT_EQ(x * y * z % traits.warp, 0U) << items;
  }
}

TEST(WorkGroups, HaveOneShapeOnACpu) {
  const Traits traits = traits_of({.max_work_group = 4096, .maker = "CPU"});
  for (const int64_t items : {1, 5, 64}) {
    const Grid grid{.units = 100, .line = 10, .items = items, .cooperating = 4, .dimensions = 3};
    EXPECT_EQ(work_group_shape(grid, 64, traits), (Extents{1, 64, 1}));
  }
}

TEST(Defaults, SuitAMalisRegisters) {
  struct Row {
    DataType type;
    Shape input, filter;
    std::string_view kernel;
  };
  const Row rows[] = {
      {DataType::f32, {1, 56, 56, 24}, {144, 1, 1, 24}, "convolution_1x1_p4c4"},
      {DataType::f16, {1, 56, 56, 24}, {144, 1, 1, 24}, "convolution_half_1x1_p4c8"},
      {DataType::f16, {1, 7, 7, 960}, {160, 1, 1, 960}, "convolution_half_1x1_p3c8_split"},
      {DataType::f16, {1, 112, 112, 3}, {32, 3, 3, 3}, "convolution_half_rows_p3c8"},
      {DataType::f16, {1, 56, 56, 32}, {64, 3, 3, 32}, "convolution_half_p3c8"},
  };
  const Op op = Conv2D{.padding = {.same = true}};
  for (const auto& [type, input, filter, kernel] : rows) {
    const std::array<Operand, 2> inputs{Operand{{type, input}}, Operand{{type, filter}}};
    const std::array outputs{TensorInfo{type, {1, input[1], input[2], filter[0]}}};
    const Operation operation{&op, inputs, outputs};
    const Result<Selection> selection = select_variant({&operation, 1}, mali_traits(), 0);
    ASSERT_TRUE(selection.ok()) << selection.status().message();
    EXPECT_EQ(selection->kernel, kernel);

    // Mesa must not be given a tile that spills, even by the tuner.
    Traits mesa = mali_traits();
    mesa.breaks_spills = true;
    for (int choice = 0;; ++choice) {
      const Result<Selection> other = select_variant({&operation, 1}, mesa, choice);
      ASSERT_TRUE(other.ok() || choice > 0);
      if (!other.ok()) break;
      EXPECT_TRUE(find_variant(other->kernel)->tile.suits_mali) << other->kernel;
    }
  }
}

}  // namespace
}  // namespace tandem::opencl
