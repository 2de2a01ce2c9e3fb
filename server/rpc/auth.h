// From a call's token, certificate or user id to a user and a role.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>
#include <grpcpp/server_context.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "cache/key.h"
#include "server/base/caller.h"
#include "server/base/text_files.h"

namespace ptxd::server {

struct AuthOptions {
  // Files. Either may be empty.
  std::string tokens;
  std::string certificate_roles;
  // Set if the daemon authenticates nobody: the right of its own user and of root. Others compile.
  std::optional<Right> owner;
};

// What a line of the tokens or the roles grants.
struct Principal {
  User user;
  bool is_proxy = false;
};

// The last header of that name, which is the one that a proxy added.
std::optional<std::string_view> FindHeader(const grpc::ServerContextBase& context,
                                           std::string_view name);

// Safe to call from many threads, but for `files`.
class Auth {
 public:
  explicit Auth(const AuthOptions& options);

  WatchedFiles& files() { return files_; }
  // A token outranks a certificate. No error holds a token.
  absl::StatusOr<User> Identify(const grpc::ServerContextBase& context) const;
  // Says why `user` may not make that call.
  absl::Status Denial(const User& user, std::string_view method, Right needed) const;

 private:
  struct Roles {
    // By the token's digest, so that the time of a look-up tells nothing of any token.
    absl::flat_hash_map<cache::Key, Principal> tokens;
    absl::flat_hash_map<std::string, Principal> certificates;
  };

  absl::Status Use(std::span<const std::string> texts);
  User ByUserId(const grpc::ServerContextBase& context) const;
  absl::StatusOr<User> ByToken(std::string_view header) const;
  // `unit` is the subject's organizational unit, which can only restrict it.
  absl::StatusOr<Principal> ByCertificate(std::string_view name, std::string_view unit) const;

  const AuthOptions options_;
  WatchedFiles files_;
  mutable absl::Mutex mutex_;
  Roles roles_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ptxd::server
