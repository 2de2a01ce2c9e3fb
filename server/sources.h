// PTX sources, kept compressed under their digests.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <string_view>

#include "cache/key.h"
#include "cache/store.h"

struct ZSTD_CCtx_s;

namespace ptxd::server {

inline constexpr uint64_t kMaxSourceBytes = uint64_t{512} << 20;

struct Source {
  absl::StatusOr<std::string> Unpack() const;

  cache::Key digest;
  // A zstd frame, then the text's size as 8 little-endian bytes.
  cache::Blob packed;
};

// Hashes and compresses a source as it arrives.
class SourceWriter {
 public:
  SourceWriter();
  // OUT_OF_RANGE past kMaxSourceBytes.
  absl::Status Append(std::string_view text);
  Source Finish() &&;

 private:
  void Compress(std::string_view text, bool last);

  cache::Sha256 hasher_;
  std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> context_;
  std::string packed_;
  uint64_t size_ = 0;
};

// Holds recent uploads in memory as well as in the store, so that the request which follows an
// upload finds it even if the store could not keep it. Safe to call from many threads.
class Sources {
 public:
  explicit Sources(cache::Store& store) : store_(store) {}

  void Add(const Source& source);
  // NOT_FOUND if the client must upload it.
  absl::StatusOr<Source> Find(const cache::Key& digest);
  // Lets go of the uploads that have not been used lately and, if the daemon is idle, of those that
  // the store took.
  void Expire(bool idle);

 private:
  struct Recent {
    Source source;
    absl::Time used;
    bool stored;
  };

  bool Renew(const cache::Key& digest);
  void Drop(std::list<Recent>::iterator recent);

  cache::Store& store_;
  absl::Mutex mutex_;
  // From older to newer.
  std::list<Recent> recent_;
  absl::flat_hash_map<cache::Key, std::list<Recent>::iterator> by_digest_;
  uint64_t recent_bytes_ = 0;
};

}  // namespace ptxd::server
