// Keeps an outage from costing a wait for every request.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <string>
#include <utility>

#include "client/common/diagnostics.h"
#include "client/common/transport.h"

namespace ptxd::client {

// For `pause` after the first daemon has not answered, revalidation fails at once, and requests go
// to the spare before it. It takes no lock.
class FailoverTransport : public Transport {
 public:
  // `spare` may be null.
  FailoverTransport(std::unique_ptr<Transport> first, std::unique_ptr<Transport> spare,
                    std::chrono::seconds pause = std::chrono::minutes(1))
      : first_(std::move(first)), spare_(std::move(spare)), pause_(pause) {}

  Result<Manifest> GetManifest(const Source& source) override;
  Result<Translation> Translate(const Source& source, const TranslateRequest& request) override;
  // Never asks the spare, whose toolchain may be the older one.
  Result<std::string> Revalidate(const Source& source, const TranslateRequest& request) override;

 private:
  using Clock = std::chrono::steady_clock;

  bool is_paused() const { return Clock::now() < resume_.load(); }
  auto AskFirst(auto ask);
  auto AskEither(auto ask);

  const std::unique_ptr<Transport> first_;
  const std::unique_ptr<Transport> spare_;
  const std::chrono::seconds pause_;
  std::atomic<Clock::time_point> resume_;
  Warning falling_back_;
};

}  // namespace ptxd::client
