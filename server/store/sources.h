// PTX sources, kept compressed under their digests.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <string>

#include "cache/key.h"
#include "server/base/source.h"
#include "server/store/entries.h"

namespace ptxd::server {

// Holds recent uploads in memory as well as in the store, so that the request which follows an
// upload finds it even if the store could not keep it. Safe to call from many threads.
class Sources {
 public:
  using Callback = std::function<void(const absl::StatusOr<Source>&)>;

  explicit Sources(Entries& entries) : entries_(entries) {}

  void Add(const Source& source, const std::string& tenant);
  // NOT_FOUND if the client must upload it. `done` runs on any thread.
  void Find(const cache::Key& digest, const std::string& tenant, bool urgent, const Callback& done);
  // Lets go of the uploads that have not been used lately and, if the daemon is idle, of those that
  // the store took.
  void Expire(bool idle);

 private:
  struct Recent {
    cache::Key key;
    Source source;
    absl::Duration used;
    bool stored;
  };

  std::optional<Source> FindHere(const cache::Key& key, const cache::Key& digest);
  bool Renew(const cache::Key& key) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Drop(std::list<Recent>::iterator recent) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Entries& entries_;
  absl::Mutex mutex_;
  // From older to newer.
  std::list<Recent> recent_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<cache::Key, std::list<Recent>::iterator> by_key_ ABSL_GUARDED_BY(mutex_);
  uint64_t recent_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace ptxd::server
