// Reads RocksDB's blob files without RocksDB, which cannot once one is cut short or the tables that
// point into it are damaged. Its db/blob/blob_log_format.h has the layout.
#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

namespace ptxd::cache {

class BlobFile {
 public:
  struct Record {
    // Unchecked.
    std::string key;
    // Absent if the record's header is damaged.
    std::optional<uint64_t> value_size;
  };

  // Every key in the file has `key_size` bytes.
  BlobFile(const std::filesystem::path& path, size_t key_size);

  bool is_open() const { return file_.is_open(); }
  uint64_t size() const { return size_; }
  // Whether the file's header and footer are as RocksDB wrote them for that column family.
  bool HasSoundEnds(uint32_t column_family);

  // Call these in turn. Each gives nothing at the end of the file.
  std::optional<Record> NextRecord();
  // Unchecked. What the disk cannot read is zeros.
  std::optional<std::string> NextValue(uint64_t size);

 private:
  std::optional<std::string> ReadAt(uint64_t offset, uint64_t size);

  std::ifstream file_;
  const size_t key_size_;
  uint64_t size_ = 0;
  uint64_t offset_;
};

}  // namespace ptxd::cache
