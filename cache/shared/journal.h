// The names of the objects that are yet to be written, in a file that outlives a kill.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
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

  // What an earlier run left, less any line that is damaged.
  std::vector<std::string> Read() const;
  // Comes before the first Append.
  void Replace(std::span<const std::string_view> names);
  void Append(std::string_view name);
  // The calls of Append since the last Replace, and the names that it had.
  size_t count() const { return count_; }

 private:
  const std::filesystem::path path_;
  // Half, since replacing holds the old file and the new.
  const uint64_t max_bytes_;
  std::ofstream file_;
  uint64_t bytes_ = 0;
  size_t count_ = 0;
};

}  // namespace ptxd::cache
