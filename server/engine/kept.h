// Checks that the cache holds what a warming made.
#pragma once

#include <absl/status/status.h>

#include <functional>

#include "server/engine/builder.h"
#include "server/engine/warm.h"
#include "server/store/entries.h"

namespace ptxd::server {

// FAILED_PRECONDITION unless the manifest, the units and the answers are each in the local store or
// the shared tier. The store may have refused one, or evicted it for a later one. Compiles nothing.
// `done` runs on any thread.
void CheckKept(Builder& builder, Entries& entries, Warmup warmup,
               std::function<void(const absl::Status&)> done);

}  // namespace ptxd::server
