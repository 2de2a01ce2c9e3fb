// The service ptxd.v1.Admin. Its calls are rare and long, so each has a thread of its own.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include <functional>
#include <string_view>
#include <utility>

#include "cache/local_store.h"
#include "proto/admin.grpc.pb.h"
#include "server/store/usage.h"

namespace ptxd::server {

class AdminService final : public v1::Admin::Service {
 public:
  // Every call goes through it. It runs `body` if the caller has the right.
  using Guard =
      std::function<grpc::Status(grpc::ServerContext&, std::string_view method,
                                 bool stores_binaries, absl::FunctionRef<absl::Status()> body)>;
  // Removes an entry from the shared tier.
  using ForgetShared = std::function<absl::Status(const cache::Key&, const v1::Label&)>;

  AdminService(cache::LocalStore& store, UsageLog& usage, Guard guard, ForgetShared forget_shared)
      : store_(store),
        usage_(usage),
        guard_(std::move(guard)),
        forget_shared_(std::move(forget_shared)) {}

  grpc::Status List(grpc::ServerContext* context, const v1::ListRequest* request,
                    grpc::ServerWriter<v1::ListResponse>* writer) override;
  grpc::Status Pin(grpc::ServerContext* context, const v1::Selection* selection,
                   v1::Change* change) override;
  grpc::Status Unpin(grpc::ServerContext* context, const v1::Selection* selection,
                     v1::Change* change) override;
  grpc::Status Evict(grpc::ServerContext* context, const v1::EvictRequest* request,
                     v1::Change* change) override;
  grpc::Status Verify(grpc::ServerContext* context, const v1::Selection* selection,
                      grpc::ServerWriter<v1::VerifyResponse>* writer) override;
  grpc::Status Backup(grpc::ServerContext* context, const v1::Selection* selection,
                      grpc::ServerWriter<v1::BackupResponse>* writer) override;
  grpc::Status Restore(grpc::ServerContext* context, grpc::ServerReader<v1::RestoreRequest>* reader,
                       v1::RestoreResponse* response) override;

 private:
  const std::string& fingerprint() const { return usage_.fingerprints().front(); }

  cache::LocalStore& store_;
  UsageLog& usage_;
  const Guard guard_;
  const ForgetShared forget_shared_;
};

}  // namespace ptxd::server
