// The daemon's side of single gRPC calls. None of them holds a thread while it waits.
#pragma once

#include <absl/status/status.h>
#include <absl/synchronization/mutex.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/server_callback.h>

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>

#include "proto/ptxd.pb.h"
#include "server/engine.h"
#include "server/sources.h"

namespace ptxd::server {

grpc::Status ToGrpc(const absl::Status& status);

// Counts the calls under way, to know when the daemon is idle or drained.
struct Activity {
  std::atomic<int64_t> started = 0;
  std::atomic<int64_t> ended = 0;
  std::atomic<bool> draining = false;
  // If set, it is asked before each call, and true starts the draining.
  std::function<bool()> is_superseded;

  // UNAVAILABLE once the daemon is draining.
  absl::Status Admission();
};

// A stream of serialized messages to one client. Safe to call from many threads, and after the
// client has cancelled, which ends the call at once.
class ReplyStream final : public grpc::ServerWriteReactor<grpc::ByteBuffer> {
 public:
  // The stream also keeps itself alive until gRPC is done with it.
  static std::shared_ptr<ReplyStream> Create(Activity& activity);

  void Send(grpc::ByteBuffer message);
  // Ends the call, after all that was sent and then `last`.
  void Close(const absl::Status& status, std::deque<grpc::ByteBuffer> last = {});
  // Stopped when the client cancels or goes away.
  std::stop_token cancelled() const { return cancel_.get_token(); }

 private:
  explicit ReplyStream(Activity& activity) : activity_(activity) {}

  void OnWriteDone(bool ok) override;
  void OnCancel() override;
  void OnDone() override;
  // Starts the next write, or the end, unless one is under way.
  void Advance();

  Activity& activity_;
  std::shared_ptr<ReplyStream> self_;
  std::stop_source cancel_;
  absl::Mutex mutex_;
  std::deque<grpc::ByteBuffer> queue_;
  grpc::ByteBuffer writing_;
  std::optional<grpc::Status> status_;
  bool busy_ = false;
};

// Reads one upload, and deletes itself.
class UploadCall final : public grpc::ServerReadReactor<v1::Chunk> {
 public:
  UploadCall(Engine& engine, Activity& activity, grpc::CallbackServerContext& context,
             v1::UploadResponse& response);

 private:
  void OnReadDone(bool ok) override;
  void OnDone() override;
  void ReadOrFail(const absl::Status& status);

  Engine& engine_;
  Activity& activity_;
  grpc::CallbackServerContext& context_;
  v1::UploadResponse& response_;
  v1::Chunk chunk_;
  SourceWriter writer_;
};

}  // namespace ptxd::server
