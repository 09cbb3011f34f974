#pragma once

// Parses the key and value strings that an app passes when it loads the delegate.

#include <span>

#include "tandem/model.h"

namespace tandem::delegate {

/// What a delegate's options ask for.
struct Settings {
  Context context;
  ModelOptions model;
};

/// Fails on an unknown key, a bad value, or a backend that this machine lacks.
Result<Settings> read_settings(std::span<const char* const> keys, std::span<const char* const> values);

}  // namespace tandem::delegate
