#pragma once

// What drivers say through a context's callback, which may be the only sign that a kernel was terminated.
//
// A report made during one of our calls is ignored: that call's result speaks for it, and it may be no more than
// advice. Reports are kept for the whole process, because a driver may make one after its context has been released.

#include <cstdint>
#include <string>

#include "runtime/opencl/driver/api.h"

namespace tandem::opencl {

/// The callback.
void CL_CALLBACK receive_report(const char* text, const void* details, size_t detail_bytes, void* unused);

/// Says that the calling thread is not one of a driver's own.
void mark_caller_thread();

/// How many reports there have been from drivers' own threads, and the start of the last.
uint32_t report_count();
std::string last_report();

}  // namespace tandem::opencl
