// ptxctl backup and restore. Only the daemon knows the file's format.
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <format>
#include <iostream>
#include <nlohmann/json.hpp>

#include "client/cli/admin.h"
#include "client/cli/admin_subjects.h"
#include "client/cli/report.h"
#include "client/common/diagnostics.h"
#include "client/common/posix.h"

namespace ptxd::client {
namespace {

namespace fs = std::filesystem;

constexpr size_t kChunkBytes = 1 << 20;

// A regular file appears whole or not at all, and holds the sources of all clients. So a new one is
// private, and one that is replaced keeps its access but for that of "others". A device or a pipe
// is written through, and "-" is standard output.
class BackupFile {
 public:
  explicit BackupFile(std::string name) : name_(std::move(name)) {}
  BackupFile(const BackupFile&) = delete;
  BackupFile& operator=(const BackupFile&) = delete;
  ~BackupFile() {
    if (!partial_.empty()) unlink(partial_.c_str());
  }

  std::optional<Error> Open() {
    std::error_code error;
    if (name_ == "-") return Take(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
    if (fs::exists(name_, error) && !fs::is_regular_file(name_, error)) {
      return Take(open(name_.c_str(), O_WRONLY | O_CLOEXEC));
    }
    path_ = fs::weakly_canonical(fs::absolute(name_, error), error);
    if (error) return Failure(error.value());
    std::string partial = path_.string() + ".partial-XXXXXX";
    auto failure = Take(mkostemp(partial.data(), O_CLOEXEC));
    if (!failure) partial_ = partial;
    return failure;
  }

  std::optional<Error> Write(std::string_view bytes) {
    size_ += bytes.size();
    return Failure(partial_.empty() || MayGrowTo(size_) ? WriteAll(file_.get(), bytes) : EFBIG);
  }

  std::optional<Error> Finish() {
    if (partial_.empty()) return std::nullopt;
    if (struct stat old{}; stat(path_.c_str(), &old) == 0) {
      old.st_mode &= ~S_IRWXO;
      if (const int failure = CopyAccess(path_, old, file_.get())) return Failure(failure);
    }
    if (fsync(file_.get()) < 0 || rename(partial_.c_str(), path_.c_str()) < 0)
      return Failure(errno);
    partial_.clear();
    fsync(Fd(open(path_.parent_path().c_str(), O_RDONLY | O_CLOEXEC)).get());
    return std::nullopt;
  }

 private:
  std::optional<Error> Failure(int number) const {
    if (number == 0) return std::nullopt;
    return SystemError(ErrorKind::kInternal, "cannot write", name_, number);
  }
  std::optional<Error> Take(int fd) {
    if (fd < 0) return Failure(errno);
    file_ = Fd(fd);
    return std::nullopt;
  }

  const std::string name_;
  fs::path path_;
  std::string partial_;
  Fd file_;
  uint64_t size_ = 0;
};

}  // namespace

int RunBackup(AdminClient& admin, const AdminOptions& options) {
  const bool piped = options.file == "-";
  if (piped && isatty(STDOUT_FILENO) != 0) {
    return Report({ErrorKind::kInvalidArgument, "a backup is not written to a terminal"});
  }
  const Result<Subjects> subjects = ResolveSubjects(options);
  if (!subjects.ok()) return Report(subjects.error());
  BackupFile file(options.file);
  if (const auto error = file.Open()) return Report(*error);
  const Result<BackupTotals> totals =
      admin.Backup(subjects->selection, [&](std::string_view bytes) { return file.Write(bytes); });
  if (!totals.ok()) return Report(totals.error());
  if (const auto error = file.Finish()) return Report(*error);

  std::ostream& out = piped ? std::cerr : std::cout;
  if (options.json) {
    const Json json = {
        {"entries", totals->entries}, {"skipped", totals->skipped}, {"bytes", totals->bytes}};
    out << json.dump(2) << '\n';
  } else {
    out << std::format("entries backed up: {}, in {}", totals->entries,
                       Count(totals->bytes, "byte"));
    if (totals->skipped > 0) out << "; evicted meanwhile or damaged: " << totals->skipped;
    out << '\n';
  }
  return kDone;
}

int RunRestore(AdminClient& admin, const AdminOptions& options) {
  const auto unreadable = [&] {
    return SystemError(ErrorKind::kRefused, "cannot read", options.file, errno);
  };
  const Fd file(options.file == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : open(options.file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return Report(unreadable());
  const Result<RestoreTotals> totals = admin.Restore(options.dry_run, [&]() -> Result<std::string> {
    std::string chunk(kChunkBytes, '\0');
    const ssize_t count = TEMP_FAILURE_RETRY(read(file.get(), chunk.data(), chunk.size()));
    if (count < 0) return unreadable();
    chunk.resize(count);
    return chunk;
  });
  if (!totals.ok()) {
    Error error = totals.error();
    if (error.kind == ErrorKind::kInternal) {
      error.message = Printable(options.file) + ": " + error.message;
    }
    return Report(error);
  }

  if (options.json) {
    PrintJson({{"entries", totals->entries},
               {"restored", totals->restored},
               {"present", totals->present},
               {"too_large", totals->too_large},
               {"not_pinned", totals->not_pinned},
               {"not_kept", totals->not_kept},
               {"evictions", totals->evictions}});
  } else if (options.dry_run) {
    std::cout << "the backup is sound; entries in it: " << totals->entries << '\n';
  } else {
    std::cout << std::format("entries restored: {}; cached already: {}; evicted meanwhile: {}\n",
                             totals->restored, totals->present, totals->evictions);
  }
  if (totals->too_large + totals->not_kept + totals->not_pinned == 0) return kDone;
  return Report(
      {ErrorKind::kRefused,
       std::format("the cache is too small: {} entries did not fit, and {} lost their pin. "
                   "Raise ptxd's --max-cache-size, or free its disk",
                   totals->too_large + totals->not_kept, totals->not_pinned)});
}

}  // namespace ptxd::client
