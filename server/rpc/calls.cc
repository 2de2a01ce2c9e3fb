#include "server/rpc/calls.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <grpcpp/server_context.h>

#include <algorithm>
#include <string>
#include <utility>

namespace ptxd::server {
namespace {

// A smaller answer fits in the windows of flow control.
constexpr size_t kLeastToCountAsUnread = 256 << 10;

}  // namespace

ReplyStream* ReplyStream::Start(FrontDesk& desk, grpc::ServerContextBase& context,
                                std::string_view method, const Handler& handler) {
  auto* stream = new ReplyStream(desk, context, handler);
  stream->self_.reset(stream);
  stream->call_.emplace(desk, context, method).AwaitClient();
  stream->StartRead(&stream->in_transit_);
  return stream;
}

void ReplyStream::OnReadDone(bool ok) {
  call_->StopAwaiting();
  const absl::Status status = ok ? handler_(in_transit_, self_)
                              : context_.IsCancelled()
                                  ? absl::CancelledError()
                                  : absl::InvalidArgumentError("the request is missing");
  if (!status.ok()) Close(status);
  in_transit_.Clear();
  {
    const absl::MutexLock lock(mutex_);
    busy_ = false;
  }
  Advance();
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
    status_ = status;
    size_t size = 0;
    for (const grpc::ByteBuffer& message : last) size += message.Length();
    if (size >= kLeastToCountAsUnread) {
      status_->Update(unread_.emplace(desk_.unread_bytes(), call_->caller().client).Take(size));
    }
    if (!status_->ok()) last.clear();
    for (grpc::ByteBuffer& message : last) queue_.emplace_back().Swap(&message);
  }
  Advance();
}

void ReplyStream::OnWriteDone(bool ok) {
  {
    const absl::MutexLock lock(mutex_);
    busy_ = false;
    call_->StopAwaiting();
    if (!ok) {
      queue_.clear();
      status_ = absl::CancelledError();
    }
  }
  Advance();
}

void ReplyStream::OnCancel() {
  cancel_.request_stop();
  Close(absl::CancelledError());
}

void ReplyStream::OnDone() {
  unread_.reset();
  call_.reset();
  self_.reset();
}

void ReplyStream::Advance() {
  absl::ReleasableMutexLock lock(mutex_);
  if (busy_ || (queue_.empty() && !status_)) return;
  busy_ = true;
  const bool writes = !queue_.empty();
  if (writes) {
    in_transit_.Swap(&queue_.front());
    queue_.pop_front();
    call_->AwaitClient();
  }
  std::optional<grpc::Status> end;
  if (queue_.empty() && status_ && (!writes || status_->ok())) end = call_->End(*status_);
  lock.Release();
  if (!end) return StartWrite(&in_transit_);
  writes ? StartWriteAndFinish(&in_transit_, {}, *end) : Finish(*end);
}

UploadCall::UploadCall(Engine& engine, FrontDesk& desk, grpc::CallbackServerContext& context,
                       v1::UploadResponse& response)
    : engine_(engine),
      desk_(desk),
      context_(context),
      response_(response),
      call_(desk, context, "Upload") {
  ReadOrFail(Start());
}

absl::Status UploadCall::Start() {
  if (absl::Status status = call_.Admit(Right::kCompile); !status.ok()) return status;
  if (std::string digest;
      absl::HexStringToBytes(FindHeader(context_, "ptxd-source").value_or(""), &digest)) {
    announced_ = cache::Key::FromBytes(digest);
  }
  memory_.emplace(desk_.upload_bytes(), call_.caller().client);
  return place_.emplace(desk_.uploads(), call_.caller().client).Take(1);
}

absl::Status UploadCall::Take(std::string_view text) {
  if ((size_ += text.size()) > kMaxSourceBytes) {
    return absl::OutOfRangeError(
        absl::StrCat("the source is larger than the limit of ", kMaxSourceBytes >> 20, " MiB"));
  }
  is_needless_ = is_needless_ || (announced_ && engine_.HasSource(*announced_, call_.user()));
  if (is_needless_) return absl::OkStatus();
  writer_.Append(text);
  const size_t before = std::exchange(most_held_, std::max(most_held_, writer_.held_bytes()));
  return memory_->Take(most_held_ - before);
}

void UploadCall::OnReadDone(bool ok) {
  call_.StopAwaiting();
  if (ok) return ReadOrFail(Take(std::exchange(chunk_, {}).data()));
  if (context_.IsCancelled()) return Finish(call_.End(absl::CancelledError()));
  if (is_needless_) {
    response_.set_source_digest(announced_->view());
    return Finish(call_.End(absl::OkStatus()));
  }
  Source source = std::move(writer_).Finish();
  response_.set_source_digest(source.digest.view());
  call_.Describe({{"source", absl::BytesToHexString(source.digest.view())},
                  {"bytes", static_cast<int64_t>(size_)}});
  engine_.Upload(std::move(source), call_.user(), [this] { Finish(call_.End(absl::OkStatus())); });
}

void UploadCall::OnDone() { delete this; }

void UploadCall::ReadOrFail(const absl::Status& status) {
  if (!status.ok()) return Finish(call_.End(status));
  call_.AwaitClient();
  StartRead(&chunk_);
}

}  // namespace ptxd::server
