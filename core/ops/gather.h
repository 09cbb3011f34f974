#pragma once

// Gather, of elements of any type. A quantization given for the output only relabels them, and real zero is the
// output's zero point. Its rows are line_count() of the output.

#include "core/ops/signature.h"

namespace tandem {

/// Any Gather as values [batches,outer,choices...,inner], indices [batches,picks,k] -> [batches,outer,picks,inner].
struct Gathering {
  int32_t batches = 1, outer = 1, picks = 1, inner = 1;
  /// Of rank k, which may be 0.
  Shape choices;

  /// Which of choices.elements() the k coordinates name, or -1 if one is outside its axis.
  template <class Index>
  int32_t choice(const Index* coordinates) const {
    int32_t index = 0;
    for (const int32_t extent : choices) {
      if (*coordinates < 0 || *coordinates >= extent) return -1;
      index = index * extent + static_cast<int32_t>(*coordinates++);
    }
    return index;
  }
};

inline Signature signature_of(const Gather& op) { return {op.coordinates ? "GATHER_ND" : "GATHER", 2}; }
Status infer(const Gather& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);

Gathering gathering_of(const Operation& operation);

}  // namespace tandem
