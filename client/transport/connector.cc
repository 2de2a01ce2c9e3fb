#include "client/transport/connector.h"

#include <grpcpp/grpcpp.h>

#include <chrono>
#include <system_error>
#include <thread>
#include <utility>

#include "client/common/diagnostics.h"
#include "client/transport/private_daemon.h"

namespace ptxd::client {
namespace {

constexpr std::chrono::seconds kAnswerLimit(5);
// The private daemon may be fresh from its start, on a machine that its clients keep busy.
constexpr std::chrono::seconds kPrivateAnswerLimit(20);
constexpr std::chrono::milliseconds kRetryInterval(20);

grpc::ChannelArguments Arguments() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  // Else a new channel inherits the back-off of the one that it replaces.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // gRPC would send even loopback connections to $http_proxy.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  // Its retries would keep a copy of every upload.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A gRPC server hangs up on pings that come less than five minutes apart. The timeout also bounds
  // the wait for TCP to acknowledge a request, so a host that has vanished is noticed soon.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 330'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 10'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  return arguments;
}

}  // namespace

Connector::Connector(Settings settings, std::string daemon)
    : settings_(std::move(settings)), daemon_(std::move(daemon)) {}

Result<std::shared_ptr<Connection>> Connector::Get() {
  const uint64_t failures_before = failures_;
  const std::lock_guard lock(mutex_);
  if (connection_ != nullptr) return connection_;
  if (failures_ != failures_before) return last_failure_;
  auto attempt = Connect();
  if (attempt.ok()) {
    connection_ = *attempt;
  } else {
    last_failure_ = attempt.error();
    ++failures_;
  }
  return attempt;
}

void Connector::Drop(const std::shared_ptr<Connection>& broken) {
  const std::lock_guard lock(mutex_);
  if (connection_ == broken) connection_ = nullptr;
}

Error Connector::Unreachable(const std::string& reason) const {
  const std::string address =
      settings_.server.empty() ? std::string(kUnixScheme) + PrivateSocketPath(settings_.cache_dir)
                               : settings_.server;
  return {ErrorKind::kUnavailable,
          Printable("cannot reach a daemon at " + address + ": " + reason)};
}

Result<std::shared_ptr<Connection>> Connector::Connect() const {
  const bool is_private = settings_.server.empty();
  const std::chrono::seconds limit = is_private ? kPrivateAnswerLimit : kAnswerLimit;
  const auto give_up = std::chrono::steady_clock::now() + limit;
  for (;; std::this_thread::sleep_for(kRetryInterval)) {
    auto connection = std::make_shared<Connection>();
    if (is_private) {
      Result<UnixSocket> socket = ReachPrivateDaemon(daemon_, settings_.cache_dir);
      if (!socket.ok()) return socket.error();
      connection->socket = std::move(*socket);
    } else if (settings_.server.starts_with(kUnixScheme)) {
      const int error =
          connection->socket.emplace(settings_.server.substr(kUnixScheme.size())).error();
      if (error != 0) return Unreachable(std::system_category().message(error));
    }
    const std::string target =
        connection->socket ? "unix:" + connection->socket->alias() : "dns:///" + settings_.server;
    connection->stub = v1::Translator::NewStub(
        grpc::CreateCustomChannel(target, grpc::InsecureChannelCredentials(), Arguments()));

    // A compile has no deadline, so learn first that a daemon is there.
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + limit);
    v1::Info info;
    const grpc::Status status = connection->stub->GetInfo(&context, {}, &info);
    if (status.ok()) return connection;
    if (status.error_code() == grpc::DEADLINE_EXCEEDED) {
      return Unreachable("no answer within " + std::to_string(limit.count()) + " s");
    }
    if (status.error_code() == grpc::UNIMPLEMENTED) return Unreachable("that server is not ptxd");
    // A private daemon that is on its way out makes room for the next.
    if (!is_private || std::chrono::steady_clock::now() > give_up) {
      return Unreachable(status.error_message());
    }
  }
}

}  // namespace ptxd::client
