#pragma once

// How the longer examples handle errors: they print the message and end.

#include <cstdio>
#include <cstdlib>
#include <utility>

#include "tandem/status.h"

inline void must(const tandem::Status& status) {
  if (status.ok()) return;
  std::fprintf(stderr, "%s\n", status.message().c_str());
  std::exit(1);
}

template <class T>
T must(tandem::Result<T> result) {
  must(result.status());
  return *std::move(result);
}
