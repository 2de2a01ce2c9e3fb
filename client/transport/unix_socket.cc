#include "client/transport/unix_socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>

namespace ptxd::client {

UnixSocket::UnixSocket(const std::string& path) : file_(open(path.c_str(), O_PATH | O_CLOEXEC)) {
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
}

}  // namespace ptxd::client
