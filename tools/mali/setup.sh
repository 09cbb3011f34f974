#!/usr/bin/env bash
# setup.sh FOLDER SUITE unpacks what mali-cycles needs into FOLDER, with the Mesa of that suite of Debian. The rest comes
# from Debian 12 and PyPI. For Debian 12 on x86-64.
set -euo pipefail
readonly folder=$1 suite=$2
packages=(gcc gcc-aarch64-linux-gnu qemu-user clang-14 llvm-14 ocl-icd-libopencl1 opencl-c-headers)
dpkg -s "${packages[@]}" >/dev/null 2>&1 || { apt-get -qq update && apt-get -qq install "${packages[@]}"; }
here=$(dirname "$(realpath "$0")")
mkdir -p "$folder" && cd "$folder"
# shellcheck disable=SC2016 # The format's variables are apt's.
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' |
  awk '$2 == "bookworm" && !n++ {print $1}')

# Debian builds Panfrost only for Arm, so Mesa is unpacked for arm64, by an apt with a state of its own. A backports
# suite needs the release that it belongs to.
rm -rf replay arm64 apt spirv cache statistics-*
mkdir -p apt/{lists/partial,archives/partial,none} && touch apt/status
for name in "$suite" "${suite%-backports}"; do
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $name main"
done | uniq >apt/sources.list
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Acquire::Languages=none
  -o "Dir::Etc::SourceList=$PWD/apt/sources.list" -o "Dir::Etc::SourceParts=$PWD/apt/none" -o "Dir::Cache=$PWD/apt"
  -o "Dir::State=$PWD/apt" -o "Dir::State::Status=$PWD/apt/status" -o "APT::Sandbox::User=$(id -un)")
"${apt[@]}" update
"${apt[@]}" install --download-only --no-install-recommends --target-release "$suite" \
  mesa-opencl-icd mesa-drm-shim clinfo
for package in apt/archives/*.deb; do dpkg-deb -x "$package" arm64; done
ln -s usr/lib arm64/lib
(cd apt && apt-get -qq -o "APT::Sandbox::User=$(id -un)" download llvm-spirv-14 libllvmspirvlib14)
for package in apt/*.deb; do dpkg-deb -x "$package" spirv; done
rm -r apt

# The measured program runs natively on Intel's CPU runtime, which unlike Debian 12's PoCL has half arithmetic.
pip=(python3 -m pip install --quiet --root-user-action=ignore)
"${pip[@]}" --ignore-installed --prefix intel intel-opencl-rt intel-cmplr-lib-rt
"${pip[@]}" --upgrade --target python numpy
mkdir -p vendors && echo "$PWD/intel/lib/libintelocl.so" >vendors/intel.icd

mkdir -p cache include && ln -sfn /usr/include/CL include/CL
gcc -O2 -Wall -shared -fPIC -o record.so "$here/record.c"
aarch64-linux-gnu-gcc -O2 -Wall -Iinclude -rdynamic -Wl,--allow-shlib-undefined -o replay "$here/replay.c" \
  arm64/usr/lib/aarch64-linux-gnu/libOpenCL.so.1
