// Quantized Binary is the one elementwise operator that arithmetic limits, rather than memory.

#include "core/kernels/map_template.h"
#include "x86/avx512_vectors.h"
#include "x86/operator_tables.h"

namespace tandem::x86 {
namespace {

constexpr MapKernel kRows[] = {TANDEM_QUANTIZED_ROWS(map_row, Avx512Vectors)};

}  // namespace

constinit const Table<MapKernel> kAvx512Maps = kRows;

}  // namespace tandem::x86
