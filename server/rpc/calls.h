// The daemon's side of streaming calls. None of them holds a thread while it waits.
#pragma once

#include <absl/status/status.h>
#include <absl/synchronization/mutex.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/server_callback.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>

#include "proto/ptxd.pb.h"
#include "server/engine/engine.h"
#include "server/rpc/front_desk.h"
#include "server/store/sources.h"

namespace ptxd::server {

// A call with one request, and a stream of serialized messages to its client. Safe to call from
// many threads, and after the client has cancelled, which ends the call at once.
class ReplyStream final : public grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer> {
 public:
  // Either returns an error, or sees to it that the stream is closed.
  using Handler =
      std::function<absl::Status(grpc::ByteBuffer& request, const std::shared_ptr<ReplyStream>&)>;

  // Reads the request and then calls `handler`, which must outlive the call. The stream keeps
  // itself alive until gRPC is done with it.
  static ReplyStream* Start(FrontDesk& desk, grpc::ServerContextBase& context,
                            std::string_view method, const Handler& handler);

  // Only for the call's handler, until it hands the stream on.
  Call& call() { return *call_; }
  void Send(grpc::ByteBuffer message);
  // Ends the call, after all that was sent and then `last`. If the client has too much unread, it
  // ends as Overloaded instead.
  void Close(const absl::Status& status, std::deque<grpc::ByteBuffer> last = {});
  // Stopped when the client cancels or goes away.
  std::stop_token cancelled() const { return cancel_.get_token(); }

 private:
  ReplyStream(FrontDesk& desk, grpc::ServerContextBase& context, const Handler& handler)
      : desk_(desk), context_(context), handler_(handler) {}

  void OnReadDone(bool ok) override;
  void OnWriteDone(bool ok) override;
  void OnCancel() override;
  void OnDone() override;
  // Starts the next write, or the end, unless one is under way.
  void Advance();

  FrontDesk& desk_;
  grpc::ServerContextBase& context_;
  const Handler& handler_;
  // These two last until gRPC is done.
  std::optional<Call> call_;
  std::optional<Quota::Lease> unread_;
  std::shared_ptr<ReplyStream> self_;
  std::stop_source cancel_;
  // The request, and then each message in turn. It belongs to whoever set `busy_`.
  grpc::ByteBuffer in_transit_;
  absl::Mutex mutex_;
  std::deque<grpc::ByteBuffer> queue_ ABSL_GUARDED_BY(mutex_);
  std::optional<absl::Status> status_ ABSL_GUARDED_BY(mutex_);
  // From the start until the handler returns, and then during each write.
  bool busy_ ABSL_GUARDED_BY(mutex_) = true;
};

// Reads one upload, and deletes itself.
class UploadCall final : public grpc::ServerReadReactor<v1::Chunk> {
 public:
  UploadCall(Engine& engine, FrontDesk& desk, grpc::CallbackServerContext& context,
             v1::UploadResponse& response);

 private:
  void OnReadDone(bool ok) override;
  void OnDone() override;
  absl::Status Start();
  absl::Status Take(std::string_view text);
  void ReadOrFail(const absl::Status& status);

  Engine& engine_;
  FrontDesk& desk_;
  grpc::CallbackServerContext& context_;
  v1::UploadResponse& response_;
  Call call_;
  std::optional<Quota::Lease> place_;
  std::optional<Quota::Lease> memory_;
  // From the header, if the client gave one.
  std::optional<cache::Key> announced_;
  // Once another upload has brought the announced source, the rest of this one is not looked at.
  bool is_needless_ = false;
  uint64_t size_ = 0;
  size_t most_held_ = 0;
  v1::Chunk chunk_;
  SourceWriter writer_;
};

}  // namespace ptxd::server
