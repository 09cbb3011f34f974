#include "core/lookup_table.h"

#include <cstring>

#include "core/quantization.h"

namespace tandem {

LookupTable tabulate(DataType type, const std::function<int32_t(int32_t)>& function) {
  const size_t size = size_of(type);
  LookupTable table(size << 8 * size);
  for (size_t bits = 0; bits * size < table.size(); ++bits) {
    const int32_t value = function(static_cast<int32_t>(wrap_to(type, static_cast<int64_t>(bits))));
    // Every target is little-endian.
    std::memcpy(&table[bits * size], &value, size);
  }
  return table;
}

}  // namespace tandem
