#!/usr/bin/env bash
# Cross-validates the GPU's kernels on other OpenCL implementations than the installed one, installing what is missing.
#
#   mali        the layer that passes for each of four Malis, over the installed driver
#   intel       Intel's CPU runtime, which has half arithmetic and the Khronos dot product, alone and under that layer
#   intel-half  only the half arithmetic on Intel's runtime, and the cases in ../shared/wanted/half if there are any
#   oclgrind    Oclgrind with race detection, where any diagnostic is a failure
#
# With no names it runs all four. TANDEM_TEST_STEP=N takes every Nth case, and INTEL_OPENCL_PREFIX names an existing
# installation of Intel's runtime.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
source tools/scripts/common.sh

readonly tests=build/release/tests/runtime/backends/tandem_backend_tests layer=$PWD/build/release/tests/runtime/opencl/libmali_layer.so
readonly dot_products='*gpu_convolution:*gpu_fully_connected' logs=build/opencl_drivers
export TANDEM_TEST_REQUIRE_GPU=1
unset TANDEM_TEST_COVERAGE_FILE
failures=()

# validate TITLE FILTER [SETTING | WRAPPER]... shares the tests between the cores.
validate() {
  local title=$1 filter=$2 shard shards job jobs=() passed=true
  shards=$(nproc)
  say "Cross-validating $title"
  for ((shard = 0; shard < shards; ++shard)); do
    quietly env GTEST_TOTAL_SHARDS="$shards" GTEST_SHARD_INDEX="$shard" "${@:3}" "$tests" --gtest_filter="$filter" &
    jobs+=($!)
  done
  for job in "${jobs[@]}"; do wait "$job" || passed=false; done
  $passed || failures+=("$title")
}

# as_mali GPU TITLE FILTER [SETTING]...
as_mali() { validate "$2 as a Mali-$1" "$3" TANDEM_OPENCL_LIBRARY="$layer" TANDEM_TEST_MALI="$1" "${@:4}"; }

on_mali() {
  # Nearly all the time goes to compiling, which PoCL does three times as fast without optimising.
  local gpu quickly=(POCL_EXTRA_BUILD_FLAGS=-cl-opt-disable TANDEM_TEST_TRIALS=4)
  as_mali G77 "every kernel" '*gpu_*' "${quickly[@]}"
  for gpu in T860 G52 G720; do
    as_mali "$gpu" "the default layers" "$dot_products:*gpu_fusion" TANDEM_TEST_CHOICES=1 "${quickly[@]}"
  done
}

# Installs Intel's runtime if it is missing, and sets `intel` to the settings that select it.
find_intel() {
  local prefix=${INTEL_OPENCL_PREFIX:-$PWD/build/intel-opencl}
  if [[ ! -d $prefix/etc/OpenCL/vendors ]]; then
    command -v micromamba >/dev/null || fail "install micromamba, or set INTEL_OPENCL_PREFIX"
    say "Installing Intel's OpenCL runtime into $prefix"
    quietly micromamba create --yes --prefix "$prefix" --channel conda-forge intel-opencl-rt
  fi
  intel=(OCL_ICD_VENDORS="$prefix/etc/OpenCL/vendors" LD_LIBRARY_PATH="$prefix/lib:$prefix/lib/intel-ocl-cpu")
}

on_intel() {
  find_intel
  validate "every kernel on Intel's runtime" '*gpu_*' "${intel[@]}"
  as_mali G77 "the default layers with half arithmetic" "$dot_products:*gpu_depthwise" TANDEM_TEST_CHOICES=1 "${intel[@]}"
}

on_intel-half() {
  local shared=../shared
  find_intel
  # The test fails unless kernels with each kind of half arithmetic ran.
  validate "half arithmetic on Intel's runtime" OptionalKernels.HalfArithmeticMatchesReference \
    TANDEM_TEST_REQUIRE_HALF=1 "${intel[@]}"
  [[ -d $shared/wanted/half && -f $shared/tools/check-cases ]] || return 0
  say "Running $shared/wanted/half in half precision on Intel's runtime"
  env "${intel[@]}" python3 "$shared/tools/check-cases" --jobs "$(nproc)" --backends gpu --flags='--precision f16' \
    --tandem build/release/tandem "$shared/wanted/half" || failures+=("$shared/wanted/half")
}

on_oclgrind() {
  install_packages oclgrind
  rm -rf "$logs"
  mkdir -p "$logs"
  # shellcheck disable=SC2016  # Each shard's own shell names its log.
  validate "every kernel under Oclgrind" '*gpu_*' TANDEM_TEST_TRIALS=2 \
    bash -c 'oclgrind --data-races --check-api --num-threads 1 --log "$0/$GTEST_SHARD_INDEX" "$@"' "$logs"
  if [[ -n $(find "$logs" -type f -size +0) ]]; then
    head --lines 40 "$logs"/* >&2
    failures+=("Oclgrind's diagnostics, in $logs")
  fi
}

(($# > 0)) || set -- mali intel intel-half oclgrind
for name in "$@"; do
  [[ $name =~ ^(mali|intel|intel-half|oclgrind)$ ]] || fail "$name is not mali, intel, intel-half or oclgrind"
done
install_build_packages googletest
for target in tandem_backend_tests mali_layer tandem_cli; do build release "$target" -DTANDEM_BUILD_TESTS=ON; done
for name in "$@"; do "on_$name"; done
((${#failures[@]} == 0)) || fail "failed: $(printf '%s; ' "${failures[@]}")"
say "Passed"
