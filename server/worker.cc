#include "server/worker.h"

#include <absl/log/log.h>
#include <absl/strings/str_cat.h>

namespace ptxd::server {

absl::Status Worker::Start() {
  if (process_ && process_->IsAlive()) return absl::OkStatus();
  if (process_) ++shared_.deaths;
  Release();
  auto process = WorkerProcess::Spawn(shared_.options, shared_.stopping);
  if (!process.ok()) return process.status();
  process_ = *std::move(process);

  worker::Job hello;
  hello.mutable_hello();
  const auto result = Call(hello);
  if (!result.ok()) return result.status();
  if (shared_.fingerprint.empty()) shared_.fingerprint = result->fingerprint();
  if (!result->fingerprint().empty() && result->fingerprint() == shared_.fingerprint) {
    return absl::OkStatus();
  }
  Release();
  return absl::FailedPreconditionError(
      absl::StrCat(shared_.options.program.string(),
                   " is not the translator that ptxd started with: restart ptxd"));
}

absl::StatusOr<worker::Result> Worker::Run(worker::Job job, const Source* source) {
  if (absl::Status status = Start(); !status.ok()) return status;
  if (source == nullptr) return Call(job);

  job.set_source_digest(source->digest.view());
  if (held_source_ == source->digest) {
    auto result = Call(job);
    if (!result.ok() || !result->has_needs_source()) return result;
  }
  auto text = source->Unpack();
  if (!text.ok()) return text.status();
  job.set_source(*std::move(text));
  held_source_ = source->digest;
  return Call(job);
}

void Worker::Release() {
  process_.reset();
  held_source_.reset();
}

absl::StatusOr<worker::Result> Worker::Call(const worker::Job& job) {
  auto result = process_->Call(job);
  if (!result.ok()) {
    ++shared_.deaths;
    LOG(WARNING) << result.status().message();
    Release();
  } else if (result->has_internal_error()) {
    // Whatever went wrong may have left the process unsound.
    Release();
    return absl::InternalError(absl::StrCat("internal error: ", result->internal_error()));
  }
  return result;
}

}  // namespace ptxd::server
