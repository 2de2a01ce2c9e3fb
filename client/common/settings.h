// Which daemon a client uses, and where it keeps its files.
#pragma once

#include <string>
#include <string_view>

#include "client/common/result.h"

namespace ptxd::client {

inline constexpr std::string_view kUnixScheme = "unix:";

// Paths are absolute, so they keep their meaning when the working directory changes.
struct Settings {
  // "HOST:PORT" or "unix:PATH". Empty for the user's private daemon.
  std::string server;
  // Empty only if a server is named and the user has no home.
  std::string cache_dir;
};

// An empty argument takes its value from the environment.
Result<Settings> ResolveSettings(std::string_view server, std::string_view cache_dir);

}  // namespace ptxd::client
