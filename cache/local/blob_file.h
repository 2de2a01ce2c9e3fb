// Reads RocksDB's blob files without RocksDB, which cannot once one is cut short or the tables that
// point into it are damaged. Its db/blob/blob_log_format.h has the layout.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "cache/files.h"

namespace ptxd::cache {

class BlobFile {
 public:
  struct Record {
    // Unchecked.
    std::string key;
    // Absent if the record's header is damaged.
    std::optional<uint64_t> value_size;
  };

  // Every key in the file has `key_size` bytes. An absent file reads as an empty one.
  BlobFile(std::filesystem::path path, size_t key_size);

  // The first failure to read. After one, what the other functions say proves nothing.
  const absl::Status& status() const { return status_; }
  uint64_t size() const { return size_; }
  // Whether the file's header and footer are as RocksDB wrote them for that column family.
  bool HasSoundEnds(uint32_t column_family);

  // Call these in turn. Each gives nothing at the end of the file.
  std::optional<Record> NextRecord();
  // Unchecked.
  std::optional<std::string> NextValue(uint64_t size);

  // Gives the file system back the blocks of the values whose keys are `unwanted`, which then read
  // as zeros. That needs no room, and RocksDB does not notice it.
  void PunchOut(absl::FunctionRef<bool(std::string_view key)> unwanted);

 private:
  std::optional<std::string> Read(uint64_t offset, uint64_t size);

  const std::filesystem::path path_;
  const size_t key_size_;
  Descriptor file_;
  absl::Status status_;
  uint64_t size_ = 0;
  uint64_t offset_;
};

}  // namespace ptxd::cache
