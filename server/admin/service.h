// The service ptxd.v1.Admin. Its calls are rare and long, so each has a thread of its own.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include <functional>
#include <string_view>
#include <utility>

#include "proto/admin.grpc.pb.h"
#include "server/admin/admin.h"
#include "server/base/caller.h"

namespace ptxd::server {

// Each call reads its own request, so that the stall limit covers the wait for it.
class AdminService final : public v1::Admin::StreamedService {
 public:
  // Every call goes through it. It runs the last argument if the caller has the right.
  using Guard = std::function<grpc::Status(grpc::ServerContext&, std::string_view method, Right,
                                           absl::FunctionRef<absl::Status(AdmittedCall&)>)>;

  AdminService(Admin& admin, Guard guard) : admin_(admin), guard_(std::move(guard)) {}

 private:
  using Context = grpc::ServerContext;
  template <typename Request>
  using ChangeStream = grpc::ServerUnaryStreamer<Request, v1::Change>;
  template <typename Request, typename Response>
  using Stream = grpc::ServerSplitStreamer<Request, Response>;

  grpc::Status StreamedList(Context* context,
                            Stream<v1::ListRequest, v1::ListResponse>* stream) override;
  grpc::Status StreamedPin(Context* context, ChangeStream<v1::Selection>* stream) override;
  grpc::Status StreamedUnpin(Context* context, ChangeStream<v1::Selection>* stream) override;
  grpc::Status StreamedEvict(Context* context, ChangeStream<v1::EvictRequest>* stream) override;
  grpc::Status StreamedVerify(Context* context,
                              Stream<v1::Selection, v1::VerifyResponse>* stream) override;
  grpc::Status StreamedBackup(Context* context,
                              Stream<v1::Selection, v1::BackupResponse>* stream) override;
  grpc::Status Restore(Context* context, grpc::ServerReader<v1::RestoreRequest>* reader,
                       v1::RestoreResponse* response) override;

  // `act` takes the call, the request and a writer.
  template <typename Request, typename Response>
  grpc::Status Serve(Context& context, std::string_view method,
                     grpc::ServerReaderWriterInterface<Response, Request>& stream, auto act);
  template <typename Request>
  grpc::Status ServeChange(Context& context, std::string_view method, ChangeStream<Request>& stream,
                           absl::Status (Admin::*act)(const AdminCall&, const Request&,
                                                      v1::Change&));

  Admin& admin_;
  const Guard guard_;
};

}  // namespace ptxd::server
