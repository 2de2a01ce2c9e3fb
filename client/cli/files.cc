#include "client/cli/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "client/common/posix.h"
#include "client/common/transport.h"

namespace ptxd::client {
namespace {

namespace fs = std::filesystem;

// Zero or an errno.
int WriteThrough(const std::string& path, std::string_view bytes) {
  Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  return file && WriteAll(file.get(), bytes) == 0 && close(file.Release()) == 0 ? 0 : errno;
}

}  // namespace

Result<std::string> ReadText(const std::string& path) {
  const auto unreadable = [] {
    return SystemError(ErrorKind::kRefused, "cannot read", "it", errno);
  };
  const Error too_large{ErrorKind::kRefused, std::string(kSourceTooLarge)};
  const Fd fd(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                          : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd) return unreadable();

  std::string text;
  std::error_code error;
  if (const uint64_t size = fs::file_size(path, error); !error) {
    if (size > kMaxSourceBytes) return too_large;
    text.reserve(size);
  }
  std::array<char, 1 << 16> buffer;
  while (const ssize_t count = TEMP_FAILURE_RETRY(read(fd.get(), buffer.data(), buffer.size()))) {
    if (count < 0) return unreadable();
    if (text.size() + count > kMaxSourceBytes) return too_large;
    text.append(buffer.data(), count);
  }
  return text;
}

std::optional<Error> WriteOutput(const std::string& path, std::string_view bytes) {
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path, ignored);
  int failure = 0;
  if (path == "-") {
    failure = WriteAll(STDOUT_FILENO, bytes);
  } else if (fs::exists(status) && !fs::is_regular_file(status)) {
    failure = WriteThrough(path, bytes);
  } else {
    failure = ReplaceFile(path, bytes, O_DSYNC);
  }
  if (failure == 0) return std::nullopt;
  return SystemError(ErrorKind::kInternal, "cannot write", path, failure);
}

}  // namespace ptxd::client
