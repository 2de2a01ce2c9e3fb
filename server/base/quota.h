// Shares a bounded resource between clients.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "server/base/caller.h"

namespace ptxd::server {

// RESOURCE_EXHAUSTED, of the kind that passes.
absl::Status Overloaded(std::string_view limit);
// Nothing unless the status is from Overloaded.
std::optional<absl::Duration> RetryDelay(const absl::Status& status);

// One connection may use at most half of what the others leave free, and one group seven eighths.
// So others find room while one floods. Safe to call from many threads.
class Quota {
 public:
  // Gives back all that it took when it is destroyed. For one thread at a time.
  class Lease {
   public:
    Lease(Quota& quota, Client client) : quota_(quota), client_(std::move(client)) {}
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    // Overloaded if the client has its share already. Else it may pass that by `amount`.
    absl::Status Take(uint64_t amount);

   private:
    Quota& quota_;
    const Client client_;
    uint64_t amount_ = 0;
  };

  // `limit` names it in a refusal. A connection is also refused once it holds `most_for_one`.
  Quota(uint64_t capacity, std::string limit, uint64_t most_for_one = UINT64_MAX)
      : capacity_(capacity), most_for_one_(most_for_one), limit_(std::move(limit)) {}

  uint64_t used() const;

 private:
  struct Group {
    uint64_t used = 0;
    absl::flat_hash_map<std::string, uint64_t> connections;
  };

  const uint64_t capacity_;
  const uint64_t most_for_one_;
  const std::string limit_;
  mutable absl::Mutex mutex_;
  uint64_t used_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::flat_hash_map<std::string, Group> groups_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ptxd::server
