#include "runtime/opencl/program_store.h"

#include <cstring>

namespace tandem::opencl {

Result<cl_program> ProgramStore::program(std::string_view kernel, const BuildOptions& options) {
  std::unique_lock lookup(mutex_);
  Entry& entry = entries_[concat(kernel, options.text())];
  lookup.unlock();

  const std::lock_guard lock(entry.building);
  if (!entry.program) {
    // Some compilers print their warnings, and a library must not.
    const std::string all = concat("-cl-std=CL1.2 -w", options.text(), device_options(device_.traits()).text());
    Result<Handle<cl_program>> built = build(kernel, all);
    if (!built.ok()) return within(built.status(), "cannot build the OpenCL kernel ", kernel, " with ", all);
    entry.program = *std::move(built);
  }
  return entry.program.get();
}

Result<Handle<cl_program>> ProgramStore::build(std::string_view kernel, const std::string& options) const {
  const OpenClApi& api = device_.api();
  TANDEM_ASSIGN(const std::string source, program_source(kernel));
  const char* text = source.c_str();
  TANDEM_ASSIGN(Handle<cl_program> program,
                TANDEM_CL_CREATE(api, CreateProgramWithSource, ReleaseProgram, device_.context(), 1, &text, nullptr));
  cl_device_id id = device_.id();
  const Status status = TANDEM_CL(api, BuildProgram, program.get(), 1, &id, options.c_str(), nullptr, nullptr);
  if (!status.ok()) return failure(status.code(), status.message(), ". The compiler's log:\n", log_of(program.get()));
  return program;
}

std::string ProgramStore::log_of(cl_program program) const {
  const auto ask = device_.api().GetProgramBuildInfo;
  size_t size = 0;
  if (ask(program, device_.id(), CL_PROGRAM_BUILD_LOG, 0, nullptr, &size) != CL_SUCCESS) return "(unavailable)";
  std::string log(size, '\0');
  if (ask(program, device_.id(), CL_PROGRAM_BUILD_LOG, size, log.data(), nullptr) != CL_SUCCESS) return "(unavailable)";
  log.resize(std::strlen(log.c_str()));
  return log;
}

}  // namespace tandem::opencl
