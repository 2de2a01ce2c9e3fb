#include "client/fatbin/bytes.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "client/common/posix.h"

namespace ptxd::fatbin {

Error Refuse(std::string message) { return {client::ErrorKind::kRefused, std::move(message)}; }

Error Truncated(std::string_view what) { return Refuse(std::string(what) + " is truncated"); }

std::optional<Error> Bytes::Read(Extent extent, void* out) const {
  if (!all().Holds(extent.offset, extent.size)) return Truncated("the file");
  char* next = static_cast<char*>(out);
  if (fd_ < 0) {
    std::copy_n(memory_ + extent.offset, extent.size, next);
    return std::nullopt;
  }
  while (extent.size > 0) {
    const ssize_t count = pread(fd_, next, extent.size, static_cast<off_t>(extent.offset));
    if (count == 0) return Truncated("the file");
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return SystemError(client::ErrorKind::kRefused, "cannot read", "it", errno);
    next += count;
    extent = {extent.offset + count, extent.size - count};
  }
  return std::nullopt;
}

Result<std::string> Bytes::Read(Extent extent) const {
  if (!all().Holds(extent.offset, extent.size)) return Truncated("the file");
  std::string bytes(extent.size, '\0');
  if (auto error = Read(extent, bytes.data())) return *error;
  return bytes;
}

}  // namespace ptxd::fatbin
