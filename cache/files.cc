#include "cache/files.h"

#include <absl/strings/str_cat.h>
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

namespace ptxd::cache {
namespace {

namespace fs = std::filesystem;

bool IsAbsent() { return errno == ENOENT || errno == ENOTDIR; }

fs::path DraftOf(const fs::path& path) { return path.native() + ".new"; }

// A kill cuts a file short, a power cut leaves zeros, and a bad disk changes a byte.
bool Resembles(std::string_view start, std::string_view first_line) {
  size_t wrong = 0;
  for (size_t i = 0; i < start.size(); ++i) wrong += start[i] != first_line[i];
  return wrong <= (start.size() == first_line.size() ? 1 : 0) ||
         start == std::string(first_line.size(), '\0');
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

absl::Status FileError(std::string_view verb, const fs::path& path) {
  const int number = errno;
  auto code = absl::StatusCode::kInternal;
  if (number == ENOSPC || number == EDQUOT || number == EFBIG) {
    code = absl::StatusCode::kResourceExhausted;
  } else if (number == EACCES || number == EPERM) {
    code = absl::StatusCode::kPermissionDenied;
  }
  return {code, absl::StrCat("cannot ", verb, " ", path.native(), ": ",
                             std::generic_category().message(number))};
}

absl::StatusOr<FileInfo> StatFile(const fs::path& path) {
  struct stat info = {};
  if (lstat(path.c_str(), &info) != 0 && !IsAbsent()) return FileError("look at", path);
  return FileInfo{path, info.st_mode, static_cast<uint64_t>(info.st_size),
                  std::max<uint64_t>(info.st_size, info.st_blocks * 512)};
}

absl::StatusOr<std::vector<FileInfo>> ListFolder(const fs::path& folder) {
  std::vector<FileInfo> files;
  const std::unique_ptr<DIR, int (*)(DIR*)> list(opendir(folder.c_str()), closedir);
  if (!list && IsAbsent()) return files;
  if (!list) return FileError("list", folder);
  for (errno = 0; const dirent* item = readdir(list.get()); errno = 0) {
    const std::string_view name = item->d_name;
    if (name == "." || name == "..") continue;
    auto file = StatFile(folder / name);
    if (!file.ok()) return file.status();
    if (file->mode != 0) files.push_back(*std::move(file));
  }
  if (errno != 0) return FileError("list", folder);
  return files;
}

absl::StatusOr<uint64_t> MeasureTree(const fs::path& path) {
  const auto top = StatFile(path);
  if (!top.ok()) return top.status();
  const auto files = ListFolder(path);
  if (!files.ok()) return files.status();
  uint64_t total = top->disk_bytes;
  for (const FileInfo& file : *files) {
    const auto bytes = S_ISDIR(file.mode) ? MeasureTree(file.path) : file.disk_bytes;
    if (!bytes.ok()) return bytes.status();
    total += *bytes;
  }
  return total;
}

absl::StatusOr<std::string> ReadFile(const fs::path& path, uint64_t most) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file && IsAbsent()) return absl::NotFoundError(path.native() + " is absent");
  struct stat info = {};
  if (!file || fstat(file.get(), &info) != 0) return FileError("read", path);
  return ReadAt(file, path, 0, std::min<uint64_t>(info.st_size, most));
}

absl::StatusOr<std::string> ReadAt(const Descriptor& file, const fs::path& path, uint64_t offset,
                                   uint64_t size) {
  std::string bytes(size, '\0');
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(file.get(), &bytes[done], bytes.size() - done, offset + done));
    if (count < 0) return FileError("read", path);
    if (count == 0) bytes.resize(done);
    done += count;
  }
  return bytes;
}

absl::Status WriteAll(const Descriptor& file, const fs::path& path, std::string_view bytes) {
  if (!file) return FileError("write", path);
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(file.get(), bytes.data(), bytes.size()));
    if (count < 0) return FileError("write", path);
    bytes.remove_prefix(count);
  }
  return absl::OkStatus();
}

absl::Status ReplaceFile(const fs::path& path, std::string_view bytes) {
  const auto earlier = StatFile(path);
  if (!earlier.ok()) return earlier.status();
  const fs::path draft = DraftOf(path);
  const Descriptor file(
      open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600));
  if (!file) return FileError("write", path);
  // Some file systems have no modes to keep.
  if (S_ISREG(earlier->mode)) fchmod(file.get(), earlier->mode & 0777);
  absl::Status status = WriteAll(file, path, bytes);
  if (status.ok() && rename(draft.c_str(), path.c_str()) != 0) status = FileError("write", path);
  if (!status.ok()) unlink(draft.c_str());
  return status;
}

absl::Status AppendToFile(const fs::path& path, std::string_view bytes) {
  return WriteAll(Descriptor(open(path.c_str(), O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC)),
                  path, bytes);
}

absl::Status RemoveFile(const fs::path& path) {
  return unlink(path.c_str()) == 0 || IsAbsent() ? absl::OkStatus() : FileError("remove", path);
}

absl::Status CheckMadeByUs(const fs::path& path, std::string_view first_line) {
  for (const fs::path& file : {path, DraftOf(path)}) {
    const auto info = StatFile(file);
    if (!info.ok()) return info.status();
    if (info->mode == 0) continue;
    if (S_ISREG(info->mode)) {
      const auto start = ReadFile(file, first_line.size());
      if (!start.ok()) return start.status();
      if (Resembles(*start, first_line)) continue;
    }
    return absl::FailedPreconditionError(absl::StrCat(
        "ptxd did not make '", file.filename().native(), "' in its data folder. Move that away"));
  }
  return absl::OkStatus();
}

}  // namespace ptxd::cache
