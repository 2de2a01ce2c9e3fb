// Reads entries from the shared tier, on threads of its own.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "cache/shared/object_store.h"
#include "cache/store.h"

namespace ptxd::cache {

// Once a read has failed, all find nothing at once, until a probe in the background is answered.
// Safe to call from many threads.
class SharedReader {
 public:
  struct Found {
    Blob bytes;
    absl::Time written;
  };
  // Nothing if the object is absent, corrupt or out of reach.
  using Callback = std::function<void(const std::optional<Found>&)>;

  struct Stats {
    uint64_t hits = 0;
    uint64_t misses = 0;
    uint64_t corrupt = 0;
    // Those that were not tried included.
    uint64_t errors = 0;
    bool is_up = true;
  };

  explicit SharedReader(ObjectStore& objects);
  ~SharedReader();

  // Reads of one name share a request, and urgent ones go first. `done` runs on any thread.
  void Read(const std::string& name, bool urgent, Callback done);
  // Ends all reads, present and future.
  void Stop();
  Stats stats() const;

 private:
  struct Flight {
    std::vector<Callback> waiters;
    bool in_hand = false;
  };

  void Serve();
  std::optional<Found> Fetch(const std::string& name);
  void Probe();
  void NoteFailure(const absl::Status& status);

  ObjectStore& objects_;
  mutable absl::Mutex mutex_;
  absl::flat_hash_map<std::string, Flight> flights_;
  // A name may be in both, or have been read already.
  std::deque<std::string> urgent_;
  std::deque<std::string> patient_;
  Stats stats_;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace ptxd::cache
