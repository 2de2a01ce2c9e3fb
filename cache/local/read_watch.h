// Sees every read of RocksDB's that fails.
//
// RocksDB reports some of those as corruption. It takes one in its log for the end of the log, and
// goes on to delete it. So its verdicts count only if no read has failed, and a recovery in which
// one has is stopped before it changes a file.
#pragma once

#include <absl/status/status.h>

#include <memory>

namespace rocksdb {
class Env;
class Status;
}  // namespace rocksdb

namespace ptxd::cache {

// DATA_LOSS for what may be damage, RESOURCE_EXHAUSTED for a full disk, and else INTERNAL.
absl::Status Convert(const rocksdb::Status& status);

// For one database, which it must outlive. Safe to call from many threads.
class ReadWatch {
 public:
  ReadWatch();
  ~ReadWatch();

  rocksdb::Env* env() const { return env_.get(); }
  // The first read that failed. It is no failure to find a file absent.
  absl::Status failure() const;
  // That failure, if there was one, and else `verdict`.
  absl::Status Trust(const absl::Status& verdict) const;
  // From now on, a failed read does not stop writes.
  void EndRecovery();

 private:
  class Files;

  const std::shared_ptr<Files> files_;
  const std::unique_ptr<rocksdb::Env> env_;
};

}  // namespace ptxd::cache
