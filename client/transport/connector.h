// Keeps one live connection to the daemon that the settings name.
#pragma once

#include <atomic>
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
  std::optional<UnixSocket> socket;
  std::unique_ptr<v1::Translator::Stub> stub;
};

// Safe to call from many threads.
class Connector {
 public:
  // `daemon` is the program to start as the private daemon.
  Connector(Settings settings, std::string daemon);

  // Connects if there is no connection. Threads that wait for one attempt share its outcome.
  Result<std::shared_ptr<Connection>> Get();
  // Makes the next Get connect anew, unless another thread has seen to that.
  void Drop(const std::shared_ptr<Connection>& broken);

  // An error that names the address.
  Error Unreachable(const std::string& reason) const;

 private:
  Result<std::shared_ptr<Connection>> Connect() const;

  const Settings settings_;
  const std::string daemon_;
  std::atomic<uint64_t> failures_ = 0;
  std::mutex mutex_;
  std::shared_ptr<Connection> connection_;
  Error last_failure_;
};

}  // namespace ptxd::client
