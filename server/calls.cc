#include "server/calls.h"

#include <grpcpp/server_context.h>

#include <string>
#include <utility>

namespace ptxd::server {
namespace {

// A status travels in a trailer, where a byte may take three, and clients take 8 KiB of those.
constexpr size_t kLongestStatus = 2500;

}  // namespace

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(status.message().substr(0, kLongestStatus))};
}

absl::Status Activity::Admission() {
  if (is_superseded && is_superseded()) draining = true;
  return draining ? absl::UnavailableError("the daemon is shutting down") : absl::OkStatus();
}

std::shared_ptr<ReplyStream> ReplyStream::Create(Activity& activity) {
  ++activity.started;
  std::shared_ptr<ReplyStream> stream(new ReplyStream(activity));
  stream->self_ = stream;
  return stream;
}

void ReplyStream::Send(grpc::ByteBuffer message) {
  {
    const absl::MutexLock lock(mutex_);
    if (status_) return;
    queue_.emplace_back().Swap(&message);
  }
  Advance();
}

void ReplyStream::Close(const absl::Status& status, std::deque<grpc::ByteBuffer> last) {
  {
    const absl::MutexLock lock(mutex_);
    if (status_) return;
    for (grpc::ByteBuffer& message : last) queue_.emplace_back().Swap(&message);
    status_ = ToGrpc(status);
  }
  Advance();
}

void ReplyStream::OnWriteDone(bool ok) {
  {
    const absl::MutexLock lock(mutex_);
    busy_ = false;
    if (!ok) {
      queue_.clear();
      status_ = grpc::Status::CANCELLED;
    }
  }
  Advance();
}

void ReplyStream::OnCancel() {
  cancel_.request_stop();
  Close(absl::CancelledError());
}

void ReplyStream::OnDone() {
  ++activity_.ended;
  self_.reset();
}

void ReplyStream::Advance() {
  absl::ReleasableMutexLock lock(mutex_);
  if (busy_ || (queue_.empty() && !status_)) return;
  busy_ = true;
  const bool writes = !queue_.empty();
  if (writes) {
    writing_.Swap(&queue_.front());
    queue_.pop_front();
  }
  const std::optional<grpc::Status> end = queue_.empty() ? status_ : std::nullopt;
  lock.Release();
  if (!writes) {
    Finish(*end);
  } else if (end && end->ok()) {
    StartWriteAndFinish(&writing_, {}, *end);
  } else {
    StartWrite(&writing_);
  }
}

UploadCall::UploadCall(Engine& engine, Activity& activity, grpc::CallbackServerContext& context,
                       v1::UploadResponse& response)
    : engine_(engine), activity_(activity), context_(context), response_(response) {
  ++activity_.started;
  ReadOrFail(activity_.Admission());
}

void UploadCall::OnReadDone(bool ok) {
  if (ok) return ReadOrFail(writer_.Append(chunk_.data()));
  if (context_.IsCancelled()) return Finish(grpc::Status::CANCELLED);
  Source source = std::move(writer_).Finish();
  response_.set_source_digest(source.digest.view());
  engine_.Upload(std::move(source), [this] { Finish(grpc::Status::OK); });
}

void UploadCall::OnDone() {
  ++activity_.ended;
  delete this;
}

void UploadCall::ReadOrFail(const absl::Status& status) {
  status.ok() ? StartRead(&chunk_) : Finish(ToGrpc(status));
}

}  // namespace ptxd::server
