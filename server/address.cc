#include "server/address.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace ptxd::server {
namespace {

// Each probe gives the cause, or nothing if the address is free.

std::string ProbeUnix(const std::string& path) {
  struct stat info = {};
  if (stat(path.c_str(), &info) != 0) {
    const size_t slash = path.rfind('/');
    const std::string folder = slash == std::string::npos ? "." : path.substr(0, slash + 1);
    return access(folder.c_str(), W_OK | X_OK) == 0 ? "" : std::strerror(errno);
  }
  if (!S_ISSOCK(info.st_mode)) return "a file that is not a socket has that name";
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  const absl::Cleanup closer = [probe] { close(probe); };
  if (connect(probe, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 ||
      errno == EAGAIN) {
    return std::strerror(EADDRINUSE);
  }
  // gRPC replaces a socket file that nothing listens on.
  return errno == ECONNREFUSED || errno == ENOENT ? "" : std::strerror(errno);
}

std::string ProbeTcp(const std::string& host, int port) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &list)) {
    return gai_strerror(error);
  }
  const absl::Cleanup freer = [list] { freeaddrinfo(list); };
  int last_error = 0;
  bool any_free = false;
  for (const addrinfo* it = list; it != nullptr; it = it->ai_next) {
    const int probe = socket(it->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const absl::Cleanup closer = [probe] { close(probe); };
    const int on = 1;
    setsockopt(probe, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    last_error = bind(probe, it->ai_addr, it->ai_addrlen) == 0 ? 0 : errno;
    // gRPC would settle for the name's other addresses, and clients would reach either server.
    if (last_error == EADDRINUSE) return std::strerror(last_error);
    any_free |= last_error == 0;
  }
  return any_free ? "" : std::strerror(last_error);
}

}  // namespace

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
  const std::string bare_host(absl::StripSuffix(absl::StripPrefix(host_, "["), "]"));
  const std::string cause = path_.empty() ? ProbeTcp(bare_host, port_) : ProbeUnix(path_);
  if (cause.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("cannot listen on ", ToString(port_), ": ", cause));
}

// gRPC reads the address as a URI.
std::string Address::ForGrpc() const {
  return absl::StrReplaceAll(ToString(port_), {{"%", "%25"}, {"?", "%3F"}, {"#", "%23"}});
}

std::string Address::ToString(int bound_port) const {
  return path_.empty() ? absl::StrCat(host_, ":", bound_port) : "unix:" + path_;
}

}  // namespace ptxd::server
