# shellcheck shell=bash
# Finds the test data that lives outside the repository. Sourced after tools/toolchain.sh.

PTXD_SHARED=${PTXD_SHARED:-$PTXD_ROOT/../shared}

need_shared() {
  if [[ ! -d $PTXD_SHARED/conformance ]]; then
    echo "dev: this needs the shared test data. Put it in ../shared, or set PTXD_SHARED." >&2
    return 1
  fi
}

# Prints the folder that has llama.cpp/ and faiss/, and fetches them first if they are missing.
corpus() {
  need_shared &&
    "$PTXD_ENV/bin/python" "$PTXD_SHARED/corpus/fetch" "$PTXD_DEV_HOME/corpus" >&2 &&
    echo "$PTXD_DEV_HOME/corpus/ptx"
}
