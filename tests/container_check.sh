#!/usr/bin/env bash
# Runs the tree in a stock Debian 12 root, as a user with no rights and a read-only home. Needs root
# on Debian 12, to make that root and to enter it.
set -euo pipefail
PTXD_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=tools/toolchain.sh
source "$PTXD_ROOT/tools/toolchain.sh"
# shellcheck source=tools/debian.sh
source "$PTXD_ROOT/tools/debian.sh"
toolchain=$(environment build)

fail() {
  echo "container_check: $*" >&2
  exit 1
}

((EUID == 0)) || fail "this needs root"
root=$(debian_root)

if [[ ${1:-} != --inside ]]; then
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  "$PTXD_ROOT/dev" dist "$scratch/ptxd" --with-test-gpu
  "$PTXD_ROOT/dev" bazel build --show_result=0 //examples:saxpy
  cp "$PTXD_ROOT"/{bazel-bin/examples/saxpy,examples/vectors.ptx} "$scratch"
  "$toolchain/bin/clang" -fuse-ld=lld "$PTXD_ROOT/examples/translate.c" -I "$scratch/ptxd/include" \
    -L "$scratch/ptxd/lib" -lptxd -o "$scratch/translate"
  cp -a "$root.others/unpacked/usr/lib/x86_64-linux-gnu" "$scratch/others"
  chmod -R a+rX "$scratch"
  # The mounts and the daemons end with the namespaces.
  unshare --mount --pid --fork "${BASH_SOURCE[0]}" --inside "$scratch"
  echo "container_check: passed"
  exit
fi

scratch=$2
mount --bind -o ro "$root" "$root"
mount --bind -o ro "$scratch" "$root/opt"
mount -t proc proc "$root/proc"
mount -t tmpfs tmpfs "$root/tmp"
mount -t tmpfs -o size=4k tmpfs "$root/mnt"
head -c 4096 /dev/zero >"$root/mnt/filler"

# expect STATUS PATTERN [VARIABLE=VALUE...] COMMAND...
expect() {
  local said status=0
  said=$(chroot --userspec=65534:65534 "$root" env -i -C /opt HOME=/home PATH=/opt/ptxd/bin:/usr/bin \
    LD_LIBRARY_PATH=/opt/ptxd/lib/shim:/opt/ptxd/lib PTXD_TEST_GPU=gfx90a \
    PTXD_HIP_LIBRARY=/opt/ptxd/lib/test-gpu/libamdhip64.so.6 "${@:3}" 2>&1) || status=$?
  # shellcheck disable=SC2053  # it is a pattern
  [[ $status == "$1" && $said == $2 ]] || fail "${*:3} gave status $status and said: $said"
}
right='saxpy on *: 10000 of 10000 results are right'
saxpy=(./saxpy vectors.ptx)
nowhere=PTXD_SERVER=unix:/tmp/nowhere

echo "A read-only home, and a full disk"
expect 0 "ptxd: warning: *Read-only file system*$right" PTXD_RECORD=/tmp/used "${saxpy[@]}"
expect 0 "ptxd: warning: *No space left on device*$right" PTXD_CACHE_DIR=/mnt "${saxpy[@]}"
expect 0 '*HIP*ok*GPU*ok*gfx90a*server*ok*cache*warning*' ptxctl doctor

echo "Another Protobuf and Abseil in the process"
others="libprotobuf.so.32 libabsl_strings.so.20220623 libabsl_synchronization.so.20220623"
expect 0 '[0-9]* bytes, compiled*saxpy takes 4 parameters*' LD_LIBRARY_PATH=/opt/others:/opt/ptxd/lib \
  LD_PRELOAD="$others" PTXD_CACHE_DIR=/tmp/cache ./translate vectors.ptx gfx1100

echo "No server"
expect 0 "*/tmp/nowhere*Using the private daemon*$right" "$nowhere" PTXD_CACHE_DIR=/tmp/cache "${saxpy[@]}"
expect 0 '*0 failed' ptxctl export /tmp/used --target gfx90a -o /tmp/kernels.ptxd

echo "No daemon installed"
rm "$scratch"/ptxd/{bin/ptxd,libexec/ptxd/ptxd-worker}
expect 1 '*cannot reach a daemon at unix:/tmp/nowhere*' "$nowhere" "${saxpy[@]}"
expect 0 "*cached here*$right" "$nowhere" PTXD_CACHE_DIR=/tmp/cache PTXD_CACHE_MAX_AGE=0 "${saxpy[@]}"

echo "No helper either"
rm "$scratch"/ptxd/libexec/ptxd/{ptxd-transport,lib/lib{grpc,protobuf,absl,rocksdb}*}
expect 0 "$right" PTXD_CACHE_DIR=/tmp/cache "${saxpy[@]}"
expect 0 "$right" PTXD_BUNDLE=/tmp/kernels.ptxd "${saxpy[@]}"
