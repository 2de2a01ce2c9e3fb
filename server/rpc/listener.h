// Accepts connections for gRPC, whose own listener tells nothing of a peer's user and would take
// every descriptor.
#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>
#include <grpcpp/passive_listener.h>
#include <grpcpp/server_context.h>
#include <sys/stat.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "server/base/address.h"

namespace ptxd::server {

struct Peer {
  // HOST:PORT, or unix:N for the Nth connection to a Unix socket.
  std::string address;
  // Set if the listener asked for it, and the peer is on this machine.
  std::optional<uid_t> user;
};

Peer PeerOf(const grpc::ServerContextBase& context);

class Listener {
 public:
  struct Options {
    // A connection waits until a descriptor with this number or a higher one is free.
    int first_descriptor = 0;
    bool asks_for_users = false;
    // A connection is dropped once its peer has taken no data for this long.
    absl::Duration patience;
  };

  // The server of `sink` must have started.
  static absl::StatusOr<std::unique_ptr<Listener>> Start(const Address& address,
                                                         grpc::experimental::PassiveListener& sink,
                                                         const Options& options);
  // Removes the socket file, unless another has taken its name.
  ~Listener();

  int port() const { return PortOf(sockets_[0]); }

 private:
  Listener(const Address& address, std::vector<int> sockets, int stop,
           grpc::experimental::PassiveListener& sink, const Options& options);

  void Serve();
  void Accept(int socket);
  // Waits a moment for descriptors. False if the listener is to stop.
  bool Pause() const;

  const std::string path_;
  struct stat file_ = {};
  const std::vector<int> sockets_;
  // Becomes readable when the listener is to stop.
  const int stop_;
  grpc::experimental::PassiveListener& sink_;
  const Options options_;
  uint64_t accepted_ = 0;
  std::thread thread_;
};

}  // namespace ptxd::server
