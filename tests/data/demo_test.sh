#!/usr/bin/env bash
# Runs the demo on a tiny data set of black and white images, then on damaged copies of it.
set -euo pipefail

run=$1 train=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

repeat() { head -c "$1" /dev/zero | tr '\0' "$2"; }

# 600 images: 300 black ones of class 3, then 300 white ones of class 7.
images() {
  printf '\0\0\10\3\0\0\2\130\0\0\0\34\0\0\0\34'
  repeat $((300 * 784)) '\0'
  repeat $((300 * 784)) '\377'
}
labels() {
  printf '\0\0\10\1\0\0\2\130'
  repeat 300 '\3'
  repeat 300 '\7'
}

mkdir good
for set in train t10k; do
  images | gzip >"good/$set-images-idx3-ubyte.gz"
  labels >"good/$set-labels-idx1-ubyte"
done

"$run" "$train" good out >log 2>warnings || fail "the demo stopped: $(<warnings)"
[[ ! -s warnings ]] || fail "the demo warned: $(<warnings)"
[[ $(tail -1 log) == "test accuracy: 100.0%" ]] || fail "the demo printed: $(<log)"
! grep -q $'\r' log || fail "the progress bar redraws in a pipe"
! ldd out/classify | grep -E 'libweft|LLVM|libstdc' || fail "the C program needs more than C"

# refused FILE CAUSE COMMAND...: once COMMAND has damaged FILE, its reader says why in one line.
refused() {
  local file=bad/$1 cause=$2 reader=(out/classify bad) status=0
  [[ $1 == t10k* ]] || reader=("$train" bad unused.so)
  rm -rf bad
  cp -r good bad
  "${@:3}" "$file"
  "${reader[@]}" >log 2>&1 || status=$?
  [[ $status == 1 && $(wc -l <log) == 1 && $(<log) == *"$file"*"$cause"* ]] ||
    fail "after ${*:3} $file, the status is $status and the output: $(<log)"
}

overwrite() { printf '%b' "$2" | dd of="$3" bs=1 seek="$1" conv=notrunc status=none; }

for set in train t10k; do
  refused "$set-images-idx3-ubyte.gz" "No such file" rm
  refused "$set-images-idx3-ubyte.gz" "ends inside its compressed data" truncate -s -4
  refused "$set-images-idx3-ubyte.gz" "corrupt" overwrite 2 '\011'
  refused "$set-images-idx3-ubyte.gz" "images" cp "good/$set-labels-idx1-ubyte"
  refused "$set-labels-idx1-ubyte" "the file ends" truncate -s -1
  refused "$set-labels-idx1-ubyte" "not an IDX file" overwrite 0 'PK'
  refused "$set-labels-idx1-ubyte" "from 0 to 9" overwrite 100 '\012'
done
