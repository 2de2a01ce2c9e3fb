// Fills the cache with all that clients will ask of a module.
#pragma once

#include <absl/status/status.h>

#include <functional>
#include <optional>
#include <vector>

#include "cache/store.h"
#include "proto/ptxd.pb.h"
#include "server/builder.h"
#include "server/keys.h"

namespace ptxd::server {

struct Warmup {
  cache::Key source;
  Variant variant;
  // For that source and variant. If absent: the whole module, the resident object and each kernel's
  // importing object.
  std::optional<std::vector<Request>> selection;
};

struct WarmCallbacks {
  // Calls do not overlap, and none comes before a NOT_FOUND. The first comes once all the work is
  // in the queue.
  std::function<void(const v1::WarmProgress&)> progress;
  std::function<void(const absl::Status&)> done;
};

// Compiles the units and then links them, all in the background. If a worker fails, the other units
// are still compiled. kSpare leaves out the link of the whole module, which no running program asks
// for.
void StartWarming(Builder& builder, Warmup warmup, Demand demand, const WarmCallbacks& callbacks);

}  // namespace ptxd::server
