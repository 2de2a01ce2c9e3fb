// What clients ask for and how often, and the fingerprints that the data folder has seen. Unlike
// the cache's entries it holds for every target and toolchain, so the cache can be rebuilt from it.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/status.h>
#include <absl/synchronization/mutex.h>
#include <absl/synchronization/notification.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <thread>
#include <vector>

#include "proto/ptxd.pb.h"
#include "server/base/caller.h"
#include "server/store/keys.h"

namespace ptxd::server {

// Saved now and then, and when destroyed. A file that is damaged or has another format starts it
// empty, and one that ptxd did not make is left alone. Safe to call from many threads.
class UsageLog {
 public:
  // The part of a cache's disk that is set aside for this.
  static uint64_t DiskShare(uint64_t max_cache_size);

  // To stay within `disk_bytes`, it forgets what was asked for longest ago.
  UsageLog(const std::filesystem::path& data_dir, uint64_t disk_bytes,
           const std::string& fingerprint);
  ~UsageLog();

  void Note(const Request& request, const User& user, uint64_t uses);
  void NoteWarming(const Warmup& warmup, const User& user);
  // Takes an item of another list. Taking it twice changes nothing.
  void Merge(v1::Usage usage);
  // Every row: each tenant's totals, and the users' own.
  std::vector<v1::Usage> List() const;
  // For an admin, the tenant's totals. For anyone else, its own uses.
  std::vector<v1::Usage> ListFor(const User& user) const;
  // The current one, then earlier ones, the latest first.
  const std::vector<std::string>& fingerprints() const { return fingerprints_; }

 private:
  struct Count {
    uint64_t uses = 0;
    uint64_t last_asked = 0;
    // Whether it counts one user's uses, which a total counts too.
    bool is_personal = false;
  };

  void Note(v1::Usage subject, const User& user, uint64_t uses);
  void Add(const std::string& subject, Count count);
  void ForgetOldest() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Load();
  // Gives the bytes written.
  uint64_t Save();

  const std::filesystem::path path_;
  const uint64_t max_bytes_;
  std::vector<std::string> fingerprints_;
  // These two are for the thread that saves. It first takes in a file that could not be read
  // before.
  std::vector<std::string> saved_fingerprints_;
  bool is_loaded_ = false;

  mutable absl::Mutex mutex_;
  // By the serialized Usage without its counts.
  absl::flat_hash_map<std::string, Count> counts_ ABSL_GUARDED_BY(mutex_);
  uint64_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  bool changed_ ABSL_GUARDED_BY(mutex_) = true;

  absl::Notification closing_;
  std::thread saver_;
};

}  // namespace ptxd::server
