// Reads the files by which a client and a daemon know each other.
#pragma once

#include <grpcpp/security/credentials.h>

#include <memory>
#include <span>
#include <string>

#include "client/common/result.h"
#include "client/common/settings.h"

namespace ptxd::client {

// Empty if there is none. Fails if it would reach one of `servers` over the network in the clear,
// unless the credentials allow that. No error holds any of the token.
Result<std::string> ReadToken(const Credentials& credentials, std::span<const std::string> servers);

Result<std::shared_ptr<grpc::ChannelCredentials>> ReadTls(const Credentials& credentials);

}  // namespace ptxd::client
