// ptxd.v1.Translator: checks each request and hands it to the engine.
#pragma once

#include <memory>
#include <string_view>

#include "proto/ptxd.pb.h"
#include "server/engine/engine.h"
#include "server/rpc/raw_service.h"

namespace ptxd::server {

// Its messages are raw, so that stored bytes go out as they are.
class Service final : public RawService {
 public:
  static constexpr std::string_view kName = "ptxd.v1.Translator";

  Service(Engine& engine, FrontDesk& desk);

 private:
  using Stream = std::shared_ptr<ReplyStream>;

  // `handler` runs if the call is admitted. See ReplyStream::Handler.
  template <typename Message>
  void Route(std::string_view method, Right needed,
             absl::Status (Service::*handler)(const Message&, const Stream&));

  absl::Status GetInfo(const v1::GetInfoRequest& message, const Stream& stream);
  absl::Status GetManifest(const v1::GetManifestRequest& message, const Stream& stream);
  absl::Status Translate(const v1::TranslateRequest& message, const Stream& stream);
  absl::Status Warm(const v1::WarmRequest& message, const Stream& stream);
  absl::Status GetStats(const v1::GetStatsRequest& message, const Stream& stream);
  absl::Status Revalidate(const v1::TranslateRequest& message, const Stream& stream);
  absl::Status Explain(const v1::TranslateRequest& message, const Stream& stream);
  absl::Status ListUsage(const v1::ListUsageRequest& message, const Stream& stream);

  Engine& engine_;
};

}  // namespace ptxd::server
