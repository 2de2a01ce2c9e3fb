// The daemon's state at one moment.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cache/store.h"
#include "server/base/monitor.h"
#include "server/store/entries.h"
#include "server/workers/worker_pool.h"

namespace ptxd::server {

struct Snapshot {
  std::string fingerprint;
  Monitor::Report events;
  cache::Store::Stats store;
  WorkerPool::Stats pool;
  // Absent with no shared tier.
  std::optional<Entries::SharedStats> shared;
  uint64_t max_cache_size = 0;
  uint64_t active_calls = 0;
  bool is_ready = false;
};

}  // namespace ptxd::server
