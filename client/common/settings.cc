#include "client/common/settings.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <climits>
#include <cstdint>
#include <cstdlib>

#include "client/common/diagnostics.h"
#include "client/common/posix.h"

namespace ptxd::client {
namespace {

std::string Environment(const char* name) {
  const char* value = secure_getenv(name);
  return value == nullptr ? "" : value;
}

Result<std::string> Absolute(std::string_view path) {
  if (path.starts_with('/')) return std::string(path);
  char here[PATH_MAX];
  if (getcwd(here, sizeof here) == nullptr) {
    return SystemError(ErrorKind::kInvalidArgument, "cannot resolve", path, errno);
  }
  return std::string(here).append("/").append(path);
}

std::string DefaultCacheDir() {
  if (std::string named = Environment("PTXD_CACHE_DIR"); !named.empty()) return named;
  // The XDG specification says to ignore a relative path.
  if (const std::string xdg = Environment("XDG_CACHE_HOME"); xdg.starts_with('/')) {
    return xdg + "/ptxd";
  }
  const std::string home = Environment("HOME");
  return home.empty() ? "" : home + "/.cache/ptxd";
}

bool IsHostAndPort(std::string_view address) {
  const size_t colon = address.rfind(':');
  if (colon == std::string_view::npos) return false;
  uint16_t port = 0;
  if (std::from_chars(address.begin() + colon + 1, address.end(), port).ptr != address.end() ||
      port == 0) {
    return false;
  }
  std::string_view host = address.substr(0, colon);
  const bool ipv6 = host.starts_with('[') && host.ends_with(']');
  if (ipv6) host = host.substr(1, host.size() - 2);
  return !host.empty() && std::ranges::all_of(host, [&](char c) {
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '.' ||
           c == '-' || c == '_' || (ipv6 && c == ':');
  });
}

Result<std::string> ResolveServer(const std::string& address) {
  if (address.starts_with(kUnixScheme) && address != kUnixScheme) {
    std::string_view path = std::string_view(address).substr(kUnixScheme.size());
    // gRPC's tools spell an absolute path "unix:///PATH".
    if (path.starts_with("///")) path.remove_prefix(2);
    const Result<std::string> absolute = Absolute(path);
    if (!absolute.ok()) return absolute.error();
    return std::string(kUnixScheme) + *absolute;
  }
  if (address.empty() || IsHostAndPort(address)) return address;
  return Error{ErrorKind::kInvalidArgument,
               "'" + Printable(address) + "' is not a server address: use HOST:PORT or unix:PATH"};
}

}  // namespace

Result<Settings> ResolveSettings(std::string_view server, std::string_view cache_dir) {
  const Result<std::string> address =
      ResolveServer(server.empty() ? Environment("PTXD_SERVER") : std::string(server));
  if (!address.ok()) return address.error();

  const std::string folder = cache_dir.empty() ? DefaultCacheDir() : std::string(cache_dir);
  if (folder.empty()) {
    if (!address->empty()) return Settings{.server = *address};
    return Error{ErrorKind::kInvalidArgument,
                 "no folder for the private daemon: set PTXD_CACHE_DIR or HOME, or name a server"};
  }
  const Result<std::string> absolute = Absolute(folder);
  if (!absolute.ok()) return absolute.error();
  return Settings{.server = *address, .cache_dir = *absolute};
}

}  // namespace ptxd::client
