#include "client/transport/unix_socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>

namespace ptxd::client {

UnixSocket::UnixSocket(const std::string& path)
    : path_(path), file_(open(path.c_str(), O_PATH | O_CLOEXEC)) {
  if (!file_) {
    error_ = errno;
    return;
  }
  sockaddr_un address{.sun_family = AF_UNIX};
  alias().copy(address.sun_path, sizeof address.sun_path - 1);
  const Fd probe(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const bool connected =
      probe && connect(probe.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0;
  // EAGAIN is a listener with a full queue.
  if (!connected && errno != EAGAIN) error_ = errno;
  ucred peer{};
  socklen_t size = sizeof peer;
  if (connected && getsockopt(probe.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
      peer.uid == geteuid()) {
    listener_ = peer.pid;
  }
}

bool UnixSocket::IsInPlace() const {
  struct stat held{}, named{};
  return fstat(file_.get(), &held) == 0 && stat(path_.c_str(), &named) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

}  // namespace ptxd::client
