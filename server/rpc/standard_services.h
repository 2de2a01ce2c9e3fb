// gRPC's health and reflection services, under the stall limit. They need no role.
#pragma once

#include <absl/synchronization/mutex.h>
#include <grpcpp/server_builder.h>

#include <memory>
#include <vector>

#include "server/rpc/raw_service.h"

namespace ptxd::server {

// Safe to call from many threads.
class HealthService final : public RawService {
 public:
  explicit HealthService(FrontDesk& desk);

  // Tells those who watch.
  void StopServing();

 private:
  using Stream = std::shared_ptr<ReplyStream>;

  absl::Status Answer(bool watches, grpc::ByteBuffer& bytes, const Stream& stream);

  absl::Mutex mutex_;
  bool is_serving_ ABSL_GUARDED_BY(mutex_) = true;
  std::vector<std::weak_ptr<ReplyStream>> watchers_ ABSL_GUARDED_BY(mutex_);
};

// Reflection is gRPC's own, and must be registered before the builder is made.
void RegisterReflection();
void LimitReflectionStalls(grpc::ServerBuilder& builder, FrontDesk& desk);

}  // namespace ptxd::server
