"""Compiler options that several packages share."""

# Checks that each field marked ABSL_GUARDED_BY is used under its lock.
THREAD_SAFETY = ["-Wthread-safety"]
