// What every call goes through: admission, its role, the watch for stalls, and its line in the log.
#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>
#include <grpcpp/server_context.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "server/base/caller.h"
#include "server/base/log.h"
#include "server/base/monitor.h"
#include "server/base/quota.h"
#include "server/rpc/auth.h"

namespace ptxd::server {

struct CallLimits {
  uint64_t max_uploads = 0;
  absl::Duration stall_timeout;
};

class Call;

// Safe to call from many threads.
class FrontDesk {
 public:
  // If `is_superseded` is set, it is asked before each call, and true starts the draining.
  FrontDesk(const Auth& auth, Monitor& monitor, const CallLimits& limits,
            std::function<bool()> is_superseded);

  // For a call that is answered on its own thread. `body` runs if the call is admitted.
  grpc::Status Serve(grpc::ServerContextBase& context, std::string_view method, Right needed,
                     absl::FunctionRef<absl::Status(AdmittedCall&)> body);
  // To be called now and then.
  void CancelStalled();
  // New calls then get UNAVAILABLE.
  void StartDraining() { draining_ = true; }

  bool is_draining() const { return draining_; }
  // These two count the calls that asked for admission.
  uint64_t started() const { return started_; }
  uint64_t active() const { return active_; }
  Quota& uploads() { return uploads_; }
  Quota& upload_bytes() { return upload_bytes_; }
  Quota& unread_bytes() { return unread_bytes_; }

 private:
  friend class Call;

  const Auth& auth_;
  Monitor& monitor_;
  const absl::Duration stall_timeout_;
  const std::function<bool()> is_superseded_;
  Quota uploads_;
  Quota upload_bytes_;
  Quota unread_bytes_;
  std::atomic<bool> draining_ = false;
  std::atomic<uint64_t> started_ = 0;
  std::atomic<uint64_t> active_ = 0;
  absl::Mutex mutex_;
  absl::flat_hash_set<Call*> calls_ ABSL_GUARDED_BY(mutex_);
};

// One call. It must be destroyed before gRPC is done with the context. For one thread at a time,
// but for AwaitClient and StopAwaiting.
class Call final : public AdmittedCall {
 public:
  // `method` must last for ever.
  Call(FrontDesk& desk, grpc::ServerContextBase& context, std::string_view method);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  // A call that skips this, as a health check does, keeps the daemon from neither idling nor
  // exiting.
  absl::Status Admit(Right needed);
  const User& user() const override { return user_; }
  // Costs more than the rest, so a hit does without it.
  const Caller& caller();
  // For its line in the log, which is then written at level info even if the call succeeds.
  void Describe(std::vector<LogField> fields) { fields_ = std::move(fields); }
  void AwaitClient() override;
  void StopAwaiting() override { awaited_since_ = kNever; }
  // Counts and logs the call, and gives the status to finish it with.
  grpc::Status End(const absl::Status& status);

 private:
  friend class FrontDesk;
  static constexpr int64_t kNever = INT64_MAX;

  FrontDesk& desk_;
  grpc::ServerContextBase& context_;
  const std::string_view method_;
  const absl::Duration start_;
  bool is_counted_ = false;
  User user_{.right = Right::kNone};
  std::optional<Caller> caller_;
  std::vector<LogField> fields_;
  // The uptime, in nanoseconds.
  std::atomic<int64_t> awaited_since_ = kNever;
};

}  // namespace ptxd::server
