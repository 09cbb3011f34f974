#!/usr/bin/env bash
# Uses Tandem as an app would, from outside the checkout, by the named routes or else by both:
#
#   archive  the CPack archive of build/release
#   fetched  the working tree through FetchContent. It compiles file by file, with no build type, and with Clang and
#            libc++ as the Android NDK does
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
source tools/scripts/common.sh

scratch=$(mktemp -d)
readonly scratch app=$scratch/app digits=$PWD/examples/digits
trap 'rm -rf "$scratch"' EXIT
# The folder's random name must not defeat the compiler cache.
export CCACHE_BASEDIR=$scratch CCACHE_NOHASHDIR=1

expect_seven() {
  local best
  best=$("$1" "$digits/digits_i8.tflite" "$digits/seven.png" "$digits/labels.txt") || fail "$1 failed"
  [[ $best == "seven "* ]] || fail "$1 answered: $best"
}

# expect_linkage PROGRAM static|shared
expect_linkage() {
  local linkage=static
  [[ $(readelf --dynamic "$1") != *libtandem.so.* ]] || linkage=shared
  [[ $linkage == "$2" ]] || fail "$1 links the $linkage library"
}

# build_app FOLDER TARGET [CMAKE_OPTION]...
build_app() {
  local folder=$scratch/$1 target=$2
  shift 2
  quietly cmake -S "$app" -B "$folder" -G Ninja -DCMAKE_{C,CXX}_COMPILER_LAUNCHER=ccache "$@" ||
    fail "could not configure the app with $*"
  quietly cmake --build "$folder" --target "$target" --parallel "$(nproc)" || fail "could not build the app with $*"
}

# check_app FOLDER static|shared c|c++ [CMAKE_OPTION]..., where c is a project that enables no other language.
check_app() {
  local folder=$1 linkage=$2 shared=OFF cxx=OFF programs=(classify_c) program
  [[ $linkage == static ]] || shared=ON
  [[ $3 == c ]] || cxx=ON programs+=(classify_cpp)
  build_app "$folder" all -DBUILD_SHARED_LIBS=$shared -DWITH_CXX=$cxx "${@:4}"
  for program in "${programs[@]/#/$scratch/$folder/}"; do
    expect_linkage "$program" "$linkage"
    expect_seven "$program"
  done
}

check_pkg_config() {
  local prefix=$1 flags program=$scratch/classify
  export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
  read -ra flags < <(pkg-config --cflags tandem)
  cc -c "$app/classify.c" -o "$program.o" "${flags[@]}"

  read -ra flags < <(pkg-config --libs tandem)
  cc "$program.o" -o "$program" "${flags[@]}" -lm
  expect_linkage "$program" shared
  LD_LIBRARY_PATH=$prefix/lib expect_seven "$program"

  read -ra flags < <(pkg-config --static --libs tandem)
  cc "$program.o" -o "$program" "${flags[@]/#-ltandem/-l:libtandem.a}"
  expect_linkage "$program" static
  expect_seven "$program"
}

check_archive() {
  local prefix=$scratch/unpacked linkage languages
  say "Using the archive"
  build release all
  quietly cpack --config build/release/CPackConfig.cmake -B "$scratch/archive" || fail "could not make the archive"
  mkdir "$prefix"
  tar -xf "$scratch"/archive/tandem-*.tar.gz -C "$prefix" --strip-components=1
  quietly "$prefix/bin/tandem" inspect "$digits/digits_i8.tflite" --backend cpu || fail "the archive's command failed"
  for languages in c c++; do
    for linkage in static shared; do
      check_app "found-$languages" "$linkage" "$languages" -DCMAKE_PREFIX_PATH="$prefix"
    done
  done
  check_pkg_config "$prefix"
}

# Commits the working tree, as it is, to a new repository.
make_repository() {
  local git=(git --git-dir="$1" --work-tree=. -c user.name=Tandem -c user.email=tandem@example.invalid)
  git init --quiet --bare --initial-branch=main "$1"
  "${git[@]}" add --all
  "${git[@]}" commit --quiet --no-gpg-sign --no-verify --message "The working tree"
}

check_fetched() {
  local folder=$scratch/fetched
  say "Using FetchContent, with Clang and libc++"
  make_repository "$scratch/tandem.git"
  local options=(-DTANDEM_URL="file://$scratch/tandem.git" -DTANDEM_WARNINGS_AS_ERRORS=ON
    -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_CXX_FLAGS=-stdlib=libc++)
  check_app fetched static c++ "${options[@]}"
  [[ -z $(find "$folder" -name 'libtandem*.so') ]] || fail "a library that the app does not use was built"
  ! grep -E '^TANDEM_(CLI|nlohmann|stb|GOOGLETEST)_' "$folder/CMakeCache.txt" || fail "the app got more than the library"
  ninja -C "$folder" -t commands tandem_runtime | grep -e '-O2 .*thread_pool.cpp$' >/dev/null || fail "Tandem is not optimised"
  quietly cmake --install "$folder" --prefix "$scratch/installed"
  [[ ! -e $scratch/installed ]] || fail "installing the app installs Tandem"

  check_app fetched shared c++
  python3 tools/scripts/check_library.py "$folder/_deps/tandem-build/libtandem.so" >/dev/null
  check_app fetched static c

  say "Leaving out OpenCL, the importer and the reference"
  build_app fetched left_out -DWITH_CXX=ON -DTANDEM_WITH_{OPENCL,TFLITE,REFERENCE}=OFF -U 'TANDEM_*_PARENT' -U TANDEM_FLATC
  ! grep -E '^TANDEM_(FLATC|.*_PARENT):' "$folder/CMakeCache.txt" || fail "what was left out is still searched for"
  "$folder/left_out" "$digits/digits_i8.tflite"
}

(($# > 0)) || set -- archive fetched
for route in "$@"; do [[ $route =~ ^(archive|fetched)$ ]] || fail "$route is not archive or fetched"; done
install_build_packages clang-19 git libc++-19-dev libc++abi-19-dev pkg-config python3
cp -r tests/consumer "$app"
cp examples/classify.{c,cpp} "$app"
for route in "$@"; do "check_$route"; done
say "Passed"
