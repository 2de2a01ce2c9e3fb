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

#include "cache/local/lru.h"
#include "cache/local/read_watch.h"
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
  // Higher for a later use: see Index::TimeOf. Zero once the entry is removed and its value is
  // garbage.
  uint64_t stamp = 0;
};

// The const functions may be called from any thread at any time, and the rest from one thread at a
// time. Damage to RocksDB's own structure is reported as DATA_LOSS, and a full disk as
// RESOURCE_EXHAUSTED. Unless it is from Open, Check or Survey, a DATA_LOSS proves nothing once
// there is a read_failure().
class Segments {
 public:
  enum class Access : uint8_t { kWrite, kRead };

  static constexpr size_t kAddressSize = sizeof(uint32_t) + Key::kSize;
  static constexpr size_t kValueHeaderSize = 5;

  // With kRead it writes nothing to the disk, and only the const functions work.
  static absl::StatusOr<std::unique_ptr<Segments>> Open(const std::filesystem::path& folder,
                                                        uint64_t segment_size,
                                                        Access access = Access::kWrite);
  ~Segments();

  // The key and the segment in RocksDB's key, which must have kAddressSize bytes.
  static Entry AtAddress(std::string_view address);
  // The entry in RocksDB's value. Nothing if it fails its checksum.
  static std::optional<std::string_view> Unwrap(const Key& key, std::string_view value);

  // Frees the blocks of these entries' values, with no write and whether it is open or not. They
  // then fail their checksums.
  static void PunchOut(const std::filesystem::path& folder, std::span<const Row> rows);

  // NOT_FOUND if the value is absent or fails its checksum.
  absl::StatusOr<Blob> Read(const Entry& entry) const;
  // As Read, but it neither looks among the values in memory nor adds to them.
  absl::StatusOr<Blob> ReadFromDisk(const Entry& entry) const;
  absl::StatusOr<Row> FindRow(const Entry& entry) const;
  // Empty if it has none.
  absl::StatusOr<std::string> ReadLabel(const Entry& entry) const;
  // Visits the rows of one segment, or of all, each with its label.
  absl::Status Scan(std::optional<uint32_t> segment,
                    absl::FunctionRef<void(const Row&, std::string_view)> visit) const;
  // Visits every row, and says whether it has a value. A value with no row is given as garbage.
  absl::Status Survey(absl::FunctionRef<void(const Row&, bool)> visit) const;
  // Checks all in the files but the values.
  absl::Status Check() const;
  // The damaged stretches of the log that Open skipped.
  uint64_t gaps_in_log() const;
  // The first since Open.
  absl::Status read_failure() const { return watch_.failure(); }

  absl::Status WriteRows(std::span<const Row> rows);
  // Without `logged`, the value is written only once but is not safe until the next Flush.
  absl::Status Write(const Row& row, std::string_view bytes, std::string_view label, bool logged);
  absl::Status WriteUnlogged(const Entry& entry, std::string_view bytes);
  // Takes the rows and labels that it lacks from another database's tables, as far as those are
  // sound, and deletes the files.
  absl::Status MoveTables(std::span<const std::filesystem::path> files);
  // Moves what was written out of the log, and into one blob file.
  absl::Status Flush();
  // Deletes all of flushed segments, and frees their space.
  absl::Status Drop(std::span<const uint32_t> segments);
  // Lets writes go on after a failure such as a full disk.
  absl::Status Resume();

 private:
  class Logger;

  Segments() = default;
  // The value with its header, unchecked.
  absl::StatusOr<Blob> Fetch(const std::string& address, uint32_t size, bool fill_cache) const;
  absl::Status Mark();

  ReadWatch watch_;
  std::shared_ptr<rocksdb::Cache> memory_;
  std::shared_ptr<Logger> logger_;
  std::unique_ptr<rocksdb::DB> db_;
  std::unique_ptr<rocksdb::ColumnFamilyHandle> rows_;
  std::unique_ptr<rocksdb::ColumnFamilyHandle> values_;
  // Null if a folder of format 1 was opened for reading.
  std::unique_ptr<rocksdb::ColumnFamilyHandle> labels_;
};

}  // namespace ptxd::cache
