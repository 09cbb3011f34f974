#include "runtime/opencl/driver/discovery.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "runtime/opencl/driver/device_names.h"

namespace tandem {

bool DeviceFacts::has(std::string_view extension) const {
  return std::ranges::find(extensions, extension) != extensions.end();
}

namespace opencl {
namespace {

constexpr const char* kRelevantExtensions[] = {
    "cl_khr_fp16",
    "cl_khr_integer_dot_product",
    "cl_khr_priority_hints",
    "cl_khr_create_command_queue",
    "cl_arm_integer_dot_product_int8",
    "cl_arm_integer_dot_product_accumulate_int8",
    "cl_arm_import_memory_host",
    "cl_arm_import_memory_dma_buf",
    "cl_arm_import_memory_android_hardware_buffer",
    "cl_nv_device_attribute_query",
};

/// More platforms than this, or devices on one, are ignored.
constexpr cl_uint kMostListed = 16;

/// Asks a device many questions and remembers the first failure.
class Questions {
 public:
  Questions(const OpenClApi& api, cl_device_id id) : api_(api), id_(id) {}

  template <class T>
  T number(cl_device_info what) {
    T value{};
    ask(what, sizeof(value), &value, nullptr);
    return value;
  }

  std::string text(cl_device_info what) {
    size_t size = 0;
    ask(what, 0, nullptr, &size);
    std::string value(size, '\0');
    ask(what, size, value.data(), nullptr);
    value.resize(std::strlen(value.c_str()));
    return value;
  }

  const Status& status() const { return status_; }

 private:
  void ask(cl_device_info what, size_t size, void* value, size_t* needed) {
    if (status_.ok()) status_ = TANDEM_CL(api_, GetDeviceInfo, id_, what, size, value, needed);
  }

  const OpenClApi& api_;
  cl_device_id id_;
  Status status_;
};

DeviceType type_of(cl_device_type bits) {
  if ((bits & CL_DEVICE_TYPE_GPU) != 0) return DeviceType::gpu;
  return (bits & CL_DEVICE_TYPE_CPU) != 0 ? DeviceType::cpu : DeviceType::accelerator;
}

std::vector<std::string> relevant_among(const std::string& listed) {
  const std::string padded = concat(" ", listed, " ");
  std::vector<std::string> found;
  for (const char* extension : kRelevantExtensions) {
    if (padded.find(concat(" ", extension, " ")) != std::string::npos) found.emplace_back(extension);
  }
  return found;
}

Result<DeviceFacts> describe(const OpenClApi& api, cl_device_id id) {
  Questions ask(api, id);
  DeviceFacts facts{.name = ask.text(CL_DEVICE_NAME),
                    .vendor = ask.text(CL_DEVICE_VENDOR),
                    .driver = ask.text(CL_DRIVER_VERSION),
                    .version = ask.text(CL_DEVICE_VERSION),
                    .type = type_of(ask.number<cl_device_type>(CL_DEVICE_TYPE)),
                    .compute_units = ask.number<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS),
                    .max_work_group = ask.number<size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE),
                    .memory_bytes = ask.number<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE),
                    .max_buffer_bytes = ask.number<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE),
                    .local_memory_bytes = ask.number<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE),
                    .sub_buffer_alignment = ask.number<cl_uint>(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8,
                    // Deprecated since 2.0, so a driver may refuse to say.
                    .unified_memory = Questions(api, id).number<cl_bool>(CL_DEVICE_HOST_UNIFIED_MEMORY) != CL_FALSE,
                    .extensions = relevant_among(ask.text(CL_DEVICE_EXTENSIONS))};
  if (ask.number<cl_bool>(CL_DEVICE_IMAGE_SUPPORT) != CL_FALSE) {
    facts.max_image_texels = ask.number<size_t>(CL_DEVICE_IMAGE_MAX_BUFFER_SIZE);
  }
  if (facts.has("cl_nv_device_attribute_query")) {
    constexpr cl_device_info kMajor = 0x4000, kMinor = 0x4001;
    facts.nvidia_capability = ask.number<cl_uint>(kMajor) * 10 + ask.number<cl_uint>(kMinor);
  }
  const bool usable = ask.number<cl_bool>(CL_DEVICE_AVAILABLE) != CL_FALSE &&
                      ask.number<cl_bool>(CL_DEVICE_COMPILER_AVAILABLE) != CL_FALSE;
  const auto axes = ask.number<std::array<size_t, 8>>(CL_DEVICE_MAX_WORK_ITEM_SIZES);
  facts.max_work_group = std::min({facts.max_work_group, axes[0], axes[1]});
  facts.max_work_group_depth = axes[2];
  const bool little_endian = ask.number<cl_bool>(CL_DEVICE_ENDIAN_LITTLE) != CL_FALSE;
  const bool has_long = ask.text(CL_DEVICE_PROFILE) != "EMBEDDED_PROFILE" ||
                        ask.text(CL_DEVICE_EXTENSIONS).find("cles_khr_int64") != std::string::npos;
  // The embedded profile may do without both.
  constexpr cl_device_fp_config kIeee = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
  const bool is_ieee = (ask.number<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG) & kIeee) == kIeee;
  TANDEM_TRY(ask.status());
  if (!is_ieee) return unsupported(facts.name, " does not round floats to nearest, or has no infinities");
  if (!little_endian || !has_long) return unsupported(facts.name, " is big-endian or has no 64-bit integers");
  if (!usable) return unsupported(facts.name, " is busy or has no compiler");
  if (facts.version.starts_with("OpenCL 1.0") || facts.version.starts_with("OpenCL 1.1")) {
    return unsupported(facts.name, " has ", facts.version, ", but Tandem needs OpenCL 1.2");
  }
  parse_names(facts);
  return facts;
}

/// Adds a platform's usable devices in their place, and returns the last reason for leaving one out.
Status add_devices(const OpenClApi& api, cl_platform_id platform, std::vector<FoundDevice>& found) {
  std::array<cl_device_id, kMostListed> ids{};
  cl_uint count = 0;
  TANDEM_TRY(TANDEM_CL(api, GetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, kMostListed, ids.data(), &count));
  Status refusal;
  for (cl_device_id id : std::span(ids).first(std::min(count, kMostListed))) {
    Result<DeviceFacts> facts = describe(api, id);
    if (!facts.ok()) {
      refusal = facts.status();
      continue;
    }
    const auto worse = [&](const FoundDevice& other) { return other.facts.type > facts->type; };
    const auto place = std::ranges::find_if(found, worse);
    found.insert(place, {platform, id, *std::move(facts)});
  }
  return refusal;
}

}  // namespace

Result<std::vector<FoundDevice>> find_devices(const OpenClApi& api) {
  constexpr cl_int kNoPlatform = -1001;  // What the ICD loader answers when no vendor is installed.
  std::array<cl_platform_id, kMostListed> platforms{};
  cl_uint count = 0;
  const cl_int error = api.GetPlatformIDs(kMostListed, platforms.data(), &count);
  if (error != CL_SUCCESS) count = 0;
  Status reason = error == kNoPlatform ? Status() : check("clGetPlatformIDs", error);

  // One vendor's broken platform must not hide another's.
  std::vector<FoundDevice> found;
  for (cl_platform_id platform : std::span(platforms).first(std::min(count, kMostListed))) {
    if (Status refusal = add_devices(api, platform, found); !refusal.ok()) reason = std::move(refusal);
  }
  if (!found.empty()) return found;
  return failure(StatusCode::unavailable, "no OpenCL device was found: ",
                 reason.ok() ? std::string_view("no driver offers one") : reason.message());
}

}  // namespace opencl
}  // namespace tandem
