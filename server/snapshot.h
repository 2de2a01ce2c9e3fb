// The daemon's state at one moment, and the two ways of showing it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cache/store.h"
#include "server/entries.h"
#include "server/monitor.h"
#include "server/worker_pool.h"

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

// In Prometheus's text format.
std::string RenderMetrics(const Snapshot& snapshot);
// HTML with no script.
std::string RenderStatusPage(const Snapshot& snapshot);

}  // namespace ptxd::server
