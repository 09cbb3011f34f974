#include "core/microkernels/functions_template.h"
#include "x86/avx2_vectors.h"
#include "x86/operator_tables.h"

namespace tandem::x86 {
namespace {

struct TableVectors : Avx2Vectors {
  /// A shuffle reads 16 entries, and gives zero for a negative index. In each half of the table, an index in row r is
  /// still not negative after up to r steps down, so rows hold the change from the row before and the results add up.
  class ByteTable {
   public:
    TANDEM_INLINE explicit ByteTable(const uint8_t* table) {
      const auto entries = [table](size_t row) TANDEM_INLINE_LAMBDA {
        return _mm256_broadcastsi128_si256(read<__m128i>(table + 16 * row));
      };
      for (size_t row = 0; row < 16; ++row)
        changes_[row] = row % 8 == 0 ? entries(row) : entries(row) ^ entries(row - 1);
    }

    TANDEM_INLINE U8 operator[](U8 index) const {
      __m256i halves[2] = {};
      U8 within_half = index & 127;
      TANDEM_UNROLL
      for (size_t row = 0; row < 8; ++row, within_half -= 16) {
        halves[0] ^= _mm256_shuffle_epi8(changes_[row], raw(within_half));
        halves[1] ^= _mm256_shuffle_epi8(changes_[8 + row], raw(within_half));
      }
      return as<U8>(_mm256_blendv_epi8(halves[0], halves[1], raw(index)));
    }

   private:
    __m256i changes_[16];
  };
};

}  // namespace

constinit const FunctionTables kAvx2Functions = function_tables<TableVectors>();

}  // namespace tandem::x86
