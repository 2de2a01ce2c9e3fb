// What `warm` and `export` share.
#pragma once

#include <functional>
#include <optional>

#include "client/cli/commands.h"
#include "client/common/result.h"
#include "client/common/transport.h"
#include "client/transport/grpc_transport.h"

namespace ptxd::client {

struct WarmHooks {
  // Whether a module fails if the cache does not hold it in the end.
  bool must_be_kept = false;
  // Follows each module and target, on any thread. An error fails that module.
  std::function<std::optional<Error>(const Source&, const WarmRequest&)> warmed;
  // Follows them all, before the report. An error fails the command.
  std::function<std::optional<Error>()> finished;
};

// Warms, prints the report and returns the exit status.
int WarmAndReport(GrpcTransport& transport, const BatchOptions& options, const WarmHooks& hooks);

}  // namespace ptxd::client
