// The folder that a store lives in: its lock, its format version and its size.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>

namespace ptxd::cache {

class DataFolder {
 public:
  static constexpr int kFormatVersion = 2;

  // Creates the folder if need be, and holds it until destroyed. UNAVAILABLE if another holds it,
  // and FAILED_PRECONDITION if it has a newer format.
  static absl::StatusOr<std::unique_ptr<DataFolder>> Claim(const std::filesystem::path& path);
  DataFolder(const DataFolder&) = delete;
  DataFolder& operator=(const DataFolder&) = delete;
  ~DataFolder();

  // The subfolder for RocksDB.
  std::filesystem::path database() const { return path_ / "rocksdb"; }
  // Holds a damaged database's files while they are salvaged.
  std::filesystem::path salvage() const { return path_ / "salvage"; }
  // Records the current format. It must succeed before the database is written to.
  absl::Status MarkFormat() const;
  // Whether a write succeeds now, with that much space to spare.
  bool CanWrite(uint64_t spare_bytes) const;

 private:
  DataFolder(std::filesystem::path path, int lock);

  const std::filesystem::path path_;
  const int lock_;
};

// RESOURCE_EXHAUSTED if the errno means that there is no room, and else INTERNAL.
absl::Status FileError(int number, std::string_view what);

// The space taken by a folder and all in it, as `du` counts it or by file size, whichever is more.
uint64_t DiskUsage(const std::filesystem::path& folder);

}  // namespace ptxd::cache
