// What clients ask for and how often, and the fingerprints that the data folder has seen. Unlike
// the cache's entries it holds for every target and toolchain, so the cache can be rebuilt from it.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/synchronization/mutex.h>
#include <absl/synchronization/notification.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <thread>
#include <vector>

#include "proto/ptxd.pb.h"
#include "server/store/keys.h"

namespace ptxd::server {

// Saved now and then, and when destroyed. A file that is damaged or has another format starts it
// empty. Safe to call from many threads.
class UsageLog {
 public:
  // The part of a cache's disk that is set aside for this.
  static uint64_t DiskShare(uint64_t max_cache_size);

  // To stay within `disk_bytes`, it forgets what was asked for longest ago.
  UsageLog(const std::filesystem::path& data_dir, uint64_t disk_bytes,
           const std::string& fingerprint);
  ~UsageLog();

  void Note(const Request& request, uint64_t uses);
  void NoteWarming(const Warmup& warmup);
  // Takes an item of another list. Taking it twice changes nothing.
  void Merge(v1::Usage usage);
  std::vector<v1::Usage> List() const;
  // The current one, then earlier ones, the latest first.
  const std::vector<std::string>& fingerprints() const { return fingerprints_; }

 private:
  struct Count {
    uint64_t uses = 0;
    uint64_t last_asked = 0;
  };

  void Add(const std::string& subject, Count count);
  void ForgetOldest();
  void Load();
  // Gives the bytes written.
  uint64_t Save();

  const std::filesystem::path path_;
  const uint64_t max_bytes_;
  std::vector<std::string> fingerprints_;

  mutable absl::Mutex mutex_;
  // By the serialized Usage without its counts.
  absl::flat_hash_map<std::string, Count> counts_;
  uint64_t bytes_ = 0;
  bool changed_ = true;

  absl::Notification closing_;
  std::thread saver_;
};

}  // namespace ptxd::server
