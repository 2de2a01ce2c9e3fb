// What an admin can do to the cache, free of gRPC.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include <functional>
#include <string>

#include "cache/local_store.h"
#include "proto/admin.pb.h"
#include "server/admin/selection.h"
#include "server/store/entries.h"
#include "server/store/usage.h"

namespace ptxd::server {

struct AdminCall {
  // If set, the call reaches only that tenant's entries.
  std::string tenant;
  std::function<bool()> is_cancelled;
};

// Each method is the call of that name in proto/admin.proto. Safe to call from many threads.
class Admin {
 public:
  // Sends a message. False if the client went away.
  template <typename Message>
  using Writer = absl::FunctionRef<bool(const Message&)>;
  // False at the end.
  using Reader = absl::FunctionRef<bool(v1::RestoreRequest&)>;

  Admin(Entries& entries, UsageLog& usage)
      : entries_(entries), store_(entries.local()), usage_(usage) {}

  absl::Status List(const AdminCall& call, const v1::ListRequest& request,
                    Writer<v1::ListResponse> writer);
  absl::Status Pin(const AdminCall& call, const v1::Selection& selection, v1::Change& change);
  absl::Status Unpin(const AdminCall& call, const v1::Selection& selection, v1::Change& change);
  absl::Status Evict(const AdminCall& call, const v1::EvictRequest& request, v1::Change& change);
  absl::Status Verify(const AdminCall& call, const v1::Selection& selection,
                      Writer<v1::VerifyResponse> writer);
  absl::Status Backup(const AdminCall& call, const v1::Selection& selection,
                      Writer<v1::BackupResponse> writer);
  // Not for a tenant's admin: a key does not tell whose it is.
  absl::Status Restore(Reader reader, v1::RestoreResponse& response);

 private:
  const std::string& fingerprint() const { return usage_.fingerprints().front(); }
  absl::StatusOr<Selected> Select(const AdminCall& call, const v1::Selection& selection,
                                  Extent extent);
  absl::Status SetPinned(const AdminCall& call, const v1::Selection& selection, bool pinned,
                         v1::Change& change);

  Entries& entries_;
  cache::LocalStore& store_;
  UsageLog& usage_;
};

}  // namespace ptxd::server
