#pragma once

// The WinogradKernel of winograd.h, for any float32 Step of gemm_template.h.

#include "core/microkernels/gemm_template.h"
#include "core/microkernels/winograd.h"

namespace tandem {

/// The input and output transforms. The Step's own GEMM kernel runs between them.
template <class Step>
class Winograd {
  using V = typename Step::V;
  using F32 = typename V::F32;

 public:
  /// The last vector of channels overlaps its neighbour.
  static void transform_input(const WinogradInputArgs& arguments) {
    // A copy that no store can alias stays in registers.
    const WinogradInputArgs args = arguments;
    const size_t channels = args.channels;
    for (int tile = 0; tile < args.tiles; ++tile) {
      const float* cells[4][4];
      TANDEM_UNROLL
      for (int x = 0; x < 4; ++x) {
        const int signed_cell = args.first_cell + 2 * tile + x;
        const auto cell = static_cast<size_t>(signed_cell);
        TANDEM_UNROLL
        for (int y = 0; y < 4; ++y)
          cells[x][y] = cell < static_cast<size_t>(args.width) ? args.lines[y] + cell * channels : args.padding;
      }
      for (size_t next = 0; next < channels; next += V::kLanes) {
        const size_t at = V::min(next, channels - V::kLanes);
        Several<F32, 4> columns[4];
        TANDEM_UNROLL
        for (int x = 0; x < 4; ++x) {
          columns[x] = spread(V::load(cells[x][0] + at), V::load(cells[x][1] + at), V::load(cells[x][2] + at),
                              V::load(cells[x][3] + at));
        }
        float* to = args.planes + tile * channels + at;
        TANDEM_UNROLL
        for (int y = 0; y < 4; ++y) {
          const auto row = spread(columns[0].part[y], columns[1].part[y], columns[2].part[y], columns[3].part[y]);
          TANDEM_UNROLL
          for (int x = 0; x < 4; ++x, to += args.plane_step) V::store(to, row.part[x]);
        }
      }
    }
  }

  static void transform_output(const WinogradOutputArgs& arguments) {
    const WinogradOutputArgs args = arguments;
    int col = 0;
    for (; col + V::kLanes <= args.cols; col += V::kLanes) output_vectors<true>(args, col);
    if (col < args.cols) output_vectors<false>(args, col);
  }

 private:
  /// B' times a column.
  TANDEM_INLINE static Several<F32, 4> spread(F32 a, F32 b, F32 c, F32 d) { return {a - c, b + c, c - b, b - d}; }
  /// A' times a column.
  TANDEM_INLINE static Several<F32, 2> gather(F32 a, F32 b, F32 c, F32 d) { return {a + (b + c), (b - c) - d}; }

  template <bool kWhole>
  TANDEM_INLINE static void output_vectors(const WinogradOutputArgs& args, int col) {
    const F32 min = V::splat(args.min);
    const F32 max = V::splat(args.max);
    const size_t lanes = args.cols - col;
    const auto store_output = [&](F32 sum, int y, size_t at) TANDEM_INLINE_LAMBDA {
      if (args.residuals[y] != nullptr)
        sum += kWhole ? V::load(args.residuals[y] + at) : V::load_first(args.residuals[y] + at, lanes);
      if (args.slopes != nullptr) sum = sum < 0 ? sum * V::load(args.slopes + col) : sum;
      sum = V::clamp(sum, min, max);
      kWhole ? V::store(args.lines[y] + at, sum) : V::store_first(args.lines[y] + at, sum, lanes);
    };
    for (int pixel = 0; pixel < args.pixels; pixel += 2) {
      const float* from = args.planes + pixel / 2 * Step::kCols + col;
      const size_t step = args.plane_step;
      Several<F32, 2> rows[4];
      TANDEM_UNROLL
      for (int y = 0; y < 4; ++y, from += 4 * step) {
        rows[y] = gather(V::load(from), V::load(from + step), V::load(from + 2 * step), V::load(from + 3 * step));
      }
      TANDEM_UNROLL
      for (int x = 0; x < 2; ++x) {
        const auto column = gather(rows[0].part[x], rows[1].part[x], rows[2].part[x], rows[3].part[x]);
        TANDEM_UNROLL
        for (int y = 0; y < 2; ++y) {
          if (pixel + x < args.pixels && args.lines[y] != nullptr)
            store_output(column.part[y], y, (pixel + x) * args.pixel_step + col);
        }
      }
    }
  }
};

template <class Step>
constexpr WinogradKernel kWinogradKernels[] = {{kernel_info<typename Step::V>("winograd_f32"),
                                                gemm_kernel<Step>("gemm_f32"), Winograd<Step>::transform_input,
                                                Winograd<Step>::transform_output}};

}  // namespace tandem
