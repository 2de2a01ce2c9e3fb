// Entries in a folder of bounded size, which many processes share. None ever waits for another.
//
// Each is a file, named by its key and put in place by a rename. Its modification time says when a
// daemon last vouched for it, and its access time when it was last used. `ptxd-ledger` has one
// byte for every 4 KiB that they take: a writer appends to it, and so learns when to evict.
//
// The folder may hold files of others. Only a file that has its own name as its key, or one of our
// temporary files, is counted or removed.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "client/common/result.h"

namespace ptxd::client {

// Keeps no descriptor and no state, so any thread or forked child may use it.
class DiskCache {
 public:
  struct Found {
    std::string entry;
    std::chrono::seconds age;
  };

  // Touches nothing. The entries go in `cache_dir`/local.
  DiskCache(const std::string& cache_dir, uint64_t max_bytes);

  // The entry may yet prove damaged.
  std::optional<Found> Get(std::string_view key) const;
  // `entry` is from EncodeEntry. Evicts the least recently used. The limit is passed only by the
  // writes that are under way.
  std::optional<Error> Put(std::string_view key, std::string_view entry) const;
  // Sets the entry's age to zero. False if it cannot.
  bool Renew(std::string_view key) const;

  // Tries a write, and gives the bytes in use.
  Result<uint64_t> Check() const;

 private:
  Error CannotWrite(int number) const;

  std::string folder_;
  uint64_t max_bytes_;
};

}  // namespace ptxd::client
