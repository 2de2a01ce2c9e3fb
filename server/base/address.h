// Where the daemon listens.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>
#include <vector>

struct sockaddr;

namespace ptxd::server {

// Whether only this machine can have that address.
bool IsLocal(const sockaddr& address);

// The port that a TCP socket is bound to.
int PortOf(int socket);

class Address {
 public:
  // Takes HOST:PORT, [IPV6]:PORT and unix:PATH.
  static absl::StatusOr<Address> Parse(std::string_view text);

  bool is_unix() const { return !path_.empty(); }
  // Empty for HOST:PORT.
  const std::string& path() const { return path_; }
  // Says why the daemon cannot listen here.
  absl::Status CheckFree() const;
  // Whether only this machine can connect.
  bool IsLocal() const;
  // Gives a socket for each of the host's addresses that takes one, all with one port. 0.0.0.0 and
  // [::] both stand for every address. A socket file of this user's that nothing listens on is
  // replaced.
  absl::StatusOr<std::vector<int>> Listen() const;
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
