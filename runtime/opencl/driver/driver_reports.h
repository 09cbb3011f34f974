#pragma once

// Collects the messages that drivers send to a context's error callback. One may be the only sign that a kernel was
// terminated.
//
// A report that arrives on one of our own threads is ignored. It was made during a call whose return value already says
// whether it failed, and it may be only advice. Reports are counted for the whole process, because a driver may send
// one after its context has been released.

#include <cstdint>
#include <string>

#include "runtime/opencl/driver/api.h"

namespace tandem::opencl {

/// The callback to give clCreateContext.
void CL_CALLBACK receive_report(const char* text, const void* details, size_t detail_bytes, void* unused);

/// Says that the calling thread is not one of a driver's own.
void mark_caller_thread();

/// How many reports there have been from drivers' own threads, and the start of the last.
uint32_t report_count();
std::string last_report();

}  // namespace tandem::opencl
