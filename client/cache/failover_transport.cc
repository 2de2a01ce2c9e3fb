#include "client/cache/failover_transport.h"

namespace ptxd::client {
namespace {

bool IsOutage(const auto& result) {
  return !result.ok() && result.error().kind == ErrorKind::kUnavailable;
}

}  // namespace

auto FailoverTransport::AskFirst(auto ask) {
  auto result = ask(*first_);
  resume_ = IsOutage(result) ? Clock::now() + pause_ : Clock::time_point();
  return result;
}

auto FailoverTransport::AskEither(auto ask) {
  if (spare_ == nullptr) return AskFirst(ask);
  if (is_paused()) {
    auto result = ask(*spare_);
    if (IsOutage(result)) return AskFirst(ask);
    falling_back_.Print("no server answers. Using the private daemon");
    return result;
  }
  auto result = AskFirst(ask);
  // A server that denies one request, as it does a reader's miss, is still asked for the next.
  if (!IsOutage(result) && (result.ok() || result.error().kind != ErrorKind::kDenied))
    return result;
  const auto [kind, why] = result.error();
  result = ask(*spare_);
  if (IsOutage(result)) {
    result = Error{kind, why + "; " + result.error().message};
  } else {
    falling_back_.Print(why + ". Using the private daemon");
  }
  return result;
}

Result<Manifest> FailoverTransport::GetManifest(const Source& source) {
  return AskEither([&](Transport& daemon) { return daemon.GetManifest(source); });
}

Result<Translation> FailoverTransport::Translate(const Source& source,
                                                 const TranslateRequest& request) {
  return AskEither([&](Transport& daemon) { return daemon.Translate(source, request); });
}

Result<std::string> FailoverTransport::Revalidate(const Source& source,
                                                  const TranslateRequest& request) {
  if (is_paused()) return Error{ErrorKind::kUnavailable, "no server answers"};
  return AskFirst([&](Transport& daemon) { return daemon.Revalidate(source, request); });
}

}  // namespace ptxd::client
