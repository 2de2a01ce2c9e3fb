// Where the daemon listens.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>

struct sockaddr;

namespace ptxd::server {

// Whether only this machine can have that address.
bool IsLocal(const sockaddr& address);

class Address {
 public:
  // Takes HOST:PORT, [IPV6]:PORT and unix:PATH.
  static absl::StatusOr<Address> Parse(std::string_view text);

  bool is_unix() const { return !path_.empty(); }
  // Says why the daemon cannot listen here. gRPC gives no cause, and would take the socket file of
  // a live server.
  absl::Status CheckFree() const;
  // Whether only this machine can connect.
  bool IsLocal() const;
  // For HOST:PORT. Gives a socket on the first of the host's addresses that takes one.
  absl::StatusOr<int> Listen() const;
  std::string ForGrpc() const;
  // As users write it, with the port that was bound.
  std::string ToString(int bound_port) const;

 private:
  absl::Status CannotListen(std::string_view cause) const;

  // One of the two is empty.
  std::string path_;
  std::string host_;
  int port_ = 0;
};

}  // namespace ptxd::server
