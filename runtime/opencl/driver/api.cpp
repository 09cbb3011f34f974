#include "runtime/opencl/driver/api.h"

#include <dlfcn.h>

#include <cstdlib>
#include <string_view>

namespace tandem {
namespace {

#if !defined(__ANDROID__)
constexpr opencl::System kThisSystem = opencl::System::linux_any;
#else
constexpr opencl::System kThisSystem = sizeof(void*) == 8 ? opencl::System::android_64 : opencl::System::android_32;
#endif

constexpr const char* kLibraries[] = {"libOpenCL.so", "libOpenCL-pixel.so", "libOpenCL-car.so", "libGLES_mali.so",
                                      "libmali.so"};

struct ErrorName {
  cl_int error;
  const char* name;
};

#define TANDEM_NAMED(error) {error, #error}
constexpr ErrorName kErrorNames[] = {
    TANDEM_NAMED(CL_DEVICE_NOT_FOUND),
    TANDEM_NAMED(CL_DEVICE_NOT_AVAILABLE),
    TANDEM_NAMED(CL_COMPILER_NOT_AVAILABLE),
    TANDEM_NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE),
    TANDEM_NAMED(CL_OUT_OF_RESOURCES),
    TANDEM_NAMED(CL_OUT_OF_HOST_MEMORY),
    TANDEM_NAMED(CL_IMAGE_FORMAT_NOT_SUPPORTED),
    TANDEM_NAMED(CL_BUILD_PROGRAM_FAILURE),
    TANDEM_NAMED(CL_MAP_FAILURE),
    TANDEM_NAMED(CL_MISALIGNED_SUB_BUFFER_OFFSET),
    TANDEM_NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
    TANDEM_NAMED(CL_INVALID_VALUE),
    TANDEM_NAMED(CL_INVALID_PLATFORM),
    TANDEM_NAMED(CL_INVALID_DEVICE),
    TANDEM_NAMED(CL_INVALID_CONTEXT),
    TANDEM_NAMED(CL_INVALID_COMMAND_QUEUE),
    TANDEM_NAMED(CL_INVALID_MEM_OBJECT),
    TANDEM_NAMED(CL_INVALID_IMAGE_SIZE),
    TANDEM_NAMED(CL_INVALID_BINARY),
    TANDEM_NAMED(CL_INVALID_BUILD_OPTIONS),
    TANDEM_NAMED(CL_INVALID_PROGRAM_EXECUTABLE),
    TANDEM_NAMED(CL_INVALID_KERNEL_NAME),
    TANDEM_NAMED(CL_INVALID_ARG_INDEX),
    TANDEM_NAMED(CL_INVALID_ARG_VALUE),
    TANDEM_NAMED(CL_INVALID_ARG_SIZE),
    TANDEM_NAMED(CL_INVALID_KERNEL_ARGS),
    TANDEM_NAMED(CL_INVALID_WORK_GROUP_SIZE),
    TANDEM_NAMED(CL_INVALID_WORK_ITEM_SIZE),
    TANDEM_NAMED(CL_INVALID_EVENT),
    TANDEM_NAMED(CL_INVALID_OPERATION),
    TANDEM_NAMED(CL_INVALID_BUFFER_SIZE),
    TANDEM_NAMED(CL_INVALID_GLOBAL_WORK_SIZE),
    TANDEM_NAMED(CL_INVALID_PROPERTY),
};
#undef TANDEM_NAMED

Result<OpenClApi> find_functions(void* library, std::string_view path) {
  // Pixel phones and cars export no cl* symbols, and hand each function out on request instead.
  const auto enable = reinterpret_cast<void (*)()>(dlsym(library, "enableOpenCL"));
  const auto hand_out = reinterpret_cast<void* (*)(const char*)>(dlsym(library, "loadOpenCLPointer"));
  if (enable != nullptr && hand_out != nullptr) enable();

  const char* missing = nullptr;
  const auto find = [&](const char* name) {
    void* function = hand_out != nullptr ? hand_out(name) : dlsym(library, name);
    if (function == nullptr && missing == nullptr) missing = name;
    return function;
  };
  OpenClApi api;
#define TANDEM_FIND(name) api.name = reinterpret_cast<decltype(api.name)>(find("cl" #name));
  TANDEM_OPENCL_FUNCTIONS(TANDEM_FIND)
  if (missing != nullptr) return failure(StatusCode::unavailable, path, " is no OpenCL library: it lacks ", missing);
  TANDEM_FIND(GetExtensionFunctionAddressForPlatform)
  TANDEM_FIND(ImportMemoryARM)
  TANDEM_FIND(CreateCommandQueueWithProperties)
#undef TANDEM_FIND
  return api;
}

Result<OpenClApi> load_from(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    const char* reason = dlerror();
    return failure(StatusCode::unavailable, "cannot load the OpenCL library ", path, ": ",
                   reason != nullptr ? reason : "unknown error");
  }
  return find_functions(library, path);
}

bool offers_platform(const OpenClApi& api) {
  cl_uint count = 0;
  return api.GetPlatformIDs(0, nullptr, &count) == CL_SUCCESS && count > 0;
}

}  // namespace

std::vector<std::string> opencl::search_order(System system) {
  // Bare names come first, since Android apps may not open absolute paths.
  std::vector<std::string> paths(std::begin(kLibraries), std::end(kLibraries));
  if (system == System::linux_any) {
    paths.emplace(paths.begin(), "libOpenCL.so.1");
    return paths;
  }
  for (const char* below : {"/", "/egl/"}) {
    for (const char* root : {"/vendor/lib", "/system/vendor/lib"}) {
      for (const char* name : kLibraries)
        paths.push_back(concat(root, system == System::android_64 ? "64" : "", below, name));
    }
  }
  return paths;
}

Result<OpenClApi> opencl::load_first(std::span<const std::string> libraries) {
  Result<OpenClApi> idle = failure(StatusCode::unavailable, "no OpenCL driver was found, such as ", libraries.front(),
                                   ": install one, or name it in TANDEM_OPENCL_LIBRARY");
  for (const std::string& library : libraries) {
    Result<OpenClApi> api = load_from(library);
    // Boards often have an ICD loader with no vendors beside a libmali that works.
    if (api.ok() && offers_platform(*api)) return api;
    if (api.ok() && !idle.ok()) idle = std::move(api);
  }
  return idle;
}

Result<OpenClApi> load_opencl(const std::string& library) {
  if (!library.empty()) return load_from(library);
  if (const char* named = std::getenv("TANDEM_OPENCL_LIBRARY"); named != nullptr && *named != '\0') {
    return load_from(named);
  }
#if !defined(__ANDROID__)
  // A preloaded implementation, such as Oclgrind, also captures any other driver's calls to itself, which crashes it.
  if (Result<OpenClApi> api = find_functions(RTLD_DEFAULT, "the process"); api.ok()) return api;
#endif
  return opencl::load_first(opencl::search_order(kThisSystem));
}

std::string opencl::describe_error(cl_int error) {
  const char* name = "an OpenCL error";
  for (const ErrorName& known : kErrorNames) {
    if (known.error == error) name = known.name;
  }
  return concat(name, " (", error, ")");
}

Status opencl::call_failure(const char* call, cl_int error) {
  const bool memory = error == CL_MEM_OBJECT_ALLOCATION_FAILURE || error == CL_OUT_OF_HOST_MEMORY;
  return failure(memory ? StatusCode::out_of_memory : StatusCode::device_error, call, " failed with ",
                 describe_error(error));
}

}  // namespace tandem
