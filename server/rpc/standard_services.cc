#include "server/rpc/standard_services.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/support/server_interceptor.h>

#include <optional>
#include <utility>

#include "proto/health.pb.h"
#include "server/rpc/service.h"

namespace ptxd::server {
namespace {

namespace experimental = grpc::experimental;
using Response = grpc::health::v1::HealthCheckResponse;

grpc::ByteBuffer Saying(Response::ServingStatus status) {
  Response response;
  response.set_status(status);
  return Serialize(response);
}

// Reflection answers at once, so all its time is spent waiting for the client.
class ReflectionWatch final : public experimental::Interceptor {
 public:
  ReflectionWatch(FrontDesk& desk, grpc::ServerContextBase& context) {
    call_.emplace(desk, context, "Reflection").AwaitClient();
  }

  void Intercept(experimental::InterceptorBatchMethods* batch) override {
    using Point = experimental::InterceptionHookPoints;
    if (batch->QueryInterceptionHookPoint(Point::PRE_SEND_STATUS)) {
      call_.reset();
    } else if (batch->QueryInterceptionHookPoint(Point::PRE_SEND_MESSAGE)) {
      call_->AwaitClient();
    }
    batch->Proceed();
  }

 private:
  std::optional<Call> call_;
};

class ReflectionWatchFactory final : public experimental::ServerInterceptorFactoryInterface {
 public:
  explicit ReflectionWatchFactory(FrontDesk& desk) : desk_(desk) {}

  experimental::Interceptor* CreateServerInterceptor(experimental::ServerRpcInfo* info) override {
    const std::string_view method = info->method();
    const bool is_reflection =
        method == "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo" ||
        method == "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo";
    return is_reflection ? new ReflectionWatch(desk_, *info->server_context()) : nullptr;
  }

 private:
  FrontDesk& desk_;
};

}  // namespace

HealthService::HealthService(FrontDesk& desk) : RawService("grpc.health.v1.Health", desk) {
  AddStream("Check", std::bind_front(&HealthService::Answer, this, /*watches=*/false));
  AddStream("Watch", std::bind_front(&HealthService::Answer, this, /*watches=*/true));
}

void HealthService::StopServing() {
  const absl::MutexLock lock(mutex_);
  is_serving_ = false;
  for (const auto& watcher : std::exchange(watchers_, {})) {
    if (const Stream stream = watcher.lock()) stream->Send(Saying(Response::NOT_SERVING));
  }
}

absl::Status HealthService::Answer(bool watches, grpc::ByteBuffer& bytes, const Stream& stream) {
  grpc::health::v1::HealthCheckRequest request;
  if (absl::Status status = ParseRequest(bytes, request); !status.ok()) return status;
  if (!request.service().empty() && request.service() != server::Service::kName) {
    if (!watches) return absl::NotFoundError("unknown service");
    stream->Send(Saying(Response::SERVICE_UNKNOWN));
    return absl::OkStatus();
  }
  const absl::MutexLock lock(mutex_);
  stream->Send(Saying(is_serving_ ? Response::SERVING : Response::NOT_SERVING));
  if (watches) {
    std::erase_if(watchers_, [](const auto& watcher) { return watcher.expired(); });
    watchers_.push_back(stream);
  } else {
    stream->Close({});
  }
  return absl::OkStatus();
}

void RegisterReflection() { grpc::reflection::InitProtoReflectionServerBuilderPlugin(); }

void LimitReflectionStalls(grpc::ServerBuilder& builder, FrontDesk& desk) {
  std::vector<std::unique_ptr<experimental::ServerInterceptorFactoryInterface>> factories;
  factories.push_back(std::make_unique<ReflectionWatchFactory>(desk));
  builder.experimental().SetInterceptorCreators(std::move(factories));
}

}  // namespace ptxd::server
