#include "server/workers/worker.h"

#include <absl/log/log.h>
#include <absl/strings/str_cat.h>
#include <sys/prctl.h>

namespace ptxd::server {
namespace {

// Refuses a worker that could read secrets. Otherwise warns, once, of what the sandbox lacks.
absl::Status CheckSandbox(const WorkerOptions& options, const worker::Result& hello,
                          bool is_first) {
  if (options.sandbox && !hello.sees_files()) return absl::OkStatus();
  if (options.sandbox && options.guards_secrets) {
    return absl::FailedPreconditionError(
        "this system offers neither Landlock nor a chroot, so workers could read the daemon's "
        "tokens, keys and credentials. To accept that, set --worker-sandbox off or "
        "PTXD_WORKER_SANDBOX=off");
  }
  if (!is_first) return absl::OkStatus();
  LOG(WARNING) << (options.sandbox
                       ? "this system has no Landlock and allows no chroot, so workers "
                         "can open this user's files"
                       : "--worker-sandbox is off, so workers can do all that this user can");
  // Closes our memory, environment and descriptors in /proc.
  prctl(PR_SET_DUMPABLE, 0);
  return absl::OkStatus();
}

}  // namespace

absl::Status Worker::Start() {
  if (process_ && !process_->IsAlive()) {
    ++shared_.deaths;
  } else if (process_ && process_->HasFolder()) {
    return absl::OkStatus();
  }
  Release();
  auto process = WorkerProcess::Spawn(shared_.options, shared_.stopping);
  if (!process.ok()) return process.status();
  process_ = *std::move(process);

  worker::Job hello;
  hello.mutable_hello();
  const auto result = Call(hello);
  if (!result.ok()) return result.status();
  absl::Status status = CheckSandbox(shared_.options, *result, shared_.fingerprint.empty());
  if (status.ok()) status = process_->ApplyLimits();
  if (!status.ok()) {
    Release();
    return status;
  }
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
  if (served_ && served_ != tenant_) Release();
  if (absl::Status status = Start(); !status.ok()) return status;
  served_ = tenant_;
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
  served_.reset();
}

absl::StatusOr<worker::Result> Worker::Call(const worker::Job& job) {
  auto result = process_->Call(job);
  if (!result.ok()) {
    ++shared_.deaths;
    result = process_->BlameFolder(result.status());
    std::string message(result.status().message());
    if (const std::string output = process_->LastOutput(); !output.empty()) {
      absl::StrAppend(&message, ", and its last output was: ", output);
    }
    LOG(WARNING) << message;
    Release();
    // Later output may tell of other clients' sources.
    if (job.has_hello()) return absl::Status(result.status().code(), message);
  } else if (result->has_internal_error()) {
    // Whatever went wrong may have left the process unsound.
    result = process_->BlameFolder(
        absl::InternalError(absl::StrCat("internal error: ", result->internal_error())));
    Release();
  }
  return result;
}

}  // namespace ptxd::server
