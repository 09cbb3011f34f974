#pragma once

// Lstm, which has one row. With x the input, h the hidden state and c the cell, in real values, each step computes
//
//   gate = weights x + recurrent weights h + peephole c, normalised and scaled if it has a norm, plus its bias
//   c    = clip(logistic(forget) c + logistic(input) squash(update)),  where a missing input gate is 1 - the forget
//   gate h    = clip(projection (logistic(output) squash(c)) + its bias),   where the output's peephole sees the new c
//
// Quantized states are rounded to their types after every step.

#include "core/ops/schema.h"

namespace tandem {

namespace lstm {

enum Gate : uint8_t { kInputGate, kForgetGate, kUpdate, kOutputGate, kGates };

// Places among the inputs. Weights, recurrent weights, biases and norms have one for each Gate.
inline constexpr size_t kWeights = 1, kRecurrentWeights = 5, kBiases = 12, kProjection = 16, kProjectionBias = 17;
inline constexpr size_t kHidden = 18, kCell = 19, kNorms = 20, kInputCount = 24;
/// The update has none, and its entry is never an input.
inline constexpr size_t kPeepholes[kGates] = {9, 10, kInputCount, 11};

}  // namespace lstm

inline OpSchema schema_of(const Lstm& /*op*/) { return {"LSTM", 1, lstm::kInputCount - 1, 3}; }
Status infer(const Lstm& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);
inline int64_t rows_of(const Lstm& /*op*/, const Operation& /*operation*/) { return 1; }

}  // namespace tandem
