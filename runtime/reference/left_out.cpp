// Takes the place of this folder in a build with TANDEM_WITH_REFERENCE off.

#include "core/errors.h"
#include "runtime/reference/reference_backend.h"

namespace tandem {

Result<std::unique_ptr<Backend>> make_reference_backend() {
  return unsupported("this build of Tandem has no reference backend: TANDEM_WITH_REFERENCE was off");
}

}  // namespace tandem
