// Keeps one live connection to a daemon that the settings name.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "client/common/result.h"
#include "client/common/settings.h"
#include "client/transport/unix_socket.h"
#include "proto/ptxd.grpc.pb.h"

namespace ptxd::client {

struct Connection {
  // Adds what every call carries.
  void Prepare(grpc::ClientContext& context) const;

  std::string address;
  std::string token;
  std::optional<UnixSocket> socket;
  std::shared_ptr<grpc::Channel> channel;
  std::unique_ptr<v1::Translator::Stub> stub;
  v1::Info info;
};

enum class Retries : uint8_t { kNone, kWithBackoff };

// Sleeps for a random time up to twice that, so that clients do not come back in step.
void SleepAtLeast(std::chrono::milliseconds time);
// Sleeps for a random time that doubles with `retry`.
void BackOff(int retry);

// A deadline for gRPC, which a step of the wall clock does not move.
gpr_timespec After(std::chrono::nanoseconds time);

// "cannot reach a daemon at ADDRESS: REASON".
Error Unreachable(const std::string& address, const std::string& reason);
// For a status that the daemon gave.
Error ToError(const std::string& address, const grpc::Status& status);

// Safe to call from many threads.
class Connector {
 public:
  // `daemon` is the program to start as the private daemon.
  Connector(Settings settings, std::string daemon);

  // Connects if there is no connection. Threads that wait for one attempt share its outcome.
  Result<std::shared_ptr<Connection>> Get(Retries retries = Retries::kWithBackoff);
  // Makes the next Get connect anew, starting with the next server, unless another thread has seen
  // to that.
  void Drop(const std::shared_ptr<Connection>& broken);
  // Whether it leads to a private daemon whose folder has been removed, and which keeps nothing.
  bool IsOrphaned(const Connection& connection) const;

  const Settings& settings() const { return settings_; }
  // For a call that compiles nothing.
  std::chrono::seconds answer_limit() const;

 private:
  Result<std::shared_ptr<Connection>> ConnectToPrivate() const;
  Result<std::shared_ptr<Connection>> ConnectToNamed(Retries retries) const;

  const Settings settings_;
  const std::string daemon_;
  std::atomic<uint64_t> failures_ = 0;
  std::mutex mutex_;
  std::shared_ptr<Connection> connection_;
  size_t first_server_ = 0;
  Error last_failure_;
};

}  // namespace ptxd::client
