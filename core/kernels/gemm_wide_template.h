#pragma once

// The matrix kernel for int16 inputs and int8 weights, over any inner step that multiplies 16-bit inputs.

#include "core/kernels/gemm.h"

namespace tandem {

template <class Step>
class WideGemm {
  using V = typename Step::V;
  /// Each product is at most 2^22, so this many fit 32-bit sums.
  static constexpr int kSafeDepth = 256;

 public:
  static void multiply(const GemmArgs& args) {
    const std::byte* block = args.weights;
    for (int col = 0; col < args.cols; col += Step::kCols, block += args.block_bytes) {
      for (int row = 0; row < args.rows; row += Step::kRows) tile(args, block, row, col);
    }
  }

 private:
  /// Rows past the end repeat the last.
  static void tile(const GemmArgs& args, const std::byte* block, int row, int col) {
    const int rows = V::min(args.rows - row, Step::kRows);
    const auto* weights = reinterpret_cast<const int8_t*>(block) + Step::kVectors * V::kBytes;
    int64_t totals[Step::kRows][Step::kCols] = {};
    for (int k = 0; k < args.depth; k += kSafeDepth) {
      const int16_t* inputs[Step::kRows];
      TANDEM_UNROLL
      for (int r = 0; r < Step::kRows; ++r) {
        inputs[r] = reinterpret_cast<const int16_t*>(args.input + (row + V::min(r, rows - 1)) * args.input_stride) + k;
      }
      typename Step::Sum sums[Step::kRows][Step::kVectors] = {};
      Step::accumulate(sums, inputs, weights + static_cast<size_t>(k) * Step::kCols,
                       V::min(args.depth - k, kSafeDepth));
      TANDEM_UNROLL
      for (int r = 0; r < Step::kRows; ++r) {
        TANDEM_UNROLL
        for (int c = 0; c < Step::kCols; ++c) totals[r][c] += sums[r][c / V::kLanes][c % V::kLanes];
      }
    }
    const auto* const scales =
        reinterpret_cast<const WideScale*>(weights + static_cast<size_t>(args.depth) * Step::kCols);
    for (int r = 0; r < rows; ++r) {
      store_wide<V>(totals[r], scales, V::min(args.cols - col, Step::kCols), args.finish.min, args.finish.max,
                    args.output + (row + r) * args.output_stride + col * sizeof(int16_t));
    }
  }
};

/// Its kernel takes no indirection table.
template <class Step>
constexpr GemmKernel wide_gemm_row(const char* stem) {
  return {row<typename Step::V>(stem),
          InputForm::wide,
          {Step::kRows, Step::kCols, Step::kDepth},
          0,
          WideGemm<Step>::multiply};
}

}  // namespace tandem
