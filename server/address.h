// Where the daemon listens.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>

namespace ptxd::server {

class Address {
 public:
  // Takes HOST:PORT, [IPV6]:PORT and unix:PATH.
  static absl::StatusOr<Address> Parse(std::string_view text);

  // Says why the daemon cannot listen here. gRPC gives no cause, and would take the socket file of
  // a live server.
  absl::Status CheckFree() const;
  std::string ForGrpc() const;
  // As users write it, with the port that was bound.
  std::string ToString(int bound_port) const;

 private:
  // One of the two is empty.
  std::string path_;
  std::string host_;
  int port_ = 0;
};

}  // namespace ptxd::server
