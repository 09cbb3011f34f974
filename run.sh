#!/usr/bin/env bash
# Installs what is missing and builds Tandem. Then classifies a bundled sample on each backend or, given arguments,
# passes them to `tandem run`.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
readonly root tandem=$root/build/release/tandem sample=$root/examples/digits

# The subshell leaves the caller's folder current, for relative paths in the arguments.
(
  cd "$root"
  source tools/scripts/common.sh
  # shellcheck disable=SC2119 # No other packages are needed.
  install_build_packages
  [[ -x $tandem ]] || say "Building build/release/tandem, which takes a few minutes the first time"
  build release tandem_cli
)
(($# == 0)) || exec "$tandem" run "$@"

outputs=$(mktemp -d)
trap 'rm -rf "$outputs"' EXIT
row() { printf '%-10s %-7s %-7s %-10s %s\n' "$@"; }

"$tandem" devices
printf '\nClassifying examples/digits/seven.png with an int8 CNN:\n\n'
row backend answer score median output
status=0
for backend in reference cpu gpu; do
  if ! "$tandem" devices --backend "$backend" >/dev/null 2>&1; then
    row "$backend" - - - "no device"
    continue
  fi
  model=("$sample/digits_i8.tflite" --backend "$backend")
  top=$("$tandem" run "${model[@]}" --input "$sample/seven.png" --labels "$sample/labels.txt" \
    --output-dir "$outputs/$backend")
  median=$("$tandem" bench "${model[@]}" | awk '$1 == "median" {print $2, $3}')
  if [[ $backend == reference ]]; then
    agreement=-
  elif cmp -s "$outputs/reference/output_0.npy" "$outputs/$backend/output_0.npy"; then
    agreement="the same bytes as the reference"
  else
    agreement="DIFFERS from the reference"
    status=1
  fi
  read -r score answer <<<"$top"
  row "$backend" "$answer" "$score" "$median" "$agreement"
done
exit "$status"
