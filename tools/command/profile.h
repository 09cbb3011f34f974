#pragma once

// What `tandem bench --profile` prints: the time by operator, and the slowest nodes.

#include "tandem/inspection.h"
#include "tools/command/json.h"

namespace tandem::command {

void print_profile(const ProfileReport& profile);
Json json_of_profile(const ProfileReport& profile);

}  // namespace tandem::command
