#pragma once

// A Case made concrete: its operations, its inputs' values and the reference backend's results.

#include <deque>

#include "core/backend.h"
#include "tests/runtime/backends/case.h"

namespace tandem::test {

using Bytes = std::vector<std::byte>;

/// As ==, which compares a byte at a time.
bool same(std::span<const std::byte> a, std::span<const std::byte> b);
Bytes encode(DataType type, std::span<const double> values);
double decode(DataType type, const Bytes& bytes, size_t index);

class Instance {
 public:
  struct StepData {
    std::vector<Operand> inputs;
    std::vector<TensorInfo> outputs;
    std::vector<Bytes> input_values;
    std::vector<Bytes> expected;
  };

  /// The case must outlive the result. Constants depend on the seed alone, and not on `resized`.
  static Result<std::unique_ptr<Instance>> make(const Case& test_case, uint64_t seed, bool resized);

  Chain chain() const { return operations_; }
  const StepData& step_data(size_t index) const { return steps_[index]; }
  std::string describe() const;

 private:
  Status append(const Step& step, Random& seeds, bool resized);

  std::deque<StepData> steps_;
  std::vector<Operation> operations_;
};

}  // namespace tandem::test
