// Makes this process's file operations fail, or kills it at one of them. It stands in front of the
// C library, so it reaches RocksDB's calls as well as ours. Calls are numbered from the last
// Inject.
#pragma once

#include <array>
#include <cerrno>
#include <cstdint>

namespace ptxd::test {

inline constexpr std::array kPassingErrors = {EMFILE, ENOMEM, EIO, ENOSPC};

struct Faults {
  // The calls from `first` on fail, `count` of them. A write that fails may write a part.
  int error = 0;
  int64_t first = 0;
  int64_t count = 0;
  // SIGKILL comes in place of this call, or in the middle of it if it is a write.
  int64_t kill_at = -1;
};

// With no argument, it ends the faults.
void Inject(const Faults& faults = {});
int64_t CallsSinceInject();

}  // namespace ptxd::test
