// The store's format in RocksDB, with no policy.
//
// Entries are grouped in numbered segments, and RocksDB's keys start with the segment's number. A
// segment's values share a blob file, so dropping a segment frees its space at once and rewrites no
// other value. RocksDB's own collection by age would copy an unbounded amount before it frees any.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "cache/lru.h"
#include "cache/store.h"

namespace rocksdb {
class Cache;
class ColumnFamilyHandle;
class DB;
}  // namespace rocksdb

namespace ptxd::cache {

// What is recorded of an entry apart from its value, so that opening the store reads no values.
struct Row {
  Entry entry;
  // Higher for a later use. Zero once the entry is removed and its value is garbage.
  uint64_t stamp = 0;
};

// Read may be called from any thread at any time, and the rest from one thread at a time. Damage to
// RocksDB's files is reported as DATA_LOSS.
class Segments {
 public:
  static absl::StatusOr<std::unique_ptr<Segments>> Open(const std::filesystem::path& folder,
                                                        uint64_t segment_size);
  ~Segments();

  // Nothing if the value is absent or fails its checksum.
  std::optional<Blob> Read(const Entry& entry) const;
  // Visits the rows of one segment, or of all.
  absl::Status Scan(std::optional<uint32_t> segment,
                    absl::FunctionRef<void(const Row&)> visit) const;

  absl::Status WriteRows(std::span<const Row> rows);
  // Without `logged`, the value is written only once but is not safe until the next Flush.
  absl::Status WriteValue(const Entry& entry, std::string_view bytes, bool logged);
  // Moves what was written out of the log, and into one blob file.
  absl::Status Flush();
  // Deletes the rows and values of flushed segments, and frees their space.
  absl::Status Drop(std::span<const uint32_t> segments);
  // Lets writes go on after a failure such as a full disk.
  absl::Status Resume();

 private:
  Segments() = default;
  // The value with its header, unchecked.
  std::optional<Blob> Fetch(const std::string& address, uint32_t size) const;

  std::shared_ptr<rocksdb::Cache> memory_;
  std::unique_ptr<rocksdb::DB> db_;
  std::unique_ptr<rocksdb::ColumnFamilyHandle> rows_;
  std::unique_ptr<rocksdb::ColumnFamilyHandle> values_;
};

}  // namespace ptxd::cache
