#!/bin/sh
# Run on a phone or board, in a folder that holds ./tandem. Fills ./report, as docs/report.md describes.
set -u

if [ $# -eq 0 ]; then
  echo "usage: sh device_report.sh MODEL [OPTION]..." >&2
  exit 2
fi

# Android's shell has no home folder to keep measurements and compiled programs in.
export TANDEM_CACHE_DIR="${TANDEM_CACHE_DIR:-$PWD/cache}"
mkdir -p report && : >report/log.txt || exit 1
status=0

# step FILE ARGUMENT...
step() {
  file=report/$1
  shift
  echo "tandem $*" | tee -a report/log.txt
  ./tandem "$@" >"$file" 2>>report/log.txt && return
  echo "  failed: $(tail -n 1 report/log.txt)"
  status=1
}

step devices.json devices --json
step verify.txt verify "$@"
step tune.txt tune "$@" --seconds 300 --output report/tuning.txt
for backend in cpu gpu auto; do step "bench-$backend.json" bench "$@" --json --backend "$backend"; done
step inspect.json inspect "$@" --json
exit "$status"
