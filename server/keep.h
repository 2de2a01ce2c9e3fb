#pragma once

#include <absl/log/log.h>

#include <string_view>

#include "cache/store.h"

namespace ptxd::server {

// Stores an entry if it can. A request is answered whether or not its results could be kept.
inline void Keep(cache::Store& store, const cache::Key& key, std::string_view bytes) {
  if (const absl::Status status = store.Put(key, bytes); !status.ok()) {
    LOG_EVERY_N_SEC(WARNING, 10) << "not cached: " << status.message();
  }
}

}  // namespace ptxd::server
