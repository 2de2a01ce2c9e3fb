// Settings from a file and from the environment, as the flags that they stand for.
#pragma once

#include <absl/status/statusor.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ptxd::server {

struct Setting {
  // Where it was made, for a message.
  std::string origin;
  // --NAME=VALUE
  std::string flag;
};

// An empty value sets nothing, but for a security setting it is this error: most often it comes of
// a script's variable that was never set.
absl::Status GivenButEmpty(std::string_view setting);

// Finds such settings on the command line.
absl::Status CheckArguments(const std::vector<std::string_view>& arguments);

// `names` are those of the flags, without dashes. The file is flat TOML, and any other key in it is
// an error.
absl::StatusOr<std::vector<Setting>> ReadConfigFile(const std::string& path,
                                                    std::span<const std::string> names);

// PTXD_DATA_DIR sets data-dir.
absl::StatusOr<std::vector<Setting>> ReadEnvironment(std::span<const std::string> names);

}  // namespace ptxd::server
