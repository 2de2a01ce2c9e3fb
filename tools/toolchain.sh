# shellcheck shell=bash
# Installs the pinned conda-forge environments outside the checkout. Sourced by ./dev.

PTXD_DEV_HOME=${PTXD_DEV_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/ptxd-dev}

conda_client() {
  local client
  for client in micromamba mamba conda; do
    if command -v "$client"; then return; fi
  done
  cat >&2 <<'TEXT'
dev: found no conda client. The toolchain comes from conda-forge, so install one of
micromamba, mamba or conda and put it on PATH. The smallest is micromamba:
https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html
TEXT
  return 1
}

# Prints the folder of the environment that tools/toolchain/$1.txt pins, and installs it first if
# it is missing. The folder is named after the pins, so checkouts with other pins do not collide.
environment() {
  local pins="$PTXD_ROOT/tools/toolchain/$1.txt" prefix client
  prefix="$PTXD_DEV_HOME/$1-$(sha256sum <"$pins" | cut -c1-12)"
  if [[ ! -e $prefix/.installed ]]; then
    client=$(conda_client) || return 1
    mkdir -p "$PTXD_DEV_HOME"
    (
      flock 9
      [[ -e $prefix/.installed ]] && exit
      echo "dev: installing the $1 environment in $prefix"
      rm -rf "$prefix"
      "$client" create --yes --quiet --prefix "$prefix" --override-channels \
        --channel conda-forge --file "$pins" && touch "$prefix/.installed"
    ) 9>"$prefix.lock" >&2 || return 1
  fi
  echo "$prefix"
}
