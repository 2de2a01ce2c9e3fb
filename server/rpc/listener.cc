#include "server/rpc/listener.h"

#include <absl/log/check.h>
#include <absl/log/log.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <utility>

#include "server/base/peer.h"

namespace {

// The name for the connection that this thread is handing to gRPC.
struct Naming {
  int socket;
  std::string name;
  bool was_asked = false;
};
thread_local Naming* naming = nullptr;

}  // namespace

// All that gRPC tells a call of its connection is the peer's address, which it reads once, and the
// clients of a Unix socket have none. So this takes the place of libc's function, and gives each
// new connection an abstract address that holds a Peer.
extern "C" int getpeername(int socket, sockaddr* address, socklen_t* size) noexcept {
  if (naming == nullptr || naming->socket != socket || *size < sizeof(sockaddr_un)) {
    return syscall(SYS_getpeername, socket, address, size);
  }
  auto& named = *reinterpret_cast<sockaddr_un*>(address) = {.sun_family = AF_UNIX};
  *size = offsetof(sockaddr_un, sun_path) + 1 +
          naming->name.copy(named.sun_path + 1, sizeof named.sun_path - 1);
  naming->was_asked = true;
  return 0;
}

namespace ptxd::server {
namespace {

constexpr int kPauseMs = 20;

std::string FormatTcp(const sockaddr_storage& address, socklen_t size) {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(reinterpret_cast<const sockaddr*>(&address), size, host.data(), host.size(),
              port.data(), port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
  std::string_view name = host.data();
  name = name.substr(0, name.find('%'));
  if (name.find('.') == std::string_view::npos) return absl::StrCat("[", name, "]:", port.data());
  return absl::StrCat(absl::StripPrefix(name, "::ffff:"), ":", port.data());
}

}  // namespace

// gRPC gives the URI unix-abstract:ADDRESS/USER.
Peer PeerOf(const grpc::ServerContextBase& context) {
  const std::string uri = context.peer();
  const std::string_view name = absl::StripPrefix(uri, "unix-abstract:");
  const size_t slash = name.find('/');
  Peer peer{absl::StrReplaceAll(name.substr(0, slash), {{"%5B", "["}, {"%5D", "]"}})};
  if (uid_t user = 0; slash != name.npos && absl::SimpleAtoi(name.substr(slash + 1), &user)) {
    peer.user = user;
  }
  return peer;
}

absl::StatusOr<std::unique_ptr<Listener>> Listener::Start(const Address& address,
                                                          grpc::experimental::PassiveListener& sink,
                                                          const Options& options) {
  auto sockets = address.Listen();
  if (!sockets.ok()) return sockets.status();
  const int stop = eventfd(0, EFD_CLOEXEC);
  if (stop < 0) return absl::ErrnoToStatus(errno, "cannot listen");
  return std::unique_ptr<Listener>(new Listener(address, *std::move(sockets), stop, sink, options));
}

Listener::Listener(const Address& address, std::vector<int> sockets, int stop,
                   grpc::experimental::PassiveListener& sink, const Options& options)
    : path_(address.path()),
      sockets_(std::move(sockets)),
      stop_(stop),
      sink_(sink),
      options_(options) {
  lstat(path_.c_str(), &file_);
  thread_ = std::thread([this] { Serve(); });
}

Listener::~Listener() {
  eventfd_write(stop_, 1);
  thread_.join();
  if (struct stat now = {};
      lstat(path_.c_str(), &now) == 0 && now.st_dev == file_.st_dev && now.st_ino == file_.st_ino) {
    unlink(path_.c_str());
  }
  for (const int socket : sockets_) close(socket);
  close(stop_);
}

void Listener::Serve() {
  std::vector<pollfd> requests = {{stop_, POLLIN}};
  for (const int socket : sockets_) requests.push_back({socket, POLLIN});
  while (true) {
    if (poll(requests.data(), requests.size(), -1) <= 0) continue;
    if (requests[0].revents != 0) return;
    for (const pollfd& request : requests) {
      if (request.revents != 0) Accept(request.fd);
    }
  }
}

void Listener::Accept(int socket) {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  int connection =
      accept4(socket, reinterpret_cast<sockaddr*>(&address), &size, SOCK_CLOEXEC | SOCK_NONBLOCK);
  if (connection < 0) {
    if (errno != EAGAIN && errno != ECONNABORTED) Pause();
    return;
  }
  if (connection < options_.first_descriptor) {
    const int low = connection;
    while ((connection = fcntl(low, F_DUPFD_CLOEXEC, options_.first_descriptor)) < 0 && Pause()) {
    }
    close(low);
    if (connection < 0) return;
  }

  const bool is_unix = address.ss_family == AF_UNIX;
  if (!is_unix) {
    const int on = 1;
    const auto patience = static_cast<unsigned>(absl::ToInt64Milliseconds(options_.patience));
    setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(connection, IPPROTO_TCP, TCP_USER_TIMEOUT, &patience, sizeof patience);
  }
  Naming named{connection, is_unix ? absl::StrCat("unix:", ++accepted_) : FormatTcp(address, size)};
  if (const auto user = options_.asks_for_users ? PeerUser(connection) : std::nullopt) {
    absl::StrAppend(&named.name, "/", *user);
  }
  naming = &named;
  const absl::Status status = sink_.AcceptConnectedFd(connection);
  naming = nullptr;
  if (!status.ok()) LOG_EVERY_N_SEC(WARNING, 10) << "dropped a connection: " << status.message();
  // Otherwise a client could bind an address that names any user.
  CHECK(named.was_asked || !status.ok()) << "gRPC did not ask for the peer's address";
}

bool Listener::Pause() const {
  LOG_EVERY_N_SEC(WARNING, 60) << "new connections must wait, as all descriptors for them are in "
                                  "use: raise the hard limit on open files";
  pollfd request{stop_, POLLIN};
  return poll(&request, 1, kPauseMs) <= 0;
}

}  // namespace ptxd::server
