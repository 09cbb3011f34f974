#pragma once

// Symbol visibility, for both the C and the C++ headers.

/// Marks what the shared library exports; every other symbol is hidden.
#define TANDEM_API __attribute__((visibility("default")))
