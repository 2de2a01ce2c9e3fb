// Settings from a file and from the environment, as the flags that they stand for.
#pragma once

#include <absl/status/statusor.h>

#include <span>
#include <string>
#include <vector>

namespace ptxd::server {

struct Setting {
  // Where it was made, for a message.
  std::string origin;
  // --NAME=VALUE
  std::string flag;
};

// `names` are those of the flags, without dashes. The file is flat TOML, and any other key in it is
// an error.
absl::StatusOr<std::vector<Setting>> ReadConfigFile(const std::string& path,
                                                    std::span<const std::string> names);

// PTXD_DATA_DIR sets data-dir. An empty variable sets nothing.
std::vector<Setting> ReadEnvironment(std::span<const std::string> names);

}  // namespace ptxd::server
