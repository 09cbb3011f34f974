// libFuzzer's entry points, for whichever target --target=NAME chooses. tools/scripts/fuzz.sh runs it.

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "tests/fuzz/model_mutator.h"
#include "tests/fuzz/targets.h"

namespace {

const tandem::fuzz::Target* target = nullptr;

/// Returns 0 if there is no file, or it does not fit.
size_t deliver(const std::optional<std::vector<uint8_t>>& file, uint8_t* out, size_t capacity) {
  if (!file || file->size() > capacity) return 0;
  std::ranges::copy(*file, out);
  return file->size();
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  constexpr std::string_view kFlag = "--target=";
  for (const std::string_view argument : std::span(*arguments, *count)) {
    for (const tandem::fuzz::Target& candidate : tandem::fuzz::targets()) {
      if (argument.starts_with(kFlag) && argument.substr(kFlag.size()) == candidate.name) target = &candidate;
    }
  }
  if (target != nullptr) return 0;
  std::fputs("--target= must name one of the folders of tests/fuzz/reproducers\n", stderr);
  std::exit(2);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  target->run({reinterpret_cast<const char*>(data), size});
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity, unsigned seed) {
  const bool structured = target->name == "model" && seed % 8 != 0;
  const size_t changed = structured ? deliver(tandem::fuzz::mutate_model({data, size}, seed), data, capacity) : 0;
  return changed != 0 ? changed : LLVMFuzzerMutate(data, size, capacity);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t first_size, const uint8_t* second, size_t second_size,
                                 uint8_t* out, size_t capacity, unsigned seed) {
  if (target->name != "model" || seed % 4 != 0) return 0;
  return deliver(tandem::fuzz::mutate_model({first, first_size}, seed, {second, second_size}), out, capacity);
}
}
#pragma GCC visibility pop
