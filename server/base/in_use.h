// Lets the requests that need a large thing at the same time share one copy.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/synchronization/mutex.h>

#include <memory>

#include "cache/key.h"

namespace ptxd::server {

// Keeps nothing alive. Safe to call from many threads.
template <typename T>
class InUse {
 public:
  // Null unless someone still holds what was added.
  std::shared_ptr<const T> Find(const cache::Key& key) {
    const absl::MutexLock lock(mutex_);
    const auto found = things_.find(key);
    return found == things_.end() ? nullptr : found->second.lock();
  }

  void Add(const cache::Key& key, const std::shared_ptr<const T>& thing) {
    const absl::MutexLock lock(mutex_);
    if (things_.size() >= next_sweep_) {
      absl::erase_if(things_, [](const auto& it) { return it.second.expired(); });
      next_sweep_ = 2 * things_.size() + 1;
    }
    things_[key] = thing;
  }

 private:
  absl::Mutex mutex_;
  absl::flat_hash_map<cache::Key, std::weak_ptr<const T>> things_ ABSL_GUARDED_BY(mutex_);
  size_t next_sweep_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace ptxd::server
