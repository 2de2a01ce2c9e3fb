// Which of this machine's users is at the other end of a connection.
#pragma once

#include <sys/types.h>

#include <optional>

namespace ptxd::server {

// For a Unix socket, or TCP over loopback. Nothing for any other, or if the peer has closed its
// end.
std::optional<uid_t> PeerUser(int socket);

// Whether that is root or the daemon's own user.
bool IsOwner(uid_t user);

}  // namespace ptxd::server
