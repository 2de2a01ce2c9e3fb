// The folder that a store lives in: whose it is, its lock and its format version.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>

#include "cache/files.h"

namespace ptxd::cache {

// Its paths lead through the descriptor that holds the lock. So they never reach another folder
// that has taken its name, which another daemon may hold.
class DataFolder {
 public:
  static constexpr int kFormatVersion = 2;

  // Creates the folder if need be, makes it private, and holds it until destroyed. UNAVAILABLE if
  // another holds it. FAILED_PRECONDITION, with nothing changed, if it has a newer format, or has
  // files of others and no mark of ours.
  static absl::StatusOr<std::unique_ptr<DataFolder>> Claim(const std::filesystem::path& name);

  const std::filesystem::path& name() const { return name_; }
  const std::filesystem::path& root() const { return root_; }
  // The subfolder for RocksDB.
  std::filesystem::path database() const { return root_ / "rocksdb"; }
  // Holds a damaged database's files while they are salvaged.
  std::filesystem::path salvage() const { return root_ / "ptxd-salvage"; }
  std::filesystem::path pins() const { return root_ / "ptxd-pins"; }
  std::filesystem::path reserve() const { return root_ / "ptxd-reserve"; }
  // With the folder's name in place of root(), for users to read.
  absl::Status Named(const absl::Status& status) const;

  // False once the name leads elsewhere, or nowhere.
  bool IsInPlace() const;
  // Makes the paths lead to the folder of a later claim.
  absl::Status Adopt(std::unique_ptr<DataFolder> other);
  // Records the current format, and makes the database's folder. It must succeed before the
  // database is written to.
  absl::Status Prepare() const;
  // Whether a write succeeds now.
  bool CanWrite() const;

 private:
  DataFolder(std::filesystem::path name, Descriptor folder);

  absl::Status Take();
  absl::Status LockMark(bool is_locked_here);
  absl::Status MakePrivate(bool is_all_ours) const;

  const std::filesystem::path name_;
  const Descriptor folder_;
  const std::filesystem::path root_;
  Descriptor mark_;
};

// Whether a store's database gives its files such names.
bool IsDatabaseFile(const FileInfo& file);

// The space taken by a folder and all in it. Zero if it cannot be read.
inline uint64_t DiskUsage(const std::filesystem::path& folder) {
  return MeasureTree(folder).value_or(0);
}

}  // namespace ptxd::cache
