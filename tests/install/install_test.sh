#!/usr/bin/env bash
# Installs Weft, moves the prefix, and uses it from outside the checkout in both ways.
set -euo pipefail

build=$1 libdir=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -r "$(dirname "$0")/consumer" "$(dirname "$0")/../../examples/streaming" "$scratch"
cd "$scratch"
unset LD_LIBRARY_PATH

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

check_program() {
  local output
  output=$("$1")
  [[ $output == $'value 6\nweight 0.8\ncaught weft::Error' ]] || fail "$1 printed: $output"
}

"$CMAKE" --install "$build" --strip --prefix "$scratch/first" >/dev/null
mv first prefix
library=prefix/$libdir/libweft.so

nm --dynamic --demangle --defined-only --just-symbols "$library" >symbols
grep -q '^weft::eval' symbols || fail "the library does not export Weft"
! grep -iE 'llvm|mlir|lld::' symbols || fail "the library exports LLVM's names"
! ldd "$library" | grep -iE 'libLLVM|libMLIR' || fail "the library loads LLVM"
! ldd "$library" | grep libmpi || fail "the library needs MPI"
! grep -rE 'include <(llvm|mlir)/' prefix/include || fail "a public header needs LLVM"
[[ ! -e prefix/include/weft/frontend/evaluator.h ]] || fail "a private header is installed"
prefix/bin/weft --help >/dev/null
prefix/bin/weft-opt --help >/dev/null

read -ra flags < <(PKG_CONFIG_PATH=$scratch/prefix/$libdir/pkgconfig pkg-config --cflags --libs weft)
"$CXX" -std=c++20 -Wall -Wextra -Werror consumer/main.cpp "${flags[@]}" -o with-pkg-config
check_program ./with-pkg-config

"$CMAKE" -S consumer -B with-cmake -DCMAKE_PREFIX_PATH="$scratch/prefix"
"$CMAKE" --build with-cmake
check_program with-cmake/consumer

"$CMAKE" -S streaming -B streamed -DCMAKE_PREFIX_PATH="$scratch/prefix"
"$CMAKE" --build streamed
for stream in streamed/stream with-cmake/stream; do
  (($(head -c 1000 /dev/zero | $stream | wc -c) == 1000)) || fail "$stream lost samples"
done
streamed/effect-generator effect.so
[[ $(with-cmake/host effect.so) == "64 samples" ]] || fail "weft::runtime did not run the artifact"
! ldd streamed/stream with-cmake/host | grep libweft || fail "a host links the compiler"
