#include "server/layers.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <cstdlib>
#include <sstream>

#include "server/base/text_files.h"

namespace ptxd::server {
namespace {

bool IsSecuritySetting(std::string_view name) {
  // Without its endpoint, a bucket's sources would go to AWS.
  constexpr auto kNames = std::to_array<std::string_view>(
      {"allow-restore", "certificate-roles", "config", "insecure", "s3-ca", "s3-endpoint",
       "tls-cert", "tls-client-ca", "tls-key", "tokens", "worker-sandbox"});
  return std::ranges::count(kNames, name) > 0;
}

}  // namespace

absl::Status GivenButEmpty(std::string_view setting) {
  return absl::InvalidArgumentError(
      absl::StrCat(setting, " is given but empty. Give it a value, or leave it out"));
}

absl::Status CheckArguments(const std::vector<std::string_view>& arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    std::string_view name = arguments[i];
    const bool is_empty =
        absl::ConsumeSuffix(&name, "=") || (i + 1 < arguments.size() && arguments[i + 1].empty());
    if (is_empty && name.starts_with("--") && IsSecuritySetting(name.substr(2))) {
      return GivenButEmpty(name);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Setting>> ReadConfigFile(const std::string& path,
                                                    std::span<const std::string> names) try {
  const absl::StatusOr<std::string> text = ReadTextFile(path);
  if (!text.ok()) return text.status();
  std::istringstream stream(*text);
  std::vector<Setting> settings;
  for (const CLI::ConfigItem& item : CLI::ConfigTOML().from_config(stream)) {
    // These two stand for the start and the end of a table.
    if (item.name == "++" || item.name == "--") continue;
    const std::string name = absl::StrReplaceAll(item.fullname(), {{"_", "-"}});
    if (std::ranges::count(names, name) == 0) {
      // A file of tokens, given by mistake, must not be quoted.
      const bool is_word = name.size() < 32 && name.find_first_of(" \t:") == std::string::npos;
      return absl::InvalidArgumentError(absl::StrCat(
          path, ": ",
          is_word ? "'" + name + "' is not a setting" : "expected lines of NAME = VALUE"));
    }
    if (item.inputs.size() > 1) {
      return absl::InvalidArgumentError(absl::StrCat(path, ": ", name, " takes one value"));
    }
    const std::string value = absl::StrJoin(item.inputs, "");
    if (value.empty() && IsSecuritySetting(name))
      return GivenButEmpty(absl::StrCat(path, ": ", name));
    if (!value.empty()) settings.push_back({path, absl::StrCat("--", name, "=", value)});
  }
  return settings;
} catch (const std::exception& error) {
  return absl::InvalidArgumentError(absl::StrCat(path, ": ", error.what()));
}

absl::StatusOr<std::vector<Setting>> ReadEnvironment(std::span<const std::string> names) {
  std::vector<Setting> settings;
  for (const std::string& name : names) {
    const std::string variable =
        "PTXD_" + absl::AsciiStrToUpper(absl::StrReplaceAll(name, {{"-", "_"}}));
    const char* value = std::getenv(variable.c_str());
    if (value == nullptr) continue;
    if (*value == '\0' && IsSecuritySetting(name)) return GivenButEmpty(variable);
    if (*value != '\0') settings.push_back({variable, absl::StrCat("--", name, "=", value)});
  }
  return settings;
}

}  // namespace ptxd::server
