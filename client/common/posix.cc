#include "client/common/posix.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <tuple>

#include "client/common/diagnostics.h"

namespace ptxd::client {
namespace {

constexpr const char* kAccessList = "system.posix_acl_access";

}  // namespace

int CopyAccess(const std::string& path, const struct stat& old, int file) {
  mode_t mode = old.st_mode & 0777;
  // Another group gets no more than everyone has.
  if (fchown(file, -1, old.st_gid) < 0) mode &= ~S_IRWXG | (mode & S_IRWXO) << 3;
  const ssize_t size = getxattr(path.c_str(), kAccessList, nullptr, 0);
  if (size > 0) {
    std::string list(size, '\0');
    if (getxattr(path.c_str(), kAccessList, list.data(), size) < 0 ||
        fsetxattr(file, kAccessList, list.data(), size, 0) < 0) {
      return errno;
    }
  } else {
    // The folder may have given it one.
    fremovexattr(file, kAccessList);
  }
  // File systems that have no modes refuse.
  if (fchmod(file, mode) < 0 && errno != EPERM && errno != EOPNOTSUPP) return errno;
  std::ignore = fchown(file, old.st_uid, -1);
  return 0;
}

Fd::~Fd() {
  if (fd_ >= 0) close(fd_);
}

Error SystemError(ErrorKind kind, std::string_view action, std::string_view subject, int number) {
  char buffer[128];
  return {kind, std::string(action) + " " + Printable(subject) + ": " +
                    strerror_r(number, buffer, sizeof buffer)};
}

bool MayGrowTo(uint64_t size) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) < 0 || size <= limit.rlim_cur;
}

Fd OpenToAppend(const std::string& path) {
  return Fd(open(path.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
}

int WriteAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (count < 0) return errno;
    bytes.remove_prefix(count);
  }
  return 0;
}

int Append(const Fd& file, std::string_view bytes) {
  struct stat status{};
  if (fstat(file.get(), &status) < 0) return errno;
  return MayGrowTo(status.st_size + bytes.size()) ? WriteAll(file.get(), bytes) : EFBIG;
}

int ReplaceFile(const std::string& path, std::string_view bytes, int flags) {
  if (!MayGrowTo(bytes.size())) return EFBIG;
  struct stat old{};
  const bool replaces = stat(path.c_str(), &old) == 0;
  if (!replaces && errno != ENOENT) return errno;
  const std::string prefix = path.substr(0, path.rfind('/') + 1).append(kTemporaryPrefix);
  std::string temporary;
  Fd file;
  // A process id would not do for a name: containers share folders, and have the same ids.
  for (auto number = std::chrono::steady_clock::now().time_since_epoch().count(); !file; ++number) {
    temporary = prefix + std::to_string(number);
    const int fd = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC | flags,
                        replaces ? 0600 : 0666);
    if (fd < 0 && errno != EEXIST) return errno;
    file = Fd(fd);
  }
  int failure = WriteAll(file.get(), bytes);
  if (failure == 0 && replaces) failure = CopyAccess(path, old, file.get());
  if (failure == 0 && (close(file.Release()) < 0 || rename(temporary.c_str(), path.c_str()) < 0)) {
    failure = errno;
  }
  if (failure != 0) unlink(temporary.c_str());
  return failure;
}

int MakeFolders(const std::string& path) {
  for (size_t end = 0; (end = path.find('/', end + 1)) != std::string::npos;) {
    if (mkdir(path.substr(0, end).c_str(), 0777) < 0 && errno != EEXIST) return errno;
  }
  return 0;
}

std::string InstallRoot(const char* file, int depth) {
  char real[PATH_MAX];
  if (realpath(file, real) == nullptr) return "";
  std::string root = real;
  for (int i = 0; i <= depth; ++i) root.resize(std::min(root.rfind('/'), root.size()));
  return root;
}

}  // namespace ptxd::client
