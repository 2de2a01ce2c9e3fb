#include "client/transport/connector.h"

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
#include "client/transport/private_daemon.h"

namespace ptxd::client {
namespace {

constexpr std::chrono::seconds kAnswerLimit(5);
// The private daemon may be fresh from its start, on a machine that its clients keep busy.
constexpr std::chrono::seconds kPrivateAnswerLimit(20);
constexpr std::chrono::milliseconds kRetryInterval(20);
constexpr std::chrono::milliseconds kFirstBackOff(100);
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

// Asks one address whether a daemon is there.
class Probe {
 public:
  explicit Probe(const std::string& address) { connection_->address = address; }

  // False if it has failed already. Else the queue gives this object when it ends.
  bool Start(grpc::CompletionQueue& queue, std::chrono::seconds limit) {
    limit_ = limit;
    std::string target = "dns:///" + connection_->address;
    if (connection_->address.starts_with(kUnixScheme)) {
      const UnixSocket& socket =
          connection_->socket.emplace(connection_->address.substr(kUnixScheme.size()));
      if (socket.error() != 0) {
        status_ = {grpc::UNAVAILABLE, std::system_category().message(socket.error())};
        return false;
      }
      target = "unix:" + socket.alias();
    }
    connection_->stub = v1::Translator::NewStub(
        grpc::CreateCustomChannel(target, grpc::InsecureChannelCredentials(), Arguments()));
    context_.set_deadline(std::chrono::system_clock::now() + limit);
    connection_->stub->AsyncGetInfo(&context_, {}, &queue)
        ->Finish(&connection_->info, &status_, this);
    return true;
  }

  void Cancel() { context_.TryCancel(); }
  const std::shared_ptr<Connection>& connection() const { return connection_; }
  const grpc::Status& status() const { return status_; }

  Error Failure() const {
    std::string reason = status_.error_message();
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
Race RaceServers(const std::vector<std::string>& addresses, std::chrono::seconds limit) {
  grpc::CompletionQueue queue;
  std::deque<Probe> probes;
  const Probe* winner = nullptr;
  const auto has_next = [&] { return winner == nullptr && probes.size() < addresses.size(); };
  for (size_t running = 0; running > 0 || has_next();) {
    if (has_next()) {
      if (!probes.emplace_back(addresses[probes.size()]).Start(queue, limit)) continue;
      ++running;
    }
    void* ended = nullptr;
    bool ok = false;
    const auto next_start = std::chrono::system_clock::now() + kHeadStart;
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
    error.message += (error.message.empty() ? "" : "; ") + probe.Failure().message;
    absent |= probe.status().error_code() == grpc::UNAVAILABLE;
  }
  return {error, absent};
}

}  // namespace

void BackOff(int retry) {
  std::random_device random;
  std::this_thread::sleep_for(kFirstBackOff * (1 << retry) *
                              std::uniform_real_distribution(0.5, 1.0)(random));
}

Error Unreachable(const std::string& address, const std::string& reason) {
  return {ErrorKind::kUnavailable,
          Printable("cannot reach a daemon at " + address + ": " + reason)};
}

Connector::Connector(Settings settings, std::string daemon)
    : settings_(std::move(settings)), daemon_(std::move(daemon)) {}

Result<std::shared_ptr<Connection>> Connector::Get(Retries retries) {
  const uint64_t failures_before = failures_;
  const std::lock_guard lock(mutex_);
  if (connection_ != nullptr) return connection_;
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

std::chrono::seconds Connector::answer_limit() const {
  return settings_.servers.empty() ? kPrivateAnswerLimit : kAnswerLimit;
}

Result<std::shared_ptr<Connection>> Connector::ConnectToPrivate() const {
  const auto give_up = std::chrono::steady_clock::now() + answer_limit();
  for (;; std::this_thread::sleep_for(kRetryInterval)) {
    const Result<std::string> socket = ReachPrivateDaemon(daemon_, settings_.cache_dir);
    if (!socket.ok()) return socket.error();
    const Race race = RaceServers({std::string(kUnixScheme) + *socket}, answer_limit());
    // A daemon that is on its way out makes room for the next.
    if (!race.worth_repeating || std::chrono::steady_clock::now() > give_up) return race.winner;
  }
}

Result<std::shared_ptr<Connection>> Connector::ConnectToNamed(Retries retries) const {
  std::vector<std::string> addresses = settings_.servers;
  std::ranges::rotate(addresses, addresses.begin() + first_server_ % addresses.size());
  const auto give_up = std::chrono::steady_clock::now() + answer_limit();
  for (int retry = 0;; BackOff(retry++)) {
    const Race race = RaceServers(addresses, answer_limit());
    if (!race.worth_repeating || retries == Retries::kNone || retry == kConnectRetries ||
        std::chrono::steady_clock::now() > give_up) {
      return race.winner;
    }
  }
}

}  // namespace ptxd::client
