#pragma once

// Any function of one 8- or 16-bit integer, computed once on the host so that every backend writes the same bytes.

#include <cstdint>
#include <functional>
#include <vector>

#include "tandem/tensor.h"

namespace tandem {

/// 256 or 65536 elements of the argument's own type, indexed by its bits read as unsigned.
using LookupTable = std::vector<uint8_t>;

LookupTable tabulate(DataType type, const std::function<int32_t(int32_t)>& function);

}  // namespace tandem
