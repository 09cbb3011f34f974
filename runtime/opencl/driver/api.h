#pragma once

// The OpenCL API as a table of function pointers, loaded at run time. So one binary runs with or without a driver, and
// tests can substitute their own functions. This header also has owning handles and error checking.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "core/errors.h"
#include "runtime/os/fork.h"

/// Applies X to the name, without its "cl", of every function that Tandem calls.
// clang-format off
#define TANDEM_OPENCL_FUNCTIONS(X)                                                              \
  X(GetPlatformIDs) X(GetDeviceIDs) X(GetDeviceInfo)                                            \
  X(CreateContext) X(ReleaseContext)                                                            \
  X(CreateCommandQueue) X(ReleaseCommandQueue) X(Flush) X(Finish)                               \
  X(EnqueueMarkerWithWaitList) X(GetEventInfo) X(ReleaseEvent)                                  \
  X(CreateBuffer) X(CreateSubBuffer) X(ReleaseMemObject)                                        \
  X(CreateImage)                                                                                \
  X(EnqueueReadBuffer) X(EnqueueWriteBuffer) X(EnqueueMapBuffer) X(EnqueueUnmapMemObject)       \
  X(CreateProgramWithSource) X(BuildProgram) X(GetProgramBuildInfo) X(ReleaseProgram)           \
  X(CreateProgramWithBinary) X(GetProgramInfo)                                                  \
  X(CreateKernel) X(GetKernelWorkGroupInfo) X(SetKernelArg) X(EnqueueNDRangeKernel) X(ReleaseKernel)
// clang-format on

namespace tandem {

struct OpenClApi {
#define TANDEM_DECLARE(name) decltype(&::cl##name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  TANDEM_OPENCL_FUNCTIONS(TANDEM_DECLARE)
#undef TANDEM_DECLARE

  // These may be null. A driver that has clImportMemoryARM either exports it or hands it out on request.
  decltype(&::clGetExtensionFunctionAddressForPlatform) GetExtensionFunctionAddressForPlatform = nullptr;
  cl_mem(CL_API_CALL* ImportMemoryARM)(cl_context, cl_mem_flags, const intptr_t* properties, void* memory, size_t bytes,
                                       cl_int* error) = nullptr;
  /// From OpenCL 2.0. An ICD loader exports it whatever the driver's version is.
  cl_command_queue(CL_API_CALL* CreateCommandQueueWithProperties)(cl_context, cl_device_id, const cl_ulong* properties,
                                                                  cl_int* error) = nullptr;
};

/// Loads `library` as OpenClOptions describes. A driver is never unloaded, since many leave threads running.
Result<OpenClApi> load_opencl(const std::string& library);

namespace opencl {

enum class System : uint8_t { linux_any, android_32, android_64 };

/// Where drivers are looked for, in order.
std::vector<std::string> search_order(System system);
/// The first of the libraries that offers a platform, or failing that the first that has every function.
Result<OpenClApi> load_first(std::span<const std::string> libraries);

/// As in "CL_OUT_OF_RESOURCES (-5)".
std::string describe_error(cl_int error);
/// As in "clFinish failed with CL_OUT_OF_RESOURCES (-5)".
[[gnu::cold]] Status call_failure(const char* call, cl_int error);

inline Status check(const char* call, cl_int error) {
  return error == CL_SUCCESS ? Status() : call_failure(call, error);
}

template <class T>
struct Release {
  cl_int(CL_API_CALL* function)(T) = nullptr;
  void operator()(T object) const {
    if (!driver_is_inherited()) function(object);
  }
};

/// Owns one reference to an OpenCL object, such as a cl_mem.
template <class T>
using Handle = std::unique_ptr<std::remove_pointer_t<T>, Release<T>>;

/// Calls a clCreate function, whose last parameter is its error, and owns the result.
template <class T>
Result<Handle<T>> create(const char* call, auto function, cl_int(CL_API_CALL* release)(T), auto... arguments) {
  cl_int error = CL_SUCCESS;
  Handle<T> handle(function(arguments..., &error), {release});
  TANDEM_TRY(check(call, error));
  return handle;
}

}  // namespace opencl
}  // namespace tandem

/// Calls a function of the table that returns an error code, and gives a Status that names it.
#define TANDEM_CL(api, name, ...) ::tandem::opencl::check("cl" #name, (api).name(__VA_ARGS__))
/// Calls one that makes an object, and gives a Result with its Handle.
#define TANDEM_CL_CREATE(api, name, release, ...) \
  ::tandem::opencl::create("cl" #name, (api).name, (api).release, __VA_ARGS__)
