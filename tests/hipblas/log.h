// What a stand-in, of hipBLAS or hipBLASLt, shares with tests through its export
// `ptxd_test_hipblas_log`.
#pragma once

#include <atomic>

namespace ptxd::test_hipblas {

struct Log {
  // Routines that it has accepted.
  std::atomic<int> calls;
  std::atomic<int> handles;
  // The modes of the last of those calls.
  std::atomic<int> atomics_mode;
  std::atomic<int> math_mode;
  // Set by benchmarks: a routine then succeeds at once, and does nothing.
  std::atomic<bool> idle;
};

}  // namespace ptxd::test_hipblas
