// Which daemons a client uses, and where it keeps its files.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/common/result.h"

namespace ptxd::client {

inline constexpr std::string_view kUnixScheme = "unix:";
inline constexpr std::string_view kTlsScheme = "tls://";

// For the named servers. Any may be empty.
struct Credentials {
  // Each field with the variable that sets it.
  static auto Variables(auto& c) {
    return std::array{
        std::pair("PTXD_TOKEN", &c.token),       std::pair("PTXD_TOKEN_FILE", &c.token_file),
        std::pair("PTXD_CA_FILE", &c.ca_file),   std::pair("PTXD_CERT_FILE", &c.cert_file),
        std::pair("PTXD_KEY_FILE", &c.key_file), std::pair("PTXD_INSECURE", &c.insecure)};
  }

  std::string token;
  std::string token_file;
  std::string ca_file;
  std::string cert_file;
  std::string key_file;
  // As it was written. If true, the token may leave this machine without TLS.
  std::string insecure;
};

Credentials CredentialsFromEnvironment();

// Paths are absolute, so they keep their meaning when the working directory changes.
struct Settings {
  // Each is "HOST:PORT", "tls://HOST:PORT" or "unix:PATH". Empty for the user's private daemon.
  std::vector<std::string> servers;
  // Empty if the user has no home.
  std::string cache_dir;
  // For a call that may compile.
  std::chrono::seconds timeout = std::chrono::hours(1);
  Credentials credentials;

  // The rest is for the SDK.
  // Of the local cache. Zero turns it off.
  uint64_t cache_size = uint64_t{2} << 30;
  // How long a local entry is used without asking a daemon.
  std::chrono::seconds max_age = std::chrono::hours(1);
  // Whether the private daemon stands in for servers that do not answer.
  bool fallback = true;
  std::vector<std::string> bundles;
  // Empty if nothing is to be recorded.
  std::string record;
};

// `servers` is a list with commas. An empty argument takes its value from the environment.
Result<Settings> ResolveSettings(std::string_view servers, std::string_view cache_dir);

}  // namespace ptxd::client
