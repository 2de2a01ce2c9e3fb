// Descriptors, paths and errno.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "client/common/result.h"

namespace ptxd::client {

inline constexpr std::string_view kTemporaryPrefix = ".ptxd-";

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.Release()) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  explicit operator bool() const { return fd_ >= 0; }
  int get() const { return fd_; }
  int Release() { return std::exchange(fd_, -1); }

 private:
  int fd_ = -1;
};

// "ACTION SUBJECT: the meaning of the errno".
Error SystemError(ErrorKind kind, std::string_view action, std::string_view subject, int number);

// Whether a file of this size is within RLIMIT_FSIZE. Past it, a write raises SIGXFSZ.
bool MayGrowTo(uint64_t size);

// For reading too. Makes the file if need be.
Fd OpenToAppend(const std::string& path);

// These give zero or an errno.
int WriteAll(int fd, std::string_view bytes);
// Leaves out all of it rather than pass RLIMIT_FSIZE.
int Append(const Fd& file, std::string_view bytes);
// Gives `file` to those who could use the one at `path`, which has `old`, and to no others.
int CopyAccess(const std::string& path, const struct stat& old, int file);
// The file appears whole or not at all, with the mode and, as far as may be, the owner of the one
// that it replaces. `flags` are added to those of `open`. Until then its name is kTemporaryPrefix
// and a number.
int ReplaceFile(const std::string& path, std::string_view bytes, int flags = 0);
// Makes every folder up to the path's last slash.
int MakeFolders(const std::string& path);

// The top of the installed tree, given a file `depth` folders below it. Follows links. Empty if the
// file is gone.
std::string InstallRoot(const char* file, int depth);

}  // namespace ptxd::client
