// The names of the objects that are yet to be written, in a file that outlives a kill.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ptxd::cache {

// The line "ptxd-outbox 1", then a name in each line. What does not fit, or cannot be written, is
// left out. Not thread-safe.
class Journal {
 public:
  // Takes no more than `disk_bytes` at any moment.
  Journal(std::filesystem::path path, uint64_t disk_bytes)
      : path_(std::move(path)), max_bytes_(disk_bytes / 2) {}

  // What an earlier run left, less any line that is damaged. Until this has succeeded, nothing is
  // written. FAILED_PRECONDITION if the file is another's.
  absl::StatusOr<std::vector<std::string>> Read();
  bool was_read() const { return was_read_; }
  void Replace(std::span<const std::string_view> names);
  void Append(std::string_view name);
  // Whether the last write failed, so that it takes a Replace to have all the names.
  bool is_behind() const { return is_behind_; }
  // The calls of Append since the last Replace, and the names that it had.
  size_t count() const { return count_; }

 private:
  const std::filesystem::path path_;
  // Half, since replacing holds the old file and the new.
  const uint64_t max_bytes_;
  bool was_read_ = false;
  bool is_behind_ = true;
  uint64_t bytes_ = 0;
  size_t count_ = 0;
};

}  // namespace ptxd::cache
