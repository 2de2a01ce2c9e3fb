// Reads the files by which a client and a daemon know each other.
#pragma once

#include <grpcpp/security/credentials.h>

#include <memory>
#include <string>

#include "client/common/result.h"
#include "client/common/settings.h"

namespace ptxd::client {

// Empty if there is none. No error holds any of it.
Result<std::string> ReadToken(const Credentials& credentials);

Result<std::shared_ptr<grpc::ChannelCredentials>> ReadTls(const Credentials& credentials);

}  // namespace ptxd::client
