// From a call's token or certificate to a name and a role.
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
  // Set if the daemon authenticates nobody.
  std::optional<Right> everyone;
};

struct Principal {
  // Empty if nobody is authenticated.
  std::string name;
  Right right = Right::kNone;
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
  absl::StatusOr<Principal> Identify(const grpc::ServerContextBase& context) const;

 private:
  struct Roles {
    // By the token's digest, so that the time of a look-up tells nothing of any token.
    absl::flat_hash_map<cache::Key, Principal> tokens;
    absl::flat_hash_map<std::string, Principal> certificates;
  };

  absl::Status Use(std::span<const std::string> texts);
  absl::StatusOr<Principal> ByToken(std::string_view header) const;
  absl::StatusOr<Principal> ByCertificate(std::string_view name) const;

  const AuthOptions options_;
  WatchedFiles files_;
  mutable absl::Mutex mutex_;
  Roles roles_;
};

}  // namespace ptxd::server
