#!/usr/bin/env bash
# Makes a tree with ./dev dist, moves it, and proves that it works on its own.
set -euo pipefail
PTXD_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=tools/toolchain.sh
source "$PTXD_ROOT/tools/toolchain.sh"
toolchain=$(environment build)

scratch=$(realpath "$(mktemp -d)")
tree="$scratch/moved here"

# The ids of the processes that run from the tree, all of which this script has started.
processes() {
  local exe
  for exe in /proc/[0-9]*/exe; do
    if [[ $exe -ef $tree/bin/ptxd || $exe -ef $tree/libexec/ptxd/ptxd-worker ]]; then
      basename "${exe%/exe}"
    fi
  done
}
stop_processes() {
  local pid
  for pid in $(processes); do kill -KILL "$pid" 2>/dev/null || true; done
  while [[ -n $(processes) ]]; do sleep 0.1; done
}
trap 'stop_processes; rm -rf "$scratch"' EXIT
fail() {
  echo "dist_check: $*" >&2
  exit 1
}

# Reads the paths of loaded libraries. Each must be in the tree, or be part of glibc.
expect_only_tree_and_glibc() {
  local library
  while IFS= read -r library; do
    [[ $library == "$tree"/* ]] && continue
    [[ $library =~ ^(/usr)?/lib.*/(ld|lib(c|m|dl|rt|pthread|resolv|util|nss_[a-z]+))[-.][^/]*$ ]] ||
      fail "$1 loads $library"
  done
}

check_libraries() {
  local file entry entries
  while IFS= read -r -d '' file; do
    [[ $(head -c 4 "$file" | tr -d '\0') == $'\x7fELF' ]] || continue
    IFS=: read -ra entries <<<"$("$toolchain/bin/patchelf" --print-rpath "$file")"
    for entry in "${entries[@]}"; do
      [[ $entry == \$ORIGIN* ]] || fail "$file has $entry in its run path"
    done
    env -u LD_LIBRARY_PATH ldd "$file" | sed -n 's/ (0x.*//; s/.* => //p' |
      expect_only_tree_and_glibc "$file"
  done < <(find "$tree" -type f -print0)
}

cd "$scratch"
"$PTXD_ROOT/dev" dist "first place" --with-test-gpu
mv "first place" "$tree"
[[ -f $tree/lib/test-gpu/libamdhip64.so.6 ]] || fail "--with-test-gpu gave no test GPU"
check_libraries

PATH=$(environment cmake)/bin:$PATH CXX=$toolchain/bin/clang++ LDFLAGS="-fuse-ld=lld -static-libstdc++" \
  cmake -S "$PTXD_ROOT/examples/hip" -B hip --log-level=WARNING -DCMAKE_PREFIX_PATH="$tree" \
  -DHIP_LIBRARY="$tree/lib/test-gpu/libamdhip64.so.6" -DCMAKE_CXX_FLAGS="-Wall -Wextra -Werror"
"$(environment cmake)/bin/cmake" --build hip
said=$(env -i HOME="$scratch/hip" PTXD_TEST_GPU=gfx942 hip/saxpy_hip "$PTXD_ROOT/examples/vectors.ptx" gfx942)
[[ $said == "1000 of 1000 results are right" ]] || fail "the HIP example said: $said"
stop_processes

mv "$tree" "first place"
"$PTXD_ROOT/dev" dist "first place"
mv "first place" "$tree"
[[ ! -e $tree/lib/test-gpu ]] || fail "the test GPU came without --with-test-gpu"
[[ $(find "$tree" -type l -printf '%l\n' | sort | xargs) == "libcuda.so.1 libnvidia-ml.so.1" ]] ||
  fail "libcuda.so and libnvidia-ml.so must be the only links"
strangers=$(find "$tree/lib" -type f ! -name 'libptxd.so' ! -name 'ptxd.pc' ! -name '*.cmake' ! -name 'libcuda*' ! -name 'libcublas*' ! -name 'libnvidia-ml*')
[[ -z $strangers ]] || fail "lib/ holds $strangers"
for package in libgrpc libllvm19 llvmdev libstdcxx rocksdb rocm-comgr rocm-device-libs; do
  grep -q "^$package " "$tree/share/licenses/ptxd/INDEX" || fail "no licence for $package"
done

# A user's LD_LIBRARY_PATH may hold other versions of our libraries.
mkdir decoys
for library in "$tree"/libexec/ptxd/lib/*; do echo decoy >"decoys/${library##*/}"; done
as_user() { env -i HOME="$scratch/home" LD_LIBRARY_PATH="$scratch/decoys" "$@" 2>&1; }

cp "$PTXD_ROOT"/examples/{vectors.ptx,translate.c} .
for expected in "cache miss" "cache hit"; do
  said=$(as_user "$tree/bin/ptxctl" translate vectors.ptx --target gfx90a -o out.hsaco) || fail "$said"
  [[ $said == *"$expected"* ]] || fail "expected a $expected: $said"
done
[[ $("$toolchain/bin/llvm-readelf" -h out.hsaco) == *gfx90a* ]] || fail "out.hsaco is not for gfx90a"

ln -s "$tree" plain
read -ra flags <<<"$(PKG_CONFIG_PATH=plain/lib/pkgconfig "$toolchain/bin/pkg-config" --cflags --libs ptxd)"
"$toolchain/bin/clang" -fuse-ld=lld translate.c "${flags[@]}" -o translate
"$toolchain/bin/patchelf" --set-rpath "$tree/lib" translate
said=$(as_user ./translate vectors.ptx gfx1100) || fail "$said"
[[ $said == *"saxpy takes 4 parameters"* ]] || fail "the SDK's example said: $said"

mapfile -t running < <(processes)
((${#running[@]} >= 2)) || fail "expected the private daemon and a worker to be running"
for pid in "${running[@]}"; do
  sed -n 's/^[^ ]* ..x. [^/]*\//\//p' "/proc/$pid/maps" | expect_only_tree_and_glibc "process $pid"
done
echo "dist_check: passed"
