// Who is calling, and what they may do.
#pragma once

#include <cstdint>
#include <string>

namespace ptxd::server {

// Each includes those before it. An admin has them all, but a tenant's admin may not restore.
enum class Right : uint8_t { kNone, kRead, kCompile, kManage, kRestore };

struct User {
  // Whether it administers the whole daemon.
  bool is_operator() const { return right >= Right::kManage && tenant.empty(); }

  // Tenants share nothing. Those who have none count as one more.
  std::string tenant;
  // That of the token or certificate, or else one made of the user id. Empty if it is not known.
  std::string name;
  Right right = Right::kCompile;
};

// Among whom the daemon is fair: first between groups, then between the connections of each.
struct Client {
  // The user, or else the host.
  std::string group;
  std::string connection;
};

struct Caller {
  Client client;
  User user;
  std::string request_id;
};

// What a handler may know of its call.
class AdmittedCall {
 public:
  virtual const User& user() const = 0;
  // Between these two, the call is cancelled if the stall timeout passes.
  virtual void AwaitClient() = 0;
  virtual void StopAwaiting() = 0;

 protected:
  ~AdmittedCall() = default;
};

}  // namespace ptxd::server
