# shellcheck shell=bash
# For scripts that run suites through the built tree. Sourced with the checkout as working folder.

# Builds the tree, and starts a daemon that lasts as long as the script. Sets `tree` and `scratch`.
start_test_daemon() {
  ./dev bazel build --noshow_progress --ui_event_filters=-info --show_result=0 //:tree_files
  tree=$PTXD_ROOT/bazel-bin/tree
  scratch=$(mktemp -d)
  export PTXD_SERVER=unix:$scratch/socket PTXD_CACHE_DIR=$scratch/client
  coproc daemon {
    exec "$tree/bin/ptxd" --listen "$PTXD_SERVER" --data-dir "$scratch/data" --log-level warning
  }
  # shellcheck disable=SC2154  # set by coproc
  daemon_pid=$daemon_PID
  trap 'kill "$daemon_pid"; wait; rm -rf "$scratch"' EXIT
  read -r _ <&"${daemon[0]}"
}

# run_all FUNCTION RUN...: calls the function for each run, one to a core. Each call's last line
# must be `N passed, N failed`, and so is that of the whole. Runs that failed are printed last.
run_all() {
  local runs=("${@:2}") runners=() i passed=0 failed=0 good bad
  for i in "${!runs[@]}"; do
    if ((i >= $(nproc))); then wait -n || true; fi
    "$1" "${runs[i]}" >"$scratch/$i.log" 2>&1 &
    runners+=($!)
  done
  wait "${runners[@]}" || true

  touch "$scratch"/{0,1}.report
  for i in "${!runs[@]}"; do
    good=0 bad=1
    if [[ $(tail -n 1 "$scratch/$i.log") =~ ^([1-9][0-9]*)\ passed,\ ([0-9]+)\ failed$ ]]; then
      good=${BASH_REMATCH[1]} bad=${BASH_REMATCH[2]}
    fi
    ((passed += good, failed += bad, 1))
    sed "s|^|${runs[i]}: |" "$scratch/$i.log" >>"$scratch/$((bad != 0)).report"
  done
  cat "$scratch"/{0,1}.report
  echo "$passed passed, $failed failed"
  ((failed == 0))
}
