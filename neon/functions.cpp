#include "core/microkernels/functions_template.h"
#include "neon/operator_tables.h"
#include "neon/vectors.h"

namespace tandem::neon {
namespace {

struct TableVectors : Vectors {
#ifdef __aarch64__
  /// The whole table stays in 16 registers. An index past a quarter of it leaves its lane alone.
  class ByteTable {
   public:
    TANDEM_INLINE explicit ByteTable(const uint8_t* table)
        : quarters_{vld1q_u8_x4(table), vld1q_u8_x4(table + 64), vld1q_u8_x4(table + 128), vld1q_u8_x4(table + 192)} {}

    TANDEM_INLINE U8 operator[](U8 index) const {
      const U8 first_half = vqtbx4q_u8(vqtbl4q_u8(quarters_[0], index), quarters_[1], index ^ 64);
      return vqtbx4q_u8(vqtbx4q_u8(first_half, quarters_[2], index ^ 128), quarters_[3], index ^ 192);
    }

   private:
    uint8x16x4_t quarters_[4];
  };
#endif
};

}  // namespace

constinit const FunctionTables kFunctions = function_tables<TableVectors>();

}  // namespace tandem::neon
