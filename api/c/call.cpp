#include "api/c/call.h"

#include <string_view>

#include "runtime/boundary.h"

namespace tandem::c_api {
namespace {

static_assert(static_cast<int>(StatusCode::cancelled) == TANDEM_CANCELLED);

Status& last_failure() {
  thread_local Status failure;
  return failure;
}

}  // namespace

Status check(const Needs& needs) {
  std::string_view names = needs.names;
  for (const Needs::Argument argument : needs.arguments) {
    const size_t comma = names.find(',');
    if (argument.address == nullptr) return invalid(names.substr(0, comma), " is null");
    if (comma != std::string_view::npos) names.remove_prefix(comma + 2);
  }
  return {};
}

Status check_array(const char* name, const void* items, size_t count) {
  return items == nullptr && count > 0 ? invalid(name, " is null") : Status();
}

Status check_index(const char* role, size_t index, size_t count) {
  return index < count ? Status() : invalid("there is no ", role, " ", index, ": the count is ", count);
}

tandem_status call(const Needs& needs, Body body) {
  Status status = without_exceptions([&] {
    TANDEM_TRY(check(needs));
    return body();
  });
  if (status.ok()) return TANDEM_OK;
  return static_cast<tandem_status>((last_failure() = std::move(status)).code());
}

tandem_status change(Status* kept, const Needs& needs, Body body) {
  if (kept != nullptr && !kept->ok()) return call({""}, [kept] { return *kept; });
  const tandem_status code = call(needs, body);
  if (kept != nullptr && code != TANDEM_OK) *kept = without_exceptions([] { return last_failure(); });
  return code;
}

}  // namespace tandem::c_api

const char* tandem_last_error() { return tandem::c_api::last_failure().message().c_str(); }
