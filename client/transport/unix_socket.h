// Reaches a Unix socket whatever the length and the characters of its path.
#pragma once

#include <sys/types.h>

#include <string>

#include "client/common/posix.h"

namespace ptxd::client {

class UnixSocket {
 public:
  // Tries one connection.
  explicit UnixSocket(const std::string& path);

  // Zero if something listens there, or else an errno.
  int error() const { return error_; }
  // The process that listens. Zero if it is not known, or is another user's.
  pid_t listener() const { return listener_; }
  // False once the path no longer leads to this socket.
  bool IsInPlace() const;
  // A short, plain path to the same socket. Holds in this process, while this object lives.
  std::string alias() const { return "/proc/self/fd/" + std::to_string(file_.get()); }

 private:
  std::string path_;
  Fd file_;
  pid_t listener_ = 0;
  int error_ = 0;
};

}  // namespace ptxd::client
