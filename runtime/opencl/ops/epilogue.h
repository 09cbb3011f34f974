#pragma once

// The elementwise operators that a kernel applies to its results before it stores them. cl_kernels/epilogue.clh is the
// device's side.

#include <vector>

#include "core/lookup_table.h"
#include "runtime/opencl/ops/common.h"

namespace tandem::opencl {

/// The options of epilogue.clh that depend only on the type.
BuildOptions result_options(DataType type, const Traits& traits);

/// For a kernel that computes the chain's first `own` operations itself, and whose pixels are runs of the last axis.
/// With none of its own, it reads the head's whole_input().
FusionExtent fuse_epilogue(Chain chain, size_t own);

/// The input that holds the values being worked on: the chained one, or in a head the first of the output's shape.
int whole_input(const Operation& operation, bool is_head);

class Epilogue {
 public:
  /// The least that the kernel is built for. Programs are shared by building for more than a layer needs.
  enum class Least : uint8_t { none, residual, list };

  /// Those of a group whose length fuse_epilogue() gave.
  Epilogue(Chain group, size_t own, int32_t channels, KernelSpec& spec);

  /// Adds float32 values, one for each channel, and then applies the activation.
  void add_bias(Region bias, const Activation& activation);
  /// Gives the launch its option and its RESULT_ARGUMENTS.
  EpilogueParams write(Least least, Launch& launch);

 private:
  void add(Chain group, size_t index);
  void add_table(const LookupTable& table);
  bool is_one_residual() const;
  Region write_list();

  KernelSpec& spec_;
  EpilogueParams params_;
  size_t output_size_;
  std::vector<PostOp> list_;
  std::vector<Region> operands_;
  std::vector<uint8_t> tables_;
};

}  // namespace tandem::opencl
