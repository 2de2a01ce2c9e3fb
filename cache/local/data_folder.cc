#include "cache/local/data_folder.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <sstream>
#include <string>
#include <system_error>
#include <utility>

namespace ptxd::cache {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFormatFile = "ptxd-format";
constexpr uint64_t kLongestFormat = 64;
// Each may also have ".new" after it.
constexpr std::array<std::string_view, 6> kOwnNames = {
    kFormatFile, "ptxd-pins", "ptxd-probe", "ptxd-reserve", "ptxd-salvage", "ptxd-scratch"};
// Others use these names too. Ours start with the line "ptxd-NAME 1".
constexpr std::array<std::string_view, 2> kCommonNames = {"outbox", "usage"};

// The file has the number twice, so that a changed byte cannot make it that of a later format.
std::string SecondLine() { return absl::StrCat("format ", DataFolder::kFormatVersion, "\n"); }

absl::Status InUse(const fs::path& name) {
  return absl::UnavailableError("the data folder " + name.native() + " is in use by another ptxd");
}

// Says whether the folder is marked as ours. Either of two files will do, so one may be lost.
absl::StatusOr<bool> CheckMark(const DataFolder& folder) {
  const auto text = ReadFile(folder.root() / kFormatFile, kLongestFormat);
  if (absl::IsNotFound(text.status())) {
    const auto second = StatFile(folder.database() / "ptxd-manifest");
    if (!second.ok()) return second.status();
    return S_ISREG(second->mode);
  }
  if (!text.ok()) return text.status();
  int version = 0;
  std::istringstream(*text) >> version;
  if (version <= DataFolder::kFormatVersion || text->ends_with(SecondLine())) return true;
  return absl::FailedPreconditionError(
      absl::StrCat("the data folder ", folder.name().native(), " has format ", version,
                   ", and this ptxd reads up to ", DataFolder::kFormatVersion,
                   ". Use a newer ptxd or another --data-dir"));
}

// FAILED_PRECONDITION unless ptxd or the file system made it.
absl::Status CheckOrigin(const FileInfo& file, bool is_marked) {
  const std::string name = file.path.filename();
  const std::string stem = name.ends_with(".new") ? file.path.stem().native() : name;
  if (name == "lost+found" || (is_marked && name == "rocksdb") ||
      std::ranges::count(kOwnNames, stem) > 0) {
    return absl::OkStatus();
  }
  if (std::ranges::count(kCommonNames, stem) == 0 || (!is_marked && file.size == 0)) {
    return absl::FailedPreconditionError("");
  }
  return CheckMadeByUs(file.path.parent_path() / stem, absl::StrCat("ptxd-", stem, " 1\n"));
}

absl::Status KeepOthersOut(const fs::path& path) {
  struct stat info = {};
  if (stat(path.c_str(), &info) != 0) {
    return errno == ENOENT ? absl::OkStatus() : FileError("look at", path);
  }
  if ((info.st_mode & 077) == 0 || chmod(path.c_str(), info.st_mode & 07700) == 0) {
    return absl::OkStatus();
  }
  return FileError("keep other users out of", path);
}

}  // namespace

absl::StatusOr<std::unique_ptr<DataFolder>> DataFolder::Claim(const fs::path& name) {
  std::error_code error;
  fs::create_directories(name, error);
  Descriptor opened(error ? -1 : open(name.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!opened) {
    if (error) errno = error.value();
    return FileError("use the data folder", name);
  }
  std::unique_ptr<DataFolder> folder(new DataFolder(name, std::move(opened)));
  if (absl::Status status = folder->Take(); !status.ok()) return folder->Named(status);
  return folder;
}

DataFolder::DataFolder(fs::path name, Descriptor folder)
    : name_(std::move(name)),
      folder_(std::move(folder)),
      root_(absl::StrCat("/proc/self/fd/", folder_.get(), "/")) {}

absl::Status DataFolder::Take() {
  const bool is_locked_here = flock(folder_.get(), LOCK_EX | LOCK_NB) == 0;
  if (!is_locked_here && errno == EWOULDBLOCK) return InUse(name_);
  if (access(root_.c_str(), F_OK) != 0) return FileError("use /proc to reach", name_);
  const auto is_marked = CheckMark(*this);
  if (!is_marked.ok()) return is_marked.status();
  const auto files = ListFolder(root_);
  if (!files.ok()) return files.status();
  bool is_all_ours = true;
  for (const FileInfo& file : *files) {
    absl::Status origin = CheckOrigin(file, *is_marked);
    if (origin.ok()) continue;
    if (!absl::IsFailedPrecondition(origin)) return origin;
    is_all_ours = false;
    if (*is_marked) continue;
    return absl::FailedPreconditionError(
        absl::StrCat("the data folder ", name_.native(), " is not ptxd's: it holds '",
                     absl::Utf8SafeCHexEscape(file.path.filename().native()),
                     "'. Give --data-dir a new or an empty folder"));
  }
  const absl::Status status = LockMark(is_locked_here);
  return status.ok() ? MakePrivate(is_all_ours) : status;
}

// A network file system may lack flock, and shows that of a folder to this machine alone.
absl::Status DataFolder::LockMark(bool is_locked_here) {
  mark_ = Descriptor(
      open((root_ / kFormatFile).c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  const struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (mark_ && fcntl(mark_.get(), F_OFD_SETLK, &whole) == 0) return absl::OkStatus();
  if (mark_ && (errno == EAGAIN || errno == EACCES)) return InUse(name_);
  return is_locked_here ? absl::OkStatus() : FileError("lock the data folder", name_);
}

// Earlier releases marked any folder, even a home. Its mode is then not ours to change, and nor is
// that of a volume which another user owns. There, each thing that we keep is made private.
absl::Status DataFolder::MakePrivate(bool is_all_ours) const {
  const bool is_closed = is_all_ours && KeepOthersOut(root_).ok();
  absl::Status status = KeepOthersOut(database());
  if (is_closed) return absl::OkStatus();
  for (const std::string_view name : kCommonNames) {
    const absl::Status origin = CheckOrigin({root_ / name}, /*is_marked=*/true);
    if (absl::IsFailedPrecondition(origin)) continue;
    status.Update(origin.ok() ? KeepOthersOut(root_ / name) : origin);
  }
  return status;
}

absl::Status DataFolder::Named(const absl::Status& status) const {
  if (status.ok()) return status;
  return {status.code(),
          absl::StrReplaceAll(status.message(), {{root_.native(), (name_ / "").native()}})};
}

bool DataFolder::IsInPlace() const {
  struct stat named = {};
  struct stat held = {};
  if (stat(name_.c_str(), &named) != 0) return errno != ENOENT && errno != ENOTDIR;
  return fstat(folder_.get(), &held) != 0 ||
         (named.st_dev == held.st_dev && named.st_ino == held.st_ino);
}

absl::Status DataFolder::Adopt(std::unique_ptr<DataFolder> other) {
  if (dup3(other->folder_.get(), folder_.get(), O_CLOEXEC) < 0) return FileError("use", name_);
  mark_ = std::move(other->mark_);
  return absl::OkStatus();
}

absl::Status DataFolder::Prepare() const {
  const fs::path path = root_ / kFormatFile;
  const std::string text = absl::StrCat(kFormatVersion, "\n", SecondLine());
  const auto earlier = ReadFile(path, kLongestFormat);
  if (!earlier.ok() && !absl::IsNotFound(earlier.status())) return earlier.status();
  if (earlier.value_or("") != text) {
    // In place, since the file is locked.
    const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC;
    absl::Status status = WriteAll(Descriptor(open(path.c_str(), flags, 0600)), path, text);
    if (!status.ok()) return status;
  }
  const fs::path folder = database();
  if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) return FileError("make", folder);
  return absl::OkStatus();
}

bool DataFolder::CanWrite() const {
  const fs::path probe = root_ / "ptxd-probe";
  const bool written = ReplaceFile(probe, "probe").ok();
  unlink(probe.c_str());
  return written;
}

bool IsDatabaseFile(const FileInfo& file) {
  constexpr size_t kFewestDigits = 6;
  constexpr std::array<std::string_view, 12> kShapes = {
      "#.blob", "#.dbtmp",    "#.log",     "#.sst",           "CURRENT",       "IDENTITY",
      "LOCK",   "MANIFEST-#", "OPTIONS-#", "OPTIONS-#.dbtmp", "ptxd-manifest", "ptxd-manifest.new"};
  std::string shape = file.path.filename();
  if (!S_ISREG(file.mode) || shape.find('#') != std::string::npos) return false;
  if (const size_t first = shape.find_first_of("0123456789"); first != std::string::npos) {
    const size_t end = std::min(shape.find_first_not_of("0123456789", first), shape.size());
    if (end - first >= kFewestDigits) shape.replace(first, end - first, "#");
  }
  return std::ranges::count(kShapes, shape) > 0;
}

}  // namespace ptxd::cache
