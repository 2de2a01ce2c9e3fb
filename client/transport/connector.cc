#include "client/transport/connector.h"

#include <absl/strings/match.h>
#include <absl/strings/strip.h>
#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <random>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "client/common/diagnostics.h"
#include "client/transport/credentials.h"
#include "client/transport/private_daemon.h"

namespace ptxd::client {
namespace {

constexpr std::chrono::seconds kAnswerLimit(5);
// The private daemon may be fresh from its start, on a machine that its clients keep busy.
constexpr std::chrono::seconds kPrivateAnswerLimit(20);
constexpr std::chrono::milliseconds kRetryInterval(20);
constexpr std::chrono::milliseconds kFirstBackOff(50);
// Their back-offs add up to between 0.75 and 1.5 s.
constexpr int kConnectRetries = 4;
// How long a server has the race to itself.
constexpr std::chrono::milliseconds kHeadStart(500);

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
  // Pings during a call tell a long compile from a daemon that hangs or a host that has vanished.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 3'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 7'000);
  arguments.SetInt("grpc.http2.ping_timeout_ms", 7'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  return arguments;
}

struct Identity {
  std::string token;
  // Null if no server takes TLS.
  std::shared_ptr<grpc::ChannelCredentials> tls;
};

Result<Identity> ReadIdentity(const Settings& settings) {
  const Result<std::string> token = ReadToken(settings.credentials, settings.servers);
  if (!token.ok()) return token.error();
  const auto takes_tls = [](const std::string& server) { return server.starts_with(kTlsScheme); };
  if (std::ranges::none_of(settings.servers, takes_tls)) return Identity{*token};
  const auto tls = ReadTls(settings.credentials);
  if (!tls.ok()) return tls.error();
  return Identity{*token, *tls};
}

// Asks one address whether a daemon is there.
class Probe {
 public:
  explicit Probe(const std::string& address) { connection_->address = address; }

  // False if it has failed already. Else the queue gives this object when it ends.
  bool Start(grpc::CompletionQueue& queue, const Identity& identity, std::chrono::seconds limit) {
    limit_ = limit;
    std::string_view host = connection_->address;
    const bool tls = absl::ConsumePrefix(&host, kTlsScheme);
    std::string target = "dns:///" + std::string(host);
    if (connection_->address.starts_with(kUnixScheme)) {
      const UnixSocket& socket =
          connection_->socket.emplace(connection_->address.substr(kUnixScheme.size()));
      if (socket.error() != 0) {
        status_ = {grpc::UNAVAILABLE, std::system_category().message(socket.error())};
        return false;
      }
      target = "unix:" + socket.alias();
    }
    connection_->token = identity.token;
    connection_->channel = grpc::CreateCustomChannel(
        target, tls ? identity.tls : grpc::InsecureChannelCredentials(), Arguments());
    connection_->stub = v1::Translator::NewStub(connection_->channel);
    connection_->Prepare(context_);
    context_.set_deadline(After(limit));
    connection_->stub->AsyncGetInfo(&context_, {}, &queue)
        ->Finish(&connection_->info, &status_, this);
    return true;
  }

  void Cancel() { context_.TryCancel(); }
  const std::shared_ptr<Connection>& connection() const { return connection_; }
  const grpc::Status& status() const { return status_; }

  Error Failure() const {
    Error error = ToError(connection_->address, status_);
    if (error.kind == ErrorKind::kDenied) return error;
    std::string reason = status_.error_message();
    if (!connection_->socket && (absl::StrContains(reason, "Socket closed") ||
                                 absl::StrContains(reason, "reset by peer"))) {
      reason += connection_->address.starts_with(kTlsScheme)
                    ? ". It may not take TLS, or may want another PTXD_CERT_FILE"
                    : ". If it takes TLS, write tls:// before its address";
    }
    if (status_.error_code() == grpc::UNIMPLEMENTED) reason = "that server is not ptxd";
    if (status_.error_code() == grpc::DEADLINE_EXCEEDED) {
      reason = "no answer within " + std::to_string(limit_.count()) + " s";
    }
    return Unreachable(connection_->address, reason);
  }

 private:
  const std::shared_ptr<Connection> connection_ = std::make_shared<Connection>();
  std::chrono::seconds limit_{};
  grpc::ClientContext context_;
  grpc::Status status_;
};

struct Race {
  Result<std::shared_ptr<Connection>> winner;
  // Whether a server was absent, as one that restarts is, and not silent or wrong.
  bool worth_repeating = false;
};

// Gives the first to answer. Each starts when one before it has failed or had its head start.
Race RaceServers(const std::vector<std::string>& addresses, const Identity& identity,
                 std::chrono::seconds limit) {
  grpc::CompletionQueue queue;
  std::deque<Probe> probes;
  const Probe* winner = nullptr;
  const auto has_next = [&] { return winner == nullptr && probes.size() < addresses.size(); };
  for (size_t running = 0; running > 0 || has_next();) {
    if (has_next()) {
      if (!probes.emplace_back(addresses[probes.size()]).Start(queue, identity, limit)) continue;
      ++running;
    }
    void* ended = nullptr;
    bool ok = false;
    const gpr_timespec next_start = After(kHeadStart);
    if (queue.AsyncNext(&ended, &ok, next_start) != grpc::CompletionQueue::GOT_EVENT) continue;
    --running;
    if (winner != nullptr || !static_cast<Probe*>(ended)->status().ok()) continue;
    winner = static_cast<Probe*>(ended);
    for (Probe& probe : probes) probe.Cancel();
  }
  if (winner != nullptr) return {winner->connection()};
  Error error{ErrorKind::kUnavailable};
  bool absent = false;
  for (const Probe& probe : probes) {
    const Error failure = probe.Failure();
    error.message += (error.message.empty() ? "" : "; ") + failure.message;
    if (failure.kind == ErrorKind::kDenied) error.kind = failure.kind;
    // A server that shuts down cancels the calls that it has not yet taken.
    const grpc::StatusCode code = probe.status().error_code();
    absent |= code == grpc::UNAVAILABLE || code == grpc::CANCELLED;
  }
  return {error, absent};
}

}  // namespace

void Connection::Prepare(grpc::ClientContext& context) const {
  if (!token.empty()) context.AddMetadata("authorization", "Bearer " + token);
}

void SleepAtLeast(std::chrono::milliseconds time) {
  std::random_device random;
  std::this_thread::sleep_for(time * std::uniform_real_distribution(1.0, 2.0)(random));
}

void BackOff(int retry) { SleepAtLeast(kFirstBackOff * (1 << retry)); }

gpr_timespec After(std::chrono::nanoseconds time) {
  return gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                      gpr_time_from_nanos(time.count(), GPR_TIMESPAN));
}

Error Unreachable(const std::string& address, const std::string& reason) {
  return {ErrorKind::kUnavailable,
          Printable("cannot reach a daemon at " + address + ": " + reason)};
}

Error ToError(const std::string& address, const grpc::Status& status) {
  const std::string message = Printable(status.error_message());
  switch (status.error_code()) {
    case grpc::INVALID_ARGUMENT:
      return {ErrorKind::kInvalidArgument, message};
    case grpc::OUT_OF_RANGE:
      return {ErrorKind::kRefused, message};
    case grpc::UNAUTHENTICATED:
    case grpc::PERMISSION_DENIED:
      return {ErrorKind::kDenied, "denied by " + Printable(address) + ": " + message};
    default:
      return {ErrorKind::kInternal, message};
  }
}

Connector::Connector(Settings settings, std::string daemon)
    : settings_(std::move(settings)), daemon_(std::move(daemon)) {}

Result<std::shared_ptr<Connection>> Connector::Get(Retries retries) {
  const uint64_t failures_before = failures_;
  const std::lock_guard lock(mutex_);
  if (connection_ != nullptr && !IsOrphaned(*connection_)) return connection_;
  connection_ = nullptr;
  if (failures_ != failures_before) return last_failure_;
  auto attempt = settings_.servers.empty() ? ConnectToPrivate() : ConnectToNamed(retries);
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
  if (connection_ != broken) return;
  connection_ = nullptr;
  first_server_ =
      std::ranges::find(settings_.servers, broken->address) - settings_.servers.begin() + 1;
}

bool Connector::IsOrphaned(const Connection& connection) const {
  return settings_.servers.empty() && !connection.socket->IsInPlace();
}

std::chrono::seconds Connector::answer_limit() const {
  return settings_.servers.empty() ? kPrivateAnswerLimit : kAnswerLimit;
}

Result<std::shared_ptr<Connection>> Connector::ConnectToPrivate() const {
  const auto give_up = std::chrono::steady_clock::now() + answer_limit();
  for (;; std::this_thread::sleep_for(kRetryInterval)) {
    const Result<std::string> socket = ReachPrivateDaemon(daemon_, settings_.cache_dir);
    if (!socket.ok()) return socket.error();
    const Race race = RaceServers({std::string(kUnixScheme) + *socket}, {}, answer_limit());
    // A daemon that is on its way out makes room for the next.
    if (!race.worth_repeating || std::chrono::steady_clock::now() > give_up) return race.winner;
  }
}

Result<std::shared_ptr<Connection>> Connector::ConnectToNamed(Retries retries) const {
  const Result<Identity> identity = ReadIdentity(settings_);
  if (!identity.ok()) return identity.error();
  std::vector<std::string> addresses = settings_.servers;
  std::ranges::rotate(addresses, addresses.begin() + first_server_ % addresses.size());
  const auto give_up = std::chrono::steady_clock::now() + answer_limit();
  for (int retry = 0;; BackOff(retry++)) {
    const Race race = RaceServers(addresses, *identity, answer_limit());
    if (!race.worth_repeating || retries == Retries::kNone || retry == kConnectRetries ||
        std::chrono::steady_clock::now() > give_up) {
      return race.winner;
    }
  }
}

}  // namespace ptxd::client
