// The clock for timers.
#pragma once

#include <absl/time/time.h>

#include <chrono>

namespace ptxd::server {

// The time since some fixed moment. Unlike absl::Now, it does not jump when the date is set.
inline absl::Duration Uptime() {
  return absl::FromChrono(std::chrono::steady_clock::now().time_since_epoch());
}

}  // namespace ptxd::server
