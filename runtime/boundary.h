#pragma once

// What every function of the public API shares: it lets no exception out, and checks the caller's tensors.

#include <exception>
#include <new>
#include <string_view>
#include <system_error>
#include <utility>

#include "tandem/status.h"
#include "tandem/tensor.h"

namespace tandem {

/// Returns what `body` returns, a Status or Result, or the failure for what the standard library threw in it. The
/// messages are short enough to need no memory.
auto without_exceptions(const auto& body) -> decltype(body()) {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    return Status(StatusCode::out_of_memory, "no memory");
  } catch (const std::system_error&) {
    return Status(StatusCode::out_of_memory, "no more threads");
  } catch (const std::exception&) {
    return Status(StatusCode::out_of_memory, "exhausted");
  }
}

/// Checks a caller's tensor against its description. One without quantization is taken to have the expected one.
Status check_tensor(const Tensor& tensor, const TensorInfo& expected);

/// The bytes from the start of the tensor's first element to the end of its last. It must not be empty.
size_t extent_of(const Tensor& tensor);

/// Whether the address ranges from each tensor's first element to its last intersect.
bool may_overlap(const Tensor& a, const Tensor& b);

}  // namespace tandem
