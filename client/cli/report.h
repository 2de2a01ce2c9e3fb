// Exit statuses, and the wording that the commands share.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "client/common/result.h"

namespace ptxd::client {

enum ExitStatus : int { kDone = 0, kFailed = 1, kWrongUsage = 2, kNoDaemon = 3 };

using Json = nlohmann::ordered_json;

// Prints the error, and returns the exit status for it.
int Report(const Error& error);

// Bytes that are not UTF-8, as in some file names, become U+FFFD.
void PrintJson(const Json& json);

// "1 kernel", "2 kernels".
std::string Count(uint64_t number, std::string_view noun);

}  // namespace ptxd::client
