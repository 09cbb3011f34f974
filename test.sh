#!/usr/bin/env bash
# Installs what is missing, then runs the tests on this machine and, under QEMU, as a Cortex-A53 and a Cortex-A76.
# --full adds SVE at three vector lengths, 32-bit Arm, a build by GCC, the sanitizers, LiteRT and the package, and fails
# if an Arm kernel never ran.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"
source tools/scripts/common.sh

case "$*" in
  "") full=false ;;
  --full) full=true ;;
  *)
    echo "usage: ./test.sh [--full]" >&2
    exit 2
    ;;
esac

readonly shared=../shared coverage=$PWD/build/coverage failures=$PWD/build/failures
readonly qemu64="qemu-aarch64 -L /usr/aarch64-linux-gnu" qemu32="qemu-arm -L /usr/arm-linux-gnueabihf"
export TANDEM_CACHE_DIR=$PWD/build/cache

# Failures go to a file because some steps run in the background.
failed() { printf '%s; ' "$*" >>"$failures"; }

# Starts a step that would leave cores idle, so that it runs beside the next ones. Its output comes in one piece.
in_background() {
  (
    output=$("$@" 2>&1) || failed "$*"
    printf '%s\n' "$output"
  ) &
}
trap wait EXIT

# build_tests PRESET TARGET
build_tests() {
  say "Building $1"
  build "$1" "$2" -DTANDEM_BUILD_TESTS=ON -DTANDEM_WARNINGS_AS_ERRORS=ON
}

# run_tests PRESET [CPU [PROGRAM]], where CPU is QEMU's name for the processor to emulate.
run_tests() {
  local preset=$1 cpu=${2:-} program=${3:-.} setting=TANDEM_TEST_REQUIRE_GPU=1
  [[ -z $cpu ]] || setting=QEMU_CPU=$cpu
  say "Testing $preset${cpu:+ as $cpu}"
  env "$setting" TANDEM_TEST_COVERAGE_FILE="$coverage/$preset" \
    ctest --test-dir "build/$preset" --parallel "$(nproc)" --output-on-failure --no-tests=error -R "$program" ||
    failed "the tests of $preset${cpu:+ as $cpu}"
}

# run_sve_tests PRESET VECTOR_BYTES...
run_sve_tests() {
  local bytes
  for bytes in "${@:2}"; do run_tests "$1" "max,sve-default-vector-length=$bytes" tandem_backend_tests; done
}

# run_cases BACKENDS COMMAND... also compares integer results between all those backends and commands.
run_cases() {
  local backends=$1 command arguments=()
  shift
  for command in "$@"; do arguments+=(--tandem "$command"); done
  local folders=("$shared/cases")
  if [[ -d $shared/wanted/faults ]]; then folders+=("$shared/wanted/faults"); fi
  say "Running ${folders[*]} on $backends with: $(printf '%s; ' "$@")"
  python3 "$shared/tools/check-cases" --jobs "$(nproc)" --backends "$backends" "${arguments[@]}" "${folders[@]}" ||
    failed "${folders[*]} on $backends"
}

# Names the preset's kernels that no processor ran. On the host those are the ones that its hardware lacks, whereas
# --full emulates a processor for every Arm kernel.
report_coverage() {
  local preset=$1 missed
  if [[ ! -s $coverage/$preset ]]; then
    failed "the tests of $preset reported no kernels"
    return
  fi
  missed=$(awk '$1 == "ran" {ran[$2]} {all[$2]} END {for (k in all) if (!(k in ran)) print k}' "$coverage/$preset" |
    sort | paste -sd ' ')
  [[ -n $missed ]] || return 0
  say "Not tested, because no processor here ran them ($preset): $missed"
  if $full && [[ $preset != release ]]; then failed "kernels of $preset that never ran"; fi
}

packages=(clang-19 g++-aarch64-linux-gnu googletest libbenchmark-dev lld-19 python3 qemu-user)
presets=(release aarch64)
if $full; then packages+=(default-jdk-headless g++-arm-linux-gnueabihf libclang-rt-19-dev llvm-19); fi
install_build_packages "${packages[@]}"
rm -rf "$coverage" "$failures" "$TANDEM_CACHE_DIR"
mkdir -p "$coverage"

build_tests release all
in_background run_tests release
build_tests aarch64 all
for cpu in cortex-a53 cortex-a76; do run_tests aarch64 "$cpu"; done
if $full; then
  presets+=(armv7 aarch64-gcc)
  # Only kernels depend on the vector length or the compiler.
  in_background run_sve_tests aarch64 16 32 64
  build_tests aarch64-gcc tandem_backend_tests
  in_background run_sve_tests aarch64-gcc 32
  build_tests armv7 all
  run_tests armv7 cortex-a15
fi
wait

say "Checking what objects with extra instruction sets export"
python3 tools/scripts/check_isa_symbols.py "${presets[@]/#/build/}" || failed "exported inline functions"

if $full; then
  build_tests asan all
  # PoCL's LLVM replaces the signal stack, which ASan would then fail to unmap.
  ASAN_OPTIONS=use_sigaltstack=0 LSAN_OPTIONS=suppressions=$PWD/tests/fuzz/driver_leaks.txt in_background run_tests asan
  build_tests tsan all
  in_background run_tests tsan
  tools/scripts/check_package.sh || failed "the package"

  say "Comparing generated models with LiteRT's reference kernels"
  install_python_packages build/litert tests/bindings/litert/requirements.txt
  build/litert/bin/python tests/bindings/litert/compare.py --jobs "$(nproc)" --backends reference,cpu,gpu \
    --tandem build/release/tandem || failed "the comparison with LiteRT"
  say "Running the delegate inside LiteRT"
  cases=()
  if [[ -d $shared/cases ]]; then cases=("$shared/cases"); fi
  build/litert/bin/python tests/bindings/litert/delegate.py "${cases[@]}" || failed "the delegate"
fi

if [[ -d $shared/cases && -f $shared/tools/check-cases ]]; then
  run_cases reference,cpu,gpu,auto build/release/tandem
  if $full; then
    say "Placing and splitting the classifiers at random"
    TANDEM_TEST_MODELS=$shared/cases/classifiers build/release/tests/graph/tandem_scheduler_tests \
      --gtest_filter='Placement.OfModels*' || failed "random placements of the classifiers"
    say "Running damaged copies of the models"
    python3 tools/scripts/damage_models.py --count 10 "$shared/cases" || failed "damaged models"
  fi
  builds=(build/release/tandem "$qemu64 -cpu "{cortex-a53,cortex-a76}" build/aarch64/tandem")
  if $full; then builds+=("$qemu64 -cpu max build/aarch64/tandem" "$qemu32 -cpu cortex-a15 build/armv7/tandem"); fi
  run_cases cpu "${builds[@]}"
else
  say "There is no $shared/cases, so its models were not run"
fi

if [[ -d $shared/wanted/half && -f $shared/tools/check-cases ]]; then
  say "Running $shared/wanted/half in half precision as a Cortex-A76"
  python3 "$shared/tools/check-cases" --jobs "$(nproc)" --backends cpu --flags='--precision f16' \
    --tandem "$qemu64 -cpu cortex-a76 build/aarch64/tandem" "$shared/wanted/half" || failed "$shared/wanted/half"
fi

wait
for preset in "${presets[@]}"; do report_coverage "$preset"; done
[[ ! -s $failures ]] || fail "failed: $(<"$failures")"
say "Passed"
