#include "client/cli/report.h"

#include <iostream>
#include <nlohmann/json.hpp>

namespace ptxd::client {

int Report(const Error& error) {
  std::cerr << "ptxctl: " << error.message << '\n';
  switch (error.kind) {
    case ErrorKind::kInvalidArgument:
      return kWrongUsage;
    case ErrorKind::kUnavailable:
      return kNoDaemon;
    default:
      return kFailed;
  }
}

void PrintJson(const Json& json) {
  std::cout << json.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
}

std::string Count(uint64_t number, std::string_view noun) {
  return std::to_string(number) + " " + std::string(noun) + (number == 1 ? "" : "s");
}

}  // namespace ptxd::client
