# shellcheck shell=bash
# Debian's packages and a stock Debian 12 root, for the checks. Installing either needs root.
# Source tools/toolchain.sh first.

PATH=$PATH:/usr/sbin

# debian_programs PROGRAM[:PACKAGE]...: installs those that are missing.
debian_programs() {
  local program missing=()
  for program; do
    type -P "${program%:*}" >/dev/null || missing+=("${program#*:}")
  done
  ((${#missing[@]})) || return 0
  apt-get update -qq >&2 || true
  DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends "${missing[@]}" >&2
}

# Prints the root's folder, and makes it first if it is missing. Debian's Protobuf and Abseil are
# unpacked beside it, and not installed.
debian_root() (
  set -e
  root=$PTXD_DEV_HOME/debian12
  if [[ ! -e $root.made ]]; then
    apt-get update -qq >&2 || true
    debian_programs debootstrap
    rm -rf "$root" "$root.others"
    debootstrap --variant=minbase bookworm "$root" >"$root.log" || { echo "see $root.log" >&2 && exit 1; }
    mkdir "$root.others"
    cd "$root.others"
    apt-get download -qq libprotobuf32 libabsl20220623 >&2
    for package in *.deb; do dpkg-deb -x "$package" unpacked; done
    touch "$root.made"
  fi
  echo "$root"
)
