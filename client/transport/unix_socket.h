// Reaches a Unix socket whatever the length and the characters of its path.
#pragma once

#include <string>

#include "client/common/posix.h"

namespace ptxd::client {

class UnixSocket {
 public:
  // Tries one connection.
  explicit UnixSocket(const std::string& path);

  // Zero if something listens there, or else an errno.
  int error() const { return error_; }
  // A short, plain path to the same socket. Holds in this process, while this object lives.
  std::string alias() const { return "/proc/self/fd/" + std::to_string(file_.get()); }

 private:
  Fd file_;
  int error_ = 0;
};

}  // namespace ptxd::client
