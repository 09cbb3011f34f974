#pragma once

// The source of the OpenCL kernels, by kernel name. The .cl and .clh files are embedded in the library when it is
// built, so nothing is read from disk.

#include <span>
#include <string>
#include <string_view>

#include "tandem/status.h"

namespace tandem::opencl {

struct SourceFile {
  std::string_view name;
  std::string_view text;
};

struct KernelFile {
  std::string_view kernel;
  std::string_view file;
};

/// Every .cl file and every header that one includes.
std::span<const SourceFile> source_files();
std::span<const KernelFile> kernel_files();

/// A whole program for one kernel: its file, with each include in place once. KERNEL_<name> is defined, so that a file
/// of several kernels compiles only the one.
Result<std::string> program_source(std::string_view kernel);

/// The -D options that specialise a kernel.
class BuildOptions {
 public:
  BuildOptions& define(std::string_view name);
  BuildOptions& define(std::string_view name, std::string_view value);
  BuildOptions& define(std::string_view name, int value);
  BuildOptions& define_if(bool condition, std::string_view name) { return condition ? define(name) : *this; }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace tandem::opencl
