#pragma once

// The operators that the CPU backend runs. Each is defined in one file of runtime/cpu/ops/, in this shape:
//
//   constexpr const Table<MinMaxKernel>* kMinMaxTables[] = {TANDEM_TABLES_OF(min_maxes)};
//   class PlannedMinMax final : public CpuKernel { ... };
//   Choice choose_min_max(Chain chain, Selector& selector) {
//     return {selector.find(kMinMaxTables, any_kernel), pack_nothing<PlannedMinMax, MinMaxKernel>};
//   }
//   const CpuOperator kMinMaxOperator{is_one_of<MinMax>, choose_min_max, list_tables<kMinMaxTables>};

#include "runtime/cpu/selector.h"

namespace tandem {

extern const CpuOperator kDepthwiseOperator;         // convolution/depthwise.cpp
extern const CpuOperator kWinogradOperator;          // convolution/winograd.cpp
extern const CpuOperator kGemmOperator;              // convolution/gemm.cpp
extern const CpuOperator kBinaryOperator;            // binary.cpp
extern const CpuOperator kCastOperator;              // cast.cpp
extern const CpuOperator kColourOperator;            // colour.cpp
extern const CpuOperator kDetectionOperator;         // detection.cpp
extern const CpuOperator kSuppressionOperator;       // detection.cpp
extern const CpuOperator kGatherOperator;            // gather.cpp
extern const CpuOperator kL2NormalizeOperator;       // l2_normalize.cpp
extern const CpuOperator kLstmOperator;              // lstm.cpp
extern const CpuOperator kMinMaxOperator;            // min_max.cpp
extern const CpuOperator kMinMaxConversionOperator;  // min_max.cpp
extern const CpuOperator kPermuteOperator;           // permute.cpp
extern const CpuOperator kPoolOperator;              // pool.cpp
extern const CpuOperator kQuantizeOperator;          // quantize.cpp
extern const CpuOperator kDequantizeOperator;        // quantize.cpp
extern const CpuOperator kOutputStageOperator;       // quantize.cpp
extern const CpuOperator kReduceOperator;            // reduce.cpp
extern const CpuOperator kReshapeOperator;           // reshape.cpp
extern const CpuOperator kResizeOperator;            // resize.cpp
extern const CpuOperator kScatterOperator;           // scatter.cpp
extern const CpuOperator kSelectOperator;            // select.cpp
extern const CpuOperator kRegionCopyOperator;        // slice_pad_concatenate.cpp
extern const CpuOperator kSoftmaxOperator;           // softmax.cpp
extern const CpuOperator kFftOperator;               // spectrum.cpp
extern const CpuOperator kMagnitudeOperator;         // spectrum.cpp
extern const CpuOperator kTopKOperator;              // top_k.cpp
extern const CpuOperator kUnaryOperator;             // unary.cpp

/// Selection asks these in order. That matters only for the first three, which are different ways to convolve.
inline constexpr const CpuOperator* kCpuOperators[] = {
    &kDepthwiseOperator,
    &kWinogradOperator,
    &kGemmOperator,
    &kBinaryOperator,
    &kCastOperator,
    &kColourOperator,
    &kDetectionOperator,
    &kSuppressionOperator,
    &kGatherOperator,
    &kL2NormalizeOperator,
    &kLstmOperator,
    &kMinMaxOperator,
    &kMinMaxConversionOperator,
    &kPermuteOperator,
    &kPoolOperator,
    &kQuantizeOperator,
    &kDequantizeOperator,
    &kOutputStageOperator,
    &kReduceOperator,
    &kReshapeOperator,
    &kResizeOperator,
    &kScatterOperator,
    &kSelectOperator,
    &kRegionCopyOperator,
    &kSoftmaxOperator,
    &kFftOperator,
    &kMagnitudeOperator,
    &kTopKOperator,
    &kUnaryOperator,
};

}  // namespace tandem
