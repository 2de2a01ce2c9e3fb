#include "client/common/settings.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <climits>
#include <cstdint>
#include <cstdlib>
#include <optional>

#include "client/common/diagnostics.h"
#include "client/common/posix.h"
#include "client/common/text.h"
#include "proto/size.h"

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
  const size_t scheme = address.starts_with(kTlsScheme) ? kTlsScheme.size() : 0;
  if (IsHostAndPort(std::string_view(address).substr(scheme))) return address;
  return Error{ErrorKind::kInvalidArgument,
               "'" + Printable(address) +
                   "' is not a server address: use HOST:PORT or unix:PATH, or tls://HOST:PORT"};
}

Error Malformed(const char* name, const char* advice) {
  return {ErrorKind::kInvalidArgument,
          std::string(name) + " is '" + Printable(Environment(name)) + "'. Use " + advice};
}

std::optional<Error> ReadSeconds(const char* name, uint32_t least, std::chrono::seconds& time) {
  const std::string text(Trim(Environment(name)));
  if (text.empty()) return std::nullopt;
  uint32_t seconds = 0;
  const auto [end, error] = std::from_chars(text.c_str(), text.c_str() + text.size(), seconds);
  if (error != std::errc() || *end != '\0' || seconds < least) {
    return Malformed(name, "a number of seconds, such as 600");
  }
  time = std::chrono::seconds(seconds);
  return std::nullopt;
}

std::optional<Error> ReadTuning(Settings& settings) {
  if (const std::string text = Environment("PTXD_CACHE_SIZE"); !text.empty()) {
    const std::optional<uint64_t> size = ParseSize(text);
    if (!size)
      return Malformed("PTXD_CACHE_SIZE", "a size such as 500MB or 2GiB, or 0 for no cache");
    settings.cache_size = *size;
  }
  if (const std::string text(Trim(Environment("PTXD_FALLBACK"))); !text.empty()) {
    if (text != "on" && text != "off") return Malformed("PTXD_FALLBACK", "on or off");
    settings.fallback = text == "on";
  }
  if (auto error = ReadSeconds("PTXD_CACHE_MAX_AGE", 0, settings.max_age)) return error;
  return ReadSeconds("PTXD_TIMEOUT", 1, settings.timeout);
}

}  // namespace

Credentials CredentialsFromEnvironment() {
  Credentials credentials;
  for (const auto& [name, field] : Credentials::Variables(credentials)) *field = Environment(name);
  return credentials;
}

Result<Settings> ResolveSettings(std::string_view servers, std::string_view cache_dir) {
  Settings settings{.cache_dir = cache_dir.empty() ? DefaultCacheDir() : std::string(cache_dir),
                    .credentials = CredentialsFromEnvironment(),
                    .record = Environment("PTXD_RECORD")};
  // Most often a script's variable that was never set.
  for (const auto& [name, field] : Credentials::Variables(settings.credentials)) {
    if (field->empty() && secure_getenv(name) != nullptr) {
      return Error{ErrorKind::kInvalidArgument,
                   std::string(name) + " is set but empty. Give it a value, or unset it"};
    }
  }
  const std::string list = servers.empty() ? Environment("PTXD_SERVER") : std::string(servers);
  for (const std::string_view piece : Split(list, ',')) {
    const Result<std::string> address = ResolveServer(std::string(Trim(piece)));
    if (!address.ok()) return address.error();
    settings.servers.push_back(*address);
  }
  if (!list.empty() && settings.servers.empty()) return ResolveServer(list).error();

  const std::string bundles = Environment("PTXD_BUNDLE");
  for (const std::string_view path : Split(bundles, ':')) settings.bundles.emplace_back(path);
  std::vector<std::string*> paths = {&settings.cache_dir,
                                     &settings.record,
                                     &settings.credentials.token_file,
                                     &settings.credentials.ca_file,
                                     &settings.credentials.cert_file,
                                     &settings.credentials.key_file};
  for (std::string& path : settings.bundles) paths.push_back(&path);
  for (std::string* path : paths) {
    if (path->empty()) continue;
    const Result<std::string> absolute = Absolute(*path);
    if (!absolute.ok()) return absolute.error();
    *path = *absolute;
  }
  if (std::optional<Error> error = ReadTuning(settings)) return *error;
  return settings;
}

}  // namespace ptxd::client
