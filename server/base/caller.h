// Who is calling, and what they may do.
#pragma once

#include <cstdint>
#include <string>

namespace ptxd::server {

// Each includes those before it. The role admin has them all.
enum class Right : uint8_t { kNone, kRead, kCompile, kManage, kRestore };

// Among whom the daemon is fair: first between groups, then between the connections of each.
struct Client {
  // The name of the token or certificate, or else the host.
  std::string group;
  std::string connection;
};

struct Caller {
  Client client;
  Right right = Right::kCompile;
  std::string request_id;
};

}  // namespace ptxd::server
