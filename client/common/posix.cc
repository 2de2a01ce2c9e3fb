#include "client/common/posix.h"

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "client/common/diagnostics.h"

namespace ptxd::client {

Fd::~Fd() {
  if (fd_ >= 0) close(fd_);
}

Error SystemError(ErrorKind kind, std::string_view action, std::string_view subject, int number) {
  char buffer[128];
  return {kind, std::string(action) + " " + Printable(subject) + ": " +
                    strerror_r(number, buffer, sizeof buffer)};
}

std::string InstallRoot(const char* file, int depth) {
  char real[PATH_MAX];
  if (realpath(file, real) == nullptr) return "";
  std::string root = real;
  for (int i = 0; i <= depth; ++i) root.resize(std::min(root.rfind('/'), root.size()));
  return root;
}

}  // namespace ptxd::client
