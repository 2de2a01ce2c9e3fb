#!/usr/bin/env bash
# Runs a test, and fails it on a report from any process. Tests kill their daemons and keep their
# output to themselves, so neither a status nor standard error would show one.
set -uo pipefail

reports=$TEST_TMPDIR/reports
mkdir -p "$reports"
common="log_path=$reports/report:log_exe_name=1"
export ASAN_OPTIONS=$common UBSAN_OPTIONS=$common:print_stacktrace=1
export TSAN_OPTIONS=$common:suppressions=$PWD/tools/sanitizers/thread_suppressions.txt

# A sanitizer's runtime keeps the memory that this test expects back.
export GTEST_FILTER=${TESTBRIDGE_TEST_ONLY:-*}-LifecycleTest.GivesMemoryBackWhenIdle

status=0
"$@" || status=$?
for report in "$reports"/*; do
  if [[ -e $report ]]; then tail -v -n +1 "$report" && status=1; fi
done
exit $status
