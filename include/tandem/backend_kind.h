#pragma once

#include <cstdint>
#include <string_view>

#include "tandem/export.h"

namespace tandem {

/// Where an operator runs.
enum class BackendKind : uint8_t {
  automatic,  ///< Tandem chooses.
  cpu,
  gpu,        ///< The best OpenCL device.
  reference,  ///< Plain scalar loops, for checking the others.
};

/// "auto", "cpu", "gpu" or "reference".
TANDEM_API std::string_view name_of(BackendKind kind);

}  // namespace tandem
