#include "server/rpc/raw_service.h"

#include <absl/strings/str_cat.h>
#include <grpcpp/impl/server_callback_handlers.h>

#include <utility>

namespace ptxd::server {

using grpc::internal::RpcMethod;

// On the wire, every call is a stream in both directions.
void RawService::AddStream(std::string_view method, ReplyStream::Handler handler) {
  Add(method, RpcMethod::BIDI_STREAMING,
      new grpc::internal::CallbackBidiHandler<grpc::ByteBuffer, grpc::ByteBuffer>(
          [this, method, handler = std::move(handler)](grpc::CallbackServerContext* context) {
            return ReplyStream::Start(desk_, *context, method, handler);
          }));
}

// As generated code does it.
void RawService::Add(std::string_view method, RpcMethod::RpcType type,
                     grpc::internal::MethodHandler* handler) {
  const std::string& path = paths_.emplace_back(absl::StrCat("/", name_, "/", method));
  AddMethod(new grpc::internal::RpcServiceMethod(path.c_str(), type, nullptr));
  MarkMethodCallback(paths_.size() - 1, handler);
}

grpc::ByteBuffer Serialize(const google::protobuf::MessageLite& message) {
  const grpc::Slice slice(message.SerializeAsString());
  return {&slice, 1};
}

}  // namespace ptxd::server
