#pragma once

// The backends that a model, a node or a single operator can be placed on.

#include <cstdint>
#include <string_view>

#include "tandem/export.h"

namespace tandem {

/// Where an operator runs.
enum class BackendKind : uint8_t {
  automatic,  ///< Tandem chooses: for a model by measuring, and for a single operator the CPU.
  cpu,
  gpu,        ///< The preferred OpenCL device: a GPU if there is one, or else an accelerator or a CPU driver.
  reference,  ///< Plain scalar loops, for checking the others.
};

/// "auto", "cpu", "gpu" or "reference".
TANDEM_API std::string_view name_of(BackendKind kind);

}  // namespace tandem
