#include "server/base/address.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstring>
#include <memory>

namespace ptxd::server {
namespace {

absl::StatusOr<std::shared_ptr<addrinfo>> Resolve(std::string_view host, int port) {
  const std::string bare_host(absl::StripSuffix(absl::StripPrefix(host, "["), "]"));
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  const int error = getaddrinfo(bare_host.c_str(), std::to_string(port).c_str(), &hints, &list);
  if (error != 0) return absl::NotFoundError(gai_strerror(error));
  return std::shared_ptr<addrinfo>(list, freeaddrinfo);
}

// Gives the socket, or -1 with errno set.
int Bind(const sockaddr* address, socklen_t size) {
  const int made = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (made < 0) return -1;
  const int on = 1;
  const int off = 0;
  setsockopt(made, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  setsockopt(made, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
  if (bind(made, address, size) == 0) return made;
  close(made);
  return -1;
}

// Likewise. The kernel lowers the backlog to its own limit.
int ListenOn(const void* address, socklen_t size) {
  const int bound = Bind(static_cast<const sockaddr*>(address), size);
  if (bound < 0 || listen(bound, INT_MAX) == 0) return bound;
  close(bound);
  return -1;
}

sockaddr_un UnixAddress(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  return address;
}

// Each probe gives the cause, or nothing if the address is free.

std::string ProbeUnix(const std::string& path) {
  struct stat info = {};
  if (lstat(path.c_str(), &info) != 0) {
    const size_t slash = path.rfind('/');
    const std::string folder = slash == std::string::npos ? "." : path.substr(0, slash + 1);
    return access(folder.c_str(), W_OK | X_OK) == 0 ? "" : std::strerror(errno);
  }
  if (!S_ISSOCK(info.st_mode)) return "a file that is not a socket has that name";
  sockaddr_un address = UnixAddress(path);
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  const absl::Cleanup closer = [probe] { close(probe); };
  if (connect(probe, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 ||
      errno == EAGAIN) {
    return std::strerror(EADDRINUSE);
  }
  if (errno != ECONNREFUSED && errno != ENOENT) return std::strerror(errno);
  return info.st_uid == geteuid() ? "" : "another user's socket has that name";
}

std::string ProbeTcp(const std::string& host, int port) {
  const auto list = Resolve(host, port);
  if (!list.ok()) return std::string(list.status().message());
  int last_error = 0;
  bool any_free = false;
  for (const addrinfo* it = list->get(); it != nullptr; it = it->ai_next) {
    const int probe = Bind(it->ai_addr, it->ai_addrlen);
    last_error = probe < 0 ? errno : 0;
    if (probe >= 0) close(probe);
    // If we settled for the name's other addresses, clients would reach either server.
    if (last_error == EADDRINUSE) return std::strerror(last_error);
    any_free |= last_error == 0;
  }
  return any_free ? "" : std::strerror(last_error);
}

}  // namespace

bool IsLocal(const sockaddr& address) {
  if (address.sa_family == AF_INET) {
    return ntohl(reinterpret_cast<const sockaddr_in&>(address).sin_addr.s_addr) >> 24 ==
           IN_LOOPBACKNET;
  }
  if (address.sa_family != AF_INET6) return false;
  const in6_addr& host = reinterpret_cast<const sockaddr_in6&>(address).sin6_addr;
  return IN6_IS_ADDR_LOOPBACK(&host) ||
         (IN6_IS_ADDR_V4MAPPED(&host) && host.s6_addr[12] == IN_LOOPBACKNET);
}

int PortOf(int socket) {
  // Both families have the port in the same place.
  sockaddr_in6 address{};
  socklen_t size = sizeof address;
  getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

absl::StatusOr<Address> Address::Parse(std::string_view text) {
  Address address;
  if (absl::ConsumePrefix(&text, "unix:")) {
    if (text.starts_with("///")) text.remove_prefix(2);
    if (text.empty() || text.size() >= sizeof(sockaddr_un::sun_path)) {
      return absl::InvalidArgumentError("the path of a Unix socket takes 1 to 107 bytes");
    }
    address.path_ = text;
    return address;
  }
  const size_t colon = text.rfind(':');
  if (colon == 0 || colon == std::string_view::npos ||
      !absl::SimpleAtoi(text.substr(colon + 1), &address.port_) || address.port_ < 0 ||
      address.port_ > 65535) {
    return absl::InvalidArgumentError("expected HOST:PORT or unix:PATH");
  }
  address.host_ = text.substr(0, colon);
  return address;
}

absl::Status Address::CheckFree() const {
  const std::string cause = is_unix() ? ProbeUnix(path_) : ProbeTcp(host_, port_);
  return cause.empty() ? absl::OkStatus() : CannotListen(cause);
}

bool Address::IsLocal() const {
  if (is_unix()) return true;
  const auto list = Resolve(host_, port_);
  if (!list.ok()) return false;
  for (const addrinfo* it = list->get(); it != nullptr; it = it->ai_next) {
    if (!server::IsLocal(*it->ai_addr)) return false;
  }
  return true;
}

absl::StatusOr<std::vector<int>> Address::Listen() const {
  if (absl::Status status = CheckFree(); !status.ok()) return status;
  std::vector<int> sockets;
  int error = 0;
  const auto add = [&](const void* address, socklen_t size) {
    const int made = ListenOn(address, size);
    error = errno;
    if (made >= 0) sockets.push_back(made);
  };
  if (is_unix()) {
    unlink(path_.c_str());
    const sockaddr_un address = UnixAddress(path_);
    add(&address, sizeof address);
  } else if (host_ == "0.0.0.0" || host_ == "[::]") {
    const sockaddr_in6 both{.sin6_family = AF_INET6, .sin6_port = htons(port_)};
    const sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port_)};
    add(&both, sizeof both);
    if (sockets.empty()) add(&v4, sizeof v4);
  } else {
    const auto list = Resolve(host_, port_);
    if (!list.ok()) return CannotListen(list.status().message());
    for (const addrinfo* it = list->get(); it != nullptr; it = it->ai_next) {
      if (!sockets.empty()) {
        reinterpret_cast<sockaddr_in*>(it->ai_addr)->sin_port = htons(PortOf(sockets[0]));
      }
      add(it->ai_addr, it->ai_addrlen);
    }
  }
  if (sockets.empty()) return CannotListen(std::strerror(error));
  return sockets;
}

absl::Status Address::CannotListen(std::string_view cause) const {
  return absl::FailedPreconditionError(
      absl::StrCat("cannot listen on ", ToString(port_), ": ", cause));
}

std::string Address::ToString(int bound_port) const {
  return path_.empty() ? absl::StrCat(host_, ":", bound_port) : "unix:" + path_;
}

}  // namespace ptxd::server
