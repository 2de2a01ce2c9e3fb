#include <format>
#include <iostream>
#include <nlohmann/json.hpp>

#include "client/cli/commands.h"
#include "client/cli/report.h"
#include "client/transport/grpc_transport.h"

namespace ptxd::client {

int RunStats(GrpcTransport& transport, bool json) {
  const Result<Stats> stats = transport.GetStats();
  if (!stats.ok()) return Report(stats.error());
  if (json) {
    PrintJson(Json::object_t(stats->begin(), stats->end()));
  } else {
    for (const auto& [name, value] : *stats) std::cout << std::format("{:<15} {}\n", name, value);
  }
  return kDone;
}

}  // namespace ptxd::client
