// Reads entries from the shared tier, on threads of its own.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include <chrono>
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
//
// One miss makes several reads in turn, and they share an account. While the store is slow, the
// time that they wait is charged to it. Once that reaches the store's timeout they find nothing, at
// once. An object that is found clears the account, and one that has begun to arrive is waited for.
//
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
  void Read(const std::string& name, const Key& account, bool urgent, Callback done);
  // The miss has been answered. Otherwise an account lasts for a few timeouts.
  void CloseAccount(const Key& account);
  // Ends all reads, present and future.
  void Stop();
  Stats stats() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Waiter {
    Key account;
    Callback done;
  };

  struct Flight {
    std::vector<Waiter> waiters;
    // Absent until a thread has it in hand.
    std::optional<Clock::time_point> sent;
    bool is_flowing = false;
  };

  struct Account {
    Clock::duration waited{};
    Clock::time_point charged;
    // As of the last charge.
    bool is_waiting = false;
  };

  void Serve();
  std::optional<Found> Fetch(const std::string& name);
  void Probe();
  void NoteFailure(const absl::Status& status) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Watch();
  bool IsSlow(const Flight& flight) const;
  // Gives those who have waited for long enough.
  std::vector<Waiter> Charge(Clock::duration time) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  ObjectStore& objects_;
  const Clock::duration timeout_;
  mutable absl::Mutex mutex_;
  absl::flat_hash_map<std::string, Flight> flights_ ABSL_GUARDED_BY(mutex_);
  // A name may be in both, or have been read already.
  std::deque<std::string> urgent_ ABSL_GUARDED_BY(mutex_);
  std::deque<std::string> patient_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<Key, Account> accounts_ ABSL_GUARDED_BY(mutex_);
  bool last_was_slow_ ABSL_GUARDED_BY(mutex_) = false;
  Stats stats_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::thread> threads_;
};

}  // namespace ptxd::cache
