// File operations that tell what is absent from what cannot be read just now.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ptxd::cache {

// Closes a file descriptor. A negative one stands for none.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

// "cannot VERB PATH: CAUSE", for `errno`. RESOURCE_EXHAUSTED if there is no room, PERMISSION_DENIED
// if it is forbidden, and else INTERNAL.
absl::Status FileError(std::string_view verb, const std::filesystem::path& path);

struct FileInfo {
  std::filesystem::path path;
  // Zero if there is no such file.
  uint32_t mode = 0;
  uint64_t size = 0;
  // As `du` counts it or by its size, whichever is more.
  uint64_t disk_bytes = 0;
};

// Does not follow a link.
absl::StatusOr<FileInfo> StatFile(const std::filesystem::path& path);
// In no order. Empty if there is no such folder.
absl::StatusOr<std::vector<FileInfo>> ListFolder(const std::filesystem::path& folder);
// The sum of `disk_bytes` over a file, or a folder and all in it.
absl::StatusOr<uint64_t> MeasureTree(const std::filesystem::path& path);

// Its first `most` bytes. NOT_FOUND if there is no such file.
absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path, uint64_t most = UINT64_MAX);
// Fewer bytes only at the end of the file. `path` is for the message.
absl::StatusOr<std::string> ReadAt(const Descriptor& file, const std::filesystem::path& path,
                                   uint64_t offset, uint64_t size);
absl::Status WriteAll(const Descriptor& file, const std::filesystem::path& path,
                      std::string_view bytes);
// Through PATH.new, so that a failure or a kill leaves the earlier file. It keeps the file's mode,
// and a new one is private.
absl::Status ReplaceFile(const std::filesystem::path& path, std::string_view bytes);
// The file must exist.
absl::Status AppendToFile(const std::filesystem::path& path, std::string_view bytes);
// It is no error if there is none.
absl::Status RemoveFile(const std::filesystem::path& path);

// Comes before a write to a file whose name anyone might use. FAILED_PRECONDITION if it or PATH.new
// exists and does not start with `first_line`, allowing for a little damage.
absl::Status CheckMadeByUs(const std::filesystem::path& path, std::string_view first_line);

}  // namespace ptxd::cache
