// Fills the cache with all that clients will ask of a module.
#pragma once

#include <absl/status/status.h>

#include <functional>
#include <stop_token>

#include "cache/store.h"
#include "proto/ptxd.pb.h"
#include "server/builder.h"
#include "server/keys.h"

namespace ptxd::server {

struct WarmCallbacks {
  // Calls do not overlap, and none comes before a NOT_FOUND.
  std::function<void(const v1::WarmProgress&)> progress;
  std::function<void(const absl::Status&)> done;
  // Once this is stopped, the work that has not begun and that nobody else waits for is dropped.
  std::stop_token cancelled;
  // kSpare leaves out the link of the whole module, which no running program asks for.
  Priority priority = Priority::kBackground;
};

// Compiles every unit, then links the whole module, the resident object and each kernel's importing
// object, all in the background. If a worker fails, the other units are still compiled.
void StartWarming(Builder& builder, cache::Store& store, const cache::Key& source,
                  const Variant& variant, const WarmCallbacks& callbacks);

}  // namespace ptxd::server
