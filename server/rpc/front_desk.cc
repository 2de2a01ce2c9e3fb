#include "server/rpc/front_desk.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <absl/time/clock.h>

#include <algorithm>
#include <random>
#include <string>
#include <utility>

namespace ptxd::server {
namespace {

// A status travels in a trailer, where a byte may take three, and clients take 8 KiB of those.
constexpr size_t kLongestStatus = 2500;
constexpr size_t kLongestHeader = 64;
constexpr uint64_t kUploadBytes = uint64_t{4} << 30;
constexpr uint64_t kUnreadBytes = uint64_t{16} << 30;
constexpr uint64_t kUnreadBytesOfOne = uint64_t{1} << 30;

// Nothing unless it is safe to repeat anywhere.
std::optional<std::string> PlainHeader(const grpc::ServerContextBase& context,
                                       std::string_view name) {
  const std::string_view value = FindHeader(context, name).value_or("");
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("-_.:[]").find(c) != std::string_view::npos;
  };
  if (value.empty() || value.size() > kLongestHeader || !std::ranges::all_of(value, is_plain)) {
    return std::nullopt;
  }
  return std::string(value);
}

// gRPC gives a URI.
std::string PeerAddress(const grpc::ServerContextBase& context) {
  return absl::StrReplaceAll(context.peer(),
                             {{"ipv4:", ""}, {"ipv6:", ""}, {"%5B", "["}, {"%5D", "]"}});
}

std::string NewRequestId() {
  static std::atomic<uint64_t> next = uint64_t{std::random_device()()} << 32;
  return absl::StrFormat("%016x", next++);
}

absl::Status Denial(const Principal& principal, std::string_view method, Right needed) {
  if (!principal.name.empty()) {
    const char* role = needed == Right::kRead ? "reader" : "compiler";
    return absl::PermissionDeniedError(absl::StrCat(method, " needs the role ",
                                                    needed >= Right::kManage ? "admin" : role,
                                                    ", which '", principal.name, "' lacks"));
  }
  return absl::PermissionDeniedError(absl::StrCat(
      method, " needs an admin, and this daemon has neither --tokens nor --tls-client-ca",
      needed == Right::kRestore ? ". Or start it with --allow-restore" : ""));
}

LogLevel LevelOf(absl::StatusCode code, bool is_described) {
  switch (code) {
    case absl::StatusCode::kOk:
      return is_described ? LogLevel::kInfo : LogLevel::kDebug;
    case absl::StatusCode::kNotFound:
      return LogLevel::kDebug;
    case absl::StatusCode::kCancelled:
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kOutOfRange:
    case absl::StatusCode::kPermissionDenied:
    case absl::StatusCode::kUnavailable:
      return LogLevel::kInfo;
    default:
      return LogLevel::kWarning;
  }
}

}  // namespace

FrontDesk::FrontDesk(const Auth& auth, Monitor& monitor, const CallLimits& limits,
                     std::function<bool()> is_superseded)
    : auth_(auth),
      monitor_(monitor),
      stall_timeout_(limits.stall_timeout),
      is_superseded_(std::move(is_superseded)),
      uploads_(limits.max_uploads, absl::StrCat("the limit of ", limits.max_uploads,
                                                " uploads in flight (ptxd --max-uploads)")),
      upload_bytes_(kUploadBytes, "the limit of 4 GiB for uploads in flight"),
      unread_bytes_(kUnreadBytes,
                    "the limit for unread answers, 16 GiB and 1 GiB of one connection",
                    kUnreadBytesOfOne) {}

grpc::Status FrontDesk::Serve(grpc::ServerContextBase& context, std::string_view method,
                              Right needed, absl::FunctionRef<absl::Status()> body) {
  Call call(*this, context, method);
  if (needed >= Right::kManage) call.Describe({{"role", "admin"}});
  const absl::Status status = call.Admit(needed);
  return call.End(status.ok() ? body() : status);
}

void FrontDesk::CancelStalled() {
  const int64_t limit = absl::ToUnixNanos(absl::Now() - stall_timeout_);
  const absl::MutexLock lock(mutex_);
  for (Call* call : calls_) {
    if (call->awaited_since_ > limit) continue;
    call->StopAwaiting();
    Log(LogLevel::kWarning, "cancelled a call whose client has stalled (ptxd --stall-timeout)",
        {{"method", std::string(call->method_)}, {"peer", PeerAddress(call->context_)}});
    // Its reactions run on other threads, so they can wait for our lock.
    call->context_.TryCancel();
  }
}

uint64_t FrontDesk::active() const {
  const absl::MutexLock lock(mutex_);
  return calls_.size();
}

Call::Call(FrontDesk& desk, grpc::ServerContextBase& context, std::string_view method)
    : desk_(desk), context_(context), method_(method), start_(absl::Now()) {
  ++desk_.started_;
  const absl::MutexLock lock(desk_.mutex_);
  desk_.calls_.insert(this);
}

Call::~Call() {
  const absl::MutexLock lock(desk_.mutex_);
  desk_.calls_.erase(this);
}

absl::Status Call::Admit(Right needed) {
  if (desk_.is_superseded_ && desk_.is_superseded_()) desk_.StartDraining();
  if (desk_.is_draining()) return absl::UnavailableError("the daemon is shutting down");
  absl::StatusOr<Principal> principal = desk_.auth_.Identify(context_);
  if (!principal.ok()) return principal.status();
  principal_ = *std::move(principal);
  return principal_.right >= needed ? absl::OkStatus() : Denial(principal_, method_, needed);
}

const Caller& Call::caller() {
  if (caller_) return *caller_;
  // Whoever lies in this header can only divide the share of their own name.
  const std::string peer = PlainHeader(context_, "ptxd-peer").value_or(PeerAddress(context_));
  return caller_.emplace(
      Client{principal_.name.empty() ? peer.substr(0, peer.rfind(':')) : principal_.name, peer},
      principal_.right, PlainHeader(context_, "x-request-id").value_or(NewRequestId()));
}

void Call::AwaitClient() { awaited_since_ = absl::GetCurrentTimeNanos(); }

grpc::Status Call::End(const absl::Status& status) {
  desk_.monitor_.NoteCall(method_, status.code());
  if (const LogLevel level = LevelOf(status.code(), !fields_.empty()); IsLogged(level)) {
    fields_.insert(fields_.begin(), {{"request_id", caller().request_id},
                                     {"method", std::string(method_)},
                                     {"client", principal_.name},
                                     {"peer", caller().client.connection},
                                     {"code", absl::StatusCodeToString(status.code())},
                                     {"ms", absl::ToInt64Milliseconds(absl::Now() - start_)},
                                     {"error", std::string(status.message())}});
    Log(level, "call", fields_);
  }
  if (status.ok()) return grpc::Status::OK;
  context_.AddTrailingMetadata("x-request-id", caller().request_id);
  if (const auto delay = RetryDelay(status)) {
    context_.AddTrailingMetadata("grpc-retry-pushback-ms",
                                 absl::StrCat(absl::ToInt64Milliseconds(*delay)));
  }
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(status.message().substr(0, kLongestStatus))};
}

}  // namespace ptxd::server
