#include "runtime/opencl/driver/program_store.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <thread>
#include <vector>

#include "runtime/boundary.h"
#include "runtime/log.h"
#include "runtime/os/files.h"

namespace tandem::opencl {
namespace {

/// A compiler takes tens of megabytes, so a phone gets half of its cores and a server no more than this.
constexpr size_t kMostBuilders = 12;

size_t builder_count() {
  const size_t cores = std::thread::hardware_concurrency();
  return std::clamp<size_t>(cores > 8 ? cores : cores / 2, 2, kMostBuilders);
}

}  // namespace

ProgramStore::Entry& ProgramStore::entry_of(std::string_view kernel, const BuildOptions& options) {
  const std::lock_guard lock(mutex_);
  return entries_[concat(kernel, options.text())];
}

void ProgramStore::prefetch(std::span<const ProgramName> names) {
  std::vector<const Entry*> seen;
  std::vector<const ProgramName*> missing;
  for (const ProgramName& name : names) {
    const Entry* entry = &entry_of(name.kernel, name.options);
    if (entry->built || std::ranges::count(seen, entry) != 0) continue;
    seen.push_back(entry);
    missing.push_back(&name);
  }
  std::atomic<size_t> next = 0;
  const auto build_some = [&] {
    for (size_t i = next++; i < missing.size(); i = next++) {
      static_cast<void>(without_exceptions([&] { return program(missing[i]->kernel, missing[i]->options); }));
    }
  };
  std::vector<std::thread> helpers;
  // Without more threads, this one builds everything.
  static_cast<void>(without_exceptions([&] {
    while (helpers.size() + 1 < std::min(missing.size(), builder_count())) helpers.emplace_back(build_some);
    return Status();
  }));
  build_some();
  for (std::thread& helper : helpers) helper.join();
}

Result<cl_program> ProgramStore::program(std::string_view kernel, const BuildOptions& options) {
  Entry& entry = entry_of(kernel, options);
  const std::lock_guard lock(entry.building);
  if (!entry.program) {
    // Some compilers print their warnings, and a library must not.
    const std::string all = concat("-cl-std=CL1.2 -w", options.text(), device_options(device_.traits()).text());
    Result<Handle<cl_program>> built = build(kernel, all);
    if (!built.ok()) return within(built.status(), "cannot build the OpenCL kernel ", kernel, " with ", all);
    entry.program = *std::move(built);
    entry.built = true;
  }
  return entry.program.get();
}

Result<Handle<cl_program>> ProgramStore::build(std::string_view kernel, const std::string& options) const {
  TANDEM_ASSIGN(const std::string source, program_source(kernel));
  if (!cache_.keeps_anything()) return compile(source, options);
  const std::string key = cache_.key_of(source, options);
  if (const std::optional<std::string> binary = cache_.find(key)) {
    if (Result<Handle<cl_program>> restored = restore(kernel, *binary, options); restored.ok()) return restored;
  }
  if (const std::string path = cache_.path_of(key); log_ != nullptr && file_exists(path)) {
    log_->post(LogLevel::warning, {"a cached program is ignored: ", path, ": is damaged, or the driver rejects it"});
  }
  TANDEM_ASSIGN(Handle<cl_program> program, compile(source, options));
  cache_.store(key, binary_of(program.get()));
  return program;
}

Result<Handle<cl_program>> ProgramStore::restore(std::string_view kernel, std::string_view binary,
                                                 const std::string& options) const {
  const OpenClApi& api = device_.api();
  cl_device_id id = device_.id();
  const size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  TANDEM_ASSIGN(Handle<cl_program> program, TANDEM_CL_CREATE(api, CreateProgramWithBinary, ReleaseProgram,
                                                             device_.context(), 1, &id, &size, &bytes, nullptr));
  TANDEM_TRY(TANDEM_CL(api, BuildProgram, program.get(), 1, &id, options.c_str(), nullptr, nullptr));
  // Some drivers look into a binary only now.
  TANDEM_TRY(TANDEM_CL_CREATE(api, CreateKernel, ReleaseKernel, program.get(), std::string(kernel).c_str()).status());
  return program;
}

std::string ProgramStore::binary_of(cl_program program) const {
  const auto ask = device_.api().GetProgramInfo;
  size_t size = 0;
  if (ask(program, CL_PROGRAM_BINARY_SIZES, sizeof(size), &size, nullptr) != CL_SUCCESS) return {};
  std::string binary(size, '\0');
  char* bytes = binary.data();
  if (ask(program, CL_PROGRAM_BINARIES, sizeof(bytes), static_cast<void*>(&bytes), nullptr) != CL_SUCCESS) return {};
  return binary;
}

Result<Handle<cl_program>> ProgramStore::compile(const std::string& source, const std::string& options) const {
  const OpenClApi& api = device_.api();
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
