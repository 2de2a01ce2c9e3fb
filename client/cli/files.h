// The user's input and output files.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "client/common/result.h"

namespace ptxd::client {

// Up to kMaxSourceBytes. "-" is standard input. The error's message leaves the path out.
Result<std::string> ReadText(const std::string& path);

// A regular file appears whole or not at all. A device, a pipe or a link is written through, and
// "-" is standard output.
std::optional<Error> WriteOutput(const std::string& path, std::string_view bytes);

}  // namespace ptxd::client
