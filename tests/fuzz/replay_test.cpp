// Runs each fuzz target on the inputs that once broke it, and on a few that start it off.

#include <gtest/gtest.h>

#include "core/errors.h"
#include "runtime/os/files.h"
#include "tests/fuzz/targets.h"

namespace tandem::fuzz {
namespace {

TEST(Fuzzing, ReproducersPass) {
  for (const auto& [name, run] : targets()) {
    const std::vector<FolderEntry> files = list_folder(concat(TANDEM_REPRODUCERS "/", name), "");
    EXPECT_FALSE(files.empty()) << name;
    for (const FolderEntry& file : files) EXPECT_NO_THROW(run(*read_file(file.path, 1 << 20))) << file.path;
  }
}

}  // namespace
}  // namespace tandem::fuzz
