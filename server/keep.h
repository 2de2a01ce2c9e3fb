#pragma once

#include <absl/log/log.h>

#include <string_view>

#include "cache/store.h"

namespace ptxd::server {

// Says whether the entry was stored. A request is answered whether or not its results could be
// kept.
inline bool Keep(cache::Store& store, const cache::Key& key, std::string_view bytes) {
  const absl::Status status = store.Put(key, bytes);
  LOG_IF_EVERY_N_SEC(WARNING, !status.ok(), 10) << "not cached: " << status.message();
  return status.ok();
}

}  // namespace ptxd::server
