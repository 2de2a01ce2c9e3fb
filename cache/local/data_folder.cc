#include "cache/local/data_folder.h"

#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <sstream>
#include <string>
#include <system_error>
#include <utility>

namespace ptxd::cache {
namespace {

constexpr const char* kFormatFile = "ptxd-format";

// The file has the number twice, so that a changed byte cannot make it that of a later format.
std::string SecondLine() { return absl::StrCat("format ", DataFolder::kFormatVersion, "\n"); }

std::string ReadFormat(const std::filesystem::path& folder) {
  return (std::ostringstream() << std::ifstream(folder / kFormatFile).rdbuf()).str();
}

absl::Status CheckFormat(const std::filesystem::path& folder) {
  const std::string text = ReadFormat(folder);
  int version = 0;
  std::istringstream(text) >> version;
  if (version <= DataFolder::kFormatVersion || text.ends_with(SecondLine())) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(absl::StrCat(
      "the data folder ", folder.string(), " has format ", version, ", and this ptxd reads up to ",
      DataFolder::kFormatVersion, ". Use a newer ptxd or another --data-dir"));
}

uint64_t SizeOf(const std::filesystem::path& path) {
  struct stat info = {};
  lstat(path.c_str(), &info);
  return std::max<uint64_t>(info.st_size, info.st_blocks * 512);
}

}  // namespace

absl::StatusOr<std::unique_ptr<DataFolder>> DataFolder::Claim(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  const int lock = error ? -1 : open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (lock < 0) {
    return absl::ErrnoToStatus(error ? error.value() : errno,
                               absl::StrCat("cannot use the data folder ", path.string()));
  }
  std::unique_ptr<DataFolder> folder(new DataFolder(path, lock));
  if (flock(lock, LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) {
      return absl::ErrnoToStatus(errno, absl::StrCat("cannot lock ", path.string()));
    }
    return absl::UnavailableError(
        absl::StrCat("the data folder ", path.string(), " is in use by another ptxd"));
  }
  if (absl::Status status = CheckFormat(path); !status.ok()) return status;
  return folder;
}

DataFolder::DataFolder(std::filesystem::path path, int lock)
    : path_(std::move(path)), lock_(lock) {}

DataFolder::~DataFolder() { close(lock_); }

absl::Status DataFolder::MarkFormat() const {
  const std::string text = absl::StrCat(kFormatVersion, "\n", SecondLine());
  if (ReadFormat(path_) == text) return absl::OkStatus();
  std::ofstream out(path_ / kFormatFile);
  out << text;
  out.close();
  return out ? absl::OkStatus() : FileError(errno, "cannot write to " + path_.string());
}

bool DataFolder::CanWrite(uint64_t spare_bytes) const {
  const std::filesystem::path probe = path_ / "ptxd-probe";
  const bool written = static_cast<bool>(std::ofstream(probe) << "probe" << std::flush);
  std::error_code error;
  std::filesystem::remove(probe, error);
  return written && std::filesystem::space(path_, error).available >= spare_bytes;
}

absl::Status FileError(int number, std::string_view what) {
  const bool full = number == ENOSPC || number == EDQUOT || number == EFBIG;
  return {full ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kInternal,
          absl::StrCat(what, ": ", std::generic_category().message(number))};
}

uint64_t DiskUsage(const std::filesystem::path& folder) {
  uint64_t total = SizeOf(folder);
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator it(folder, error), end; it != end;
       it.increment(error)) {
    total += SizeOf(it->path());
  }
  return total;
}

}  // namespace ptxd::cache
