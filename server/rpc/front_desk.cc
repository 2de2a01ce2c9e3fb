#include "server/rpc/front_desk.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <random>
#include <string>
#include <utility>

#include "server/base/clock.h"
#include "server/rpc/listener.h"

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

std::string NewRequestId() {
  static std::atomic<uint64_t> next = uint64_t{std::random_device()()} << 32;
  return absl::StrFormat("%016x", next++);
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
                              Right needed, absl::FunctionRef<absl::Status(AdmittedCall&)> body) {
  Call call(*this, context, method);
  if (needed >= Right::kManage) call.Describe({{"role", "admin"}});
  const absl::Status status = call.Admit(needed);
  return call.End(status.ok() ? body(call) : status);
}

void FrontDesk::CancelStalled() {
  const int64_t limit = absl::ToInt64Nanoseconds(Uptime() - stall_timeout_);
  const absl::MutexLock lock(mutex_);
  for (Call* call : calls_) {
    if (call->awaited_since_ > limit) continue;
    call->StopAwaiting();
    Log(LogLevel::kWarning, "cancelled a call whose client has stalled (ptxd --stall-timeout)",
        {{"method", std::string(call->method_)}, {"peer", PeerOf(call->context_).address}});
    // Its reactions run on other threads, so they can wait for our lock.
    call->context_.TryCancel();
  }
}

Call::Call(FrontDesk& desk, grpc::ServerContextBase& context, std::string_view method)
    : desk_(desk), context_(context), method_(method), start_(Uptime()) {
  const absl::MutexLock lock(desk_.mutex_);
  desk_.calls_.insert(this);
}

Call::~Call() {
  if (is_counted_) --desk_.active_;
  const absl::MutexLock lock(desk_.mutex_);
  desk_.calls_.erase(this);
}

absl::Status Call::Admit(Right needed) {
  is_counted_ = true;
  ++desk_.started_;
  ++desk_.active_;
  if (desk_.is_superseded_ && desk_.is_superseded_()) desk_.StartDraining();
  if (desk_.is_draining()) return absl::UnavailableError("the daemon is shutting down");
  absl::StatusOr<User> user = desk_.auth_.Identify(context_);
  if (!user.ok()) return user.status();
  user_ = *std::move(user);
  return user_.right >= needed ? absl::OkStatus() : desk_.auth_.Denial(user_, method_, needed);
}

const Caller& Call::caller() {
  if (caller_) return *caller_;
  // Whoever lies in this header can only divide the share of their own name.
  const std::string peer = PlainHeader(context_, "ptxd-peer").value_or(PeerOf(context_).address);
  std::string group = user_.name.empty() ? peer.substr(0, peer.rfind(':')) : user_.name;
  if (!user_.tenant.empty()) absl::StrAppend(&group, "@", user_.tenant);
  return caller_.emplace(Client{std::move(group), peer}, user_,
                         PlainHeader(context_, "x-request-id").value_or(NewRequestId()));
}

void Call::AwaitClient() { awaited_since_ = absl::ToInt64Nanoseconds(Uptime()); }

grpc::Status Call::End(const absl::Status& status) {
  desk_.monitor_.NoteCall(method_, status.code());
  if (const LogLevel level = LevelOf(status.code(), !fields_.empty()); IsLogged(level)) {
    fields_.insert(fields_.begin(), {{"request_id", caller().request_id},
                                     {"method", std::string(method_)},
                                     {"client", user_.name},
                                     {"tenant", user_.tenant},
                                     {"peer", caller().client.connection},
                                     {"code", absl::StatusCodeToString(status.code())},
                                     {"ms", absl::ToInt64Milliseconds(Uptime() - start_)},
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
