// One call to a daemon, with the uploads, waits and new connections that it takes.
#pragma once

#include <grpcpp/client_context.h>

#include <cstdint>
#include <functional>
#include <optional>

#include "client/common/transport.h"
#include "client/transport/connector.h"

namespace ptxd::client {

// How long a call may take.
enum class Length : uint8_t {
  // One try, with no more time than a first answer has.
  kBrief,
  // Up to the timeout of the settings.
  kCompile,
  kUnlimited,
};

using Attempt = std::function<grpc::Status(v1::Translator::Stub&, grpc::ClientContext&)>;

// Runs `attempt` until it succeeds, or fails for a reason that trying again cannot mend. `source`
// may be null.
std::optional<Error> Persist(Connector& connector, const Source* source, Length length,
                             const Attempt& attempt);

}  // namespace ptxd::client
