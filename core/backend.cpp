#include "core/backend.h"

namespace tandem {

std::string_view name_of(BackendKind kind) {
  switch (kind) {
    case BackendKind::automatic: return "auto";
    case BackendKind::cpu: return "cpu";
    case BackendKind::gpu: return "gpu";
    case BackendKind::reference: return "reference";
  }
  return "unknown";
}

}  // namespace tandem
