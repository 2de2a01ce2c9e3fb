#include "server/base/peer.h"

#include <absl/cleanup/cleanup.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <fstream>

#include "server/base/address.h"

namespace ptxd::server {
namespace {

// The id that the kernel gives for every user whom our user namespace does not map. Nothing if it
// maps them all.
std::optional<uid_t> UnmappedUser() {
  uint64_t mapped = UINT32_MAX;
  if (std::ifstream map("/proc/self/uid_map"); map) map >> mapped >> mapped >> mapped;
  if (mapped == UINT32_MAX) return std::nullopt;
  uid_t overflow = 65534;
  std::ifstream("/proc/sys/kernel/overflowuid") >> overflow;
  return overflow;
}

std::optional<uid_t> UnixPeer(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  return peer.uid;
}

void CopyEnd(const sockaddr_storage& end, __be16& port, void* host) {
  if (end.ss_family == AF_INET) {
    const auto& v4 = reinterpret_cast<const sockaddr_in&>(end);
    port = v4.sin_port;
    std::memcpy(host, &v4.sin_addr, sizeof v4.sin_addr);
  } else {
    const auto& v6 = reinterpret_cast<const sockaddr_in6&>(end);
    port = v6.sin6_port;
    std::memcpy(host, &v6.sin6_addr, sizeof v6.sin6_addr);
  }
}

bool IsEstablished(int socket) {
  tcp_info info{};
  socklen_t size = sizeof info;
  return getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
         info.tcpi_state == TCP_ESTABLISHED;
}

// Asks the kernel who owns the socket that has our two addresses the other way round.
std::optional<uid_t> LoopbackPeer(int ours, const sockaddr_storage& here) {
  sockaddr_storage there{};
  socklen_t size = sizeof there;
  auto& generic = reinterpret_cast<sockaddr&>(there);
  if (getpeername(ours, &generic, &size) != 0 || !IsLocal(generic)) return std::nullopt;
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } request{{sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST},
            {.sdiag_family = static_cast<uint8_t>(there.ss_family),
             .sdiag_protocol = IPPROTO_TCP,
             .id = {.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
  CopyEnd(there, request.body.id.idiag_sport, request.body.id.idiag_src);
  CopyEnd(here, request.body.id.idiag_dport, request.body.id.idiag_dst);
  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } reply{};
  const int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
  if (kernel < 0) return std::nullopt;
  const absl::Cleanup closer = [kernel] { close(kernel); };
  if (send(kernel, &request, sizeof request, 0) < 0 ||
      recv(kernel, &reply, sizeof reply, MSG_DONTWAIT) != sizeof reply ||
      reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY) {
    return std::nullopt;
  }
  // A socket that has been closed is reported as root's. Once ours has been reset, another user may
  // have the same addresses.
  const bool is_live = reply.body.idiag_state == TCP_ESTABLISHED && reply.body.idiag_inode != 0;
  return is_live && IsEstablished(ours) ? std::optional(reply.body.idiag_uid) : std::nullopt;
}

}  // namespace

std::optional<uid_t> PeerUser(int socket) {
  static const std::optional<uid_t> kUnmapped = UnmappedUser();
  sockaddr_storage here{};
  socklen_t size = sizeof here;
  if (getsockname(socket, reinterpret_cast<sockaddr*>(&here), &size) != 0) return std::nullopt;
  const std::optional<uid_t> user =
      here.ss_family == AF_UNIX ? UnixPeer(socket) : LoopbackPeer(socket, here);
  return user == kUnmapped ? std::nullopt : user;
}

bool IsOwner(uid_t user) { return user == 0 || user == geteuid(); }

}  // namespace ptxd::server
