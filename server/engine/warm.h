// Fills the cache with all that clients will ask of a module.
#pragma once

#include <absl/status/status.h>

#include <functional>

#include "cache/store.h"
#include "proto/ptxd.pb.h"
#include "server/engine/builder.h"
#include "server/store/keys.h"

namespace ptxd::server {

struct WarmCallbacks {
  // Calls do not overlap, and none comes before a NOT_FOUND. The first comes once all the work is
  // in the queue.
  std::function<void(const v1::WarmProgress&)> progress;
  std::function<void(const absl::Status&)> done;
};

// The requests whose answers it stores.
std::vector<Request> RequestsOf(const Warmup& warmup, const Module& module);

// Compiles the units and then links them, all in the background. If a worker fails, the other units
// are still compiled. kSpare leaves out the link of the whole module, which no running program asks
// for.
void StartWarming(Builder& builder, Warmup warmup, Demand demand, const WarmCallbacks& callbacks);

}  // namespace ptxd::server
