#!/usr/bin/env bash
# Runs conda-forge's cuda-bindings, unmodified, on the shim and the test GPU.
set -euo pipefail
PTXD_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck source=tools/toolchain.sh
source "$PTXD_ROOT/tools/toolchain.sh"
cd "$PTXD_ROOT"

./dev bazel build --noshow_progress --show_result=0 //:tree_files
PYTHONPATH=tests/bench exec "$(environment cuda-bindings)/bin/python" -B tests/shim/outside_client_test.py
