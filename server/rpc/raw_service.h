// A gRPC service whose calls read their own request. With the generated ones gRPC reads it first,
// and waits for it without limit.
#pragma once

#include <absl/status/status.h>
#include <google/protobuf/message_lite.h>
#include <grpcpp/impl/proto_utils.h>
#include <grpcpp/impl/service_type.h>

#include <deque>
#include <string>
#include <string_view>

#include "server/rpc/calls.h"
#include "server/rpc/front_desk.h"

namespace ptxd::server {

grpc::ByteBuffer Serialize(const google::protobuf::MessageLite& message);

// Empties `bytes`.
template <typename Message>
absl::Status ParseRequest(grpc::ByteBuffer& bytes, Message& message) {
  return grpc::SerializationTraits<Message>::Deserialize(&bytes, &message).ok()
             ? absl::OkStatus()
             : absl::InvalidArgumentError("the request is malformed");
}

class RawService : public grpc::Service {
 protected:
  RawService(std::string_view name, FrontDesk& desk) : name_(name), desk_(desk) {}

  // `method` must last for ever.
  void AddStream(std::string_view method, ReplyStream::Handler handler);
  // Takes `handler`.
  void Add(std::string_view method, grpc::internal::RpcMethod::RpcType type,
           grpc::internal::MethodHandler* handler);

 private:
  const std::string name_;
  FrontDesk& desk_;
  // gRPC keeps pointers to them.
  std::deque<std::string> paths_;
};

}  // namespace ptxd::server
