#include "server/admin/service.h"

namespace ptxd::server {
namespace {

bool WithinStallLimit(AdmittedCall& call, absl::FunctionRef<bool()> transfer) {
  call.AwaitClient();
  const bool done = transfer();
  call.StopAwaiting();
  return done;
}

}  // namespace

template <typename Request, typename Response>
grpc::Status AdminService::Serve(Context& context, std::string_view method,
                                 grpc::ServerReaderWriterInterface<Response, Request>& stream,
                                 auto act) {
  return guard_(context, method, Right::kManage, [&](AdmittedCall& call) {
    Request request;
    if (!WithinStallLimit(call, [&] { return stream.Read(&request); })) {
      return context.IsCancelled()
                 ? absl::CancelledError()
                 : absl::InvalidArgumentError("the request is missing or malformed");
    }
    return act(AdminCall{call.user().tenant, [&] { return context.IsCancelled(); }}, request,
               [&](const Response& message) {
                 return WithinStallLimit(call, [&] { return stream.Write(message); });
               });
  });
}

template <typename Request>
grpc::Status AdminService::ServeChange(Context& context, std::string_view method,
                                       ChangeStream<Request>& stream,
                                       absl::Status (Admin::*act)(const AdminCall&, const Request&,
                                                                  v1::Change&)) {
  return Serve(context, method, stream,
               [&](const AdminCall& call, const Request& request, const auto& write) {
                 v1::Change change;
                 absl::Status status = (admin_.*act)(call, request, change);
                 return !status.ok() || write(change) ? status : absl::CancelledError();
               });
}

grpc::Status AdminService::StreamedList(Context* context,
                                        Stream<v1::ListRequest, v1::ListResponse>* stream) {
  return Serve(*context, "List", *stream, std::bind_front(&Admin::List, &admin_));
}

grpc::Status AdminService::StreamedPin(Context* context, ChangeStream<v1::Selection>* stream) {
  return ServeChange(*context, "Pin", *stream, &Admin::Pin);
}

grpc::Status AdminService::StreamedUnpin(Context* context, ChangeStream<v1::Selection>* stream) {
  return ServeChange(*context, "Unpin", *stream, &Admin::Unpin);
}

grpc::Status AdminService::StreamedEvict(Context* context, ChangeStream<v1::EvictRequest>* stream) {
  return ServeChange(*context, "Evict", *stream, &Admin::Evict);
}

grpc::Status AdminService::StreamedVerify(Context* context,
                                          Stream<v1::Selection, v1::VerifyResponse>* stream) {
  return Serve(*context, "Verify", *stream, std::bind_front(&Admin::Verify, &admin_));
}

grpc::Status AdminService::StreamedBackup(Context* context,
                                          Stream<v1::Selection, v1::BackupResponse>* stream) {
  return Serve(*context, "Backup", *stream, std::bind_front(&Admin::Backup, &admin_));
}

grpc::Status AdminService::Restore(Context* context, grpc::ServerReader<v1::RestoreRequest>* reader,
                                   v1::RestoreResponse* response) {
  return guard_(*context, "Restore", Right::kRestore, [&](AdmittedCall& call) {
    const auto read = [&](v1::RestoreRequest& request) {
      return WithinStallLimit(call, [&] { return reader->Read(&request); });
    };
    return admin_.Restore(read, *response);
  });
}

}  // namespace ptxd::server
