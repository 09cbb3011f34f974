#include "runtime/opencl/driver/driver_reports.h"

#include <array>
#include <atomic>
#include <string_view>

namespace tandem::opencl {
namespace {

// A driver's thread may outlive static destructors, so none of these has one.
thread_local bool is_caller_thread = false;
std::atomic<uint32_t> reports_received = 0;
std::array<std::atomic<char>, 200> last_text{};

}  // namespace

void CL_CALLBACK receive_report(const char* text, const void* /*details*/, size_t /*detail_bytes*/, void* /*unused*/) {
  if (is_caller_thread) return;
  const std::string_view said = text != nullptr ? text : "";
  for (size_t i = 0; i < last_text.size(); ++i)
    last_text[i].store(i < said.size() ? said[i] : '\0', std::memory_order_relaxed);
  ++reports_received;
}

void mark_caller_thread() { is_caller_thread = true; }

uint32_t report_count() { return reports_received; }

std::string last_report() {
  std::string text;
  for (const char letter : last_text) {
    if (letter != '\0') text += letter;
  }
  return text;
}

}  // namespace tandem::opencl
