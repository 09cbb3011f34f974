// What the layer says that it is.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "tests/runtime/opencl/mali/layer.h"

namespace tandem::test::mali {
namespace {

#define IMPORTS "cl_arm_import_memory cl_arm_import_memory_host cl_arm_import_memory_dma_buf "
#define ANDROID_IMPORTS IMPORTS "cl_arm_import_memory_android_hardware_buffer "

// Each has a different best dot product. A real G720 has Arm's forms too, and would never run the Khronos one.
// clang-format off
constexpr Gpu kGpus[] = {
    {"T760", "Mali-T760", "OpenCL 1.1 v1.r7p0-02rel0", "1.1", 4, 256, 64, 256 << 20, 0, ""},
    {"T860", "Mali-T860", "OpenCL 1.2 v1.r18p0-01rel0", "1.2", 4, 256, 64, 256 << 20, 65536,
     "cl_khr_priority_hints cl_khr_create_command_queue"},
    {"G52", "Mali-G52 MC2 r1p0", "OpenCL 2.1 v1.r26p0-01eac0", "2.1", 2, 384, 192, 512 << 20, 1 << 28,
     IMPORTS "cl_arm_integer_dot_product_int8"},
    {"G77", "Mali-G77 MC9 r0p1", "OpenCL 3.0 v1.r32p1-01eac0", "3.0", 9, 512, 256, 1 << 30, 1 << 28,
     ANDROID_IMPORTS "cl_khr_priority_hints cl_arm_integer_dot_product_int8 cl_arm_integer_dot_product_accumulate_int8"},
    {"G720", "Mali-G720-Immortalis r0p0", "OpenCL 3.0 v1.r44p1-01eac0", "3.0", 12, 1024, 512, 1 << 30, 1 << 28,
     ANDROID_IMPORTS "cl_khr_priority_hints cl_khr_integer_dot_product"},
    {"G610", "Mali-G610 MC4 (Panfrost)", "OpenCL 3.0 ", "26.1.6", 4, 1024, 512, 1 << 30, 65536,
     "cl_khr_integer_dot_product"},
};
// clang-format on

// As on a Mali, no form takes a signed and an unsigned vector together.
constexpr std::string_view kProducts = R"(
#define MALI_BUILT_IN static inline __attribute__((overloadable, always_inline))
#define MALI_PRODUCTS(T, a, b) ((T)a.x * b.x + (T)a.y * b.y + (T)a.z * b.z + (T)a.w * b.w)
)";

struct BuiltIns {
  std::string_view extension, source;
};
constexpr BuiltIns kBuiltIns[] = {
    {"cl_arm_integer_dot_product_int8", R"(
MALI_BUILT_IN int arm_dot(char4 a, char4 b) { return MALI_PRODUCTS(int, a, b); }
MALI_BUILT_IN uint arm_dot(uchar4 a, uchar4 b) { return MALI_PRODUCTS(uint, a, b); }
)"},
    {"cl_arm_integer_dot_product_accumulate_int8", R"(
MALI_BUILT_IN int arm_dot_acc(char4 a, char4 b, int c) { return as_int(as_uint(c) + MALI_PRODUCTS(int, a, b)); }
MALI_BUILT_IN uint arm_dot_acc(uchar4 a, uchar4 b, uint c) { return c + MALI_PRODUCTS(uint, a, b); }
)"},
    {"cl_khr_integer_dot_product", R"(
#ifndef __opencl_c_integer_dot_product_input_4x8bit
#define __opencl_c_integer_dot_product_input_4x8bit 1
MALI_BUILT_IN int dot(char4 a, char4 b) { return MALI_PRODUCTS(int, a, b); }
MALI_BUILT_IN uint dot(uchar4 a, uchar4 b) { return MALI_PRODUCTS(uint, a, b); }
#endif
)"},
};

std::string extensions_of(cl_device_id device) {
  std::string real(1 << 16, '\0');
  REAL(GetDeviceInfo)(device, CL_DEVICE_EXTENSIONS, real.size(), real.data(), nullptr);
  return (real.find("cl_khr_fp16") != std::string::npos ? "cl_khr_fp16 " : "") + std::string(gpu().extensions);
}

}  // namespace

const Gpu& gpu() {
  const char* key = std::getenv("TANDEM_TEST_MALI");
  const Gpu* found = std::ranges::find(kGpus, std::string_view(key != nullptr ? key : ""), &Gpu::key);
  if (found != std::end(kGpus)) return *found;
  std::fputs("TANDEM_TEST_MALI must be T760, T860, G52, G77, G610 or G720\n", stderr);
  std::abort();
}

std::string prelude() {
  std::string text;
  for (const auto& [extension, source] : kBuiltIns) {
    if (gpu().has(extension)) text.append(text.empty() ? kProducts : "").append(source);
  }
  return text;
}

cl_int get_device_info(cl_device_id device, cl_device_info what, size_t size, void* value, size_t* needed) {
  const auto bytes = [&](const void* answer, size_t count) {
    if (needed != nullptr) *needed = count;
    if (value != nullptr && size < count) return CL_INVALID_VALUE;
    if (value != nullptr) std::memcpy(value, answer, count);
    return CL_SUCCESS;
  };
  const auto text = [&](const std::string& answer) { return bytes(answer.c_str(), answer.size() + 1); };
  const auto number = [&](const auto& answer) { return bytes(&answer, sizeof(answer)); };
  const size_t work_items[] = {gpu().work_group, gpu().work_group, gpu().work_group};
  switch (what) {
    case CL_DEVICE_NAME: return text(gpu().name);
    case CL_DEVICE_VENDOR: return text("ARM");
    case CL_DEVICE_VERSION: return text(gpu().version);
    case CL_DRIVER_VERSION: return text(gpu().driver);
    case CL_DEVICE_EXTENSIONS: return text(extensions_of(device));
    case CL_DEVICE_TYPE: return number(cl_device_type{CL_DEVICE_TYPE_GPU});
    case CL_DEVICE_MAX_COMPUTE_UNITS: return number(gpu().cores);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE: return number(gpu().work_group);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES: return number(work_items);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return number(gpu().buffer_bytes);
    case CL_DEVICE_GLOBAL_MEM_SIZE: return number(4 * gpu().buffer_bytes);
    case CL_DEVICE_LOCAL_MEM_SIZE: return number(kLocalMemoryBytes);
    case CL_DEVICE_LOCAL_MEM_TYPE: return number(cl_device_local_mem_type{CL_GLOBAL});
    case CL_DEVICE_HOST_UNIFIED_MEMORY: return number(cl_bool{CL_TRUE});
    case CL_DEVICE_MAX_PARAMETER_SIZE: return number(kArgumentBytes);
    case CL_DEVICE_IMAGE2D_MAX_WIDTH:
    case CL_DEVICE_IMAGE2D_MAX_HEIGHT: return number(kImageExtent);
    case CL_DEVICE_IMAGE_MAX_BUFFER_SIZE: return number(gpu().image_buffer_pixels);
    default: return REAL(GetDeviceInfo)(device, what, size, value, needed);
  }
}

}  // namespace tandem::test::mali
