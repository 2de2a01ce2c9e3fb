// The ptxd.v1 API over gRPC. For ptxctl and the SDK's helper: never for a host's process.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "client/common/settings.h"
#include "client/common/transport.h"

namespace ptxd::client {

class Connector;

// Counts are of kernels, and cover the whole call so far.
struct WarmProgress {
  uint32_t kernels = 0;
  uint32_t compiled = 0;
  uint32_t cached = 0;
  std::vector<Diagnostic> diagnostics;
  std::vector<KernelFailure> failures;
};

// Names and values, in the order of ptxd.v1.Stats.
using Stats = std::vector<std::pair<std::string, uint64_t>>;

// Connects at the first call. A call whose connection breaks is made again on a new one.
class GrpcTransport : public Transport {
 public:
  // `root` is the installed tree, whose bin/ptxd becomes the private daemon.
  GrpcTransport(Settings settings, const std::string& root);
  ~GrpcTransport() override;

  Result<Manifest> GetManifest(const Source& source) override;
  Result<Translation> Translate(const Source& source, const TranslateRequest& request) override;
  // `observe` runs on the calling thread. A repeated call starts its counts again.
  Result<WarmProgress> Warm(const Source& source, const std::string& target, uint32_t wave_mode,
                            const std::function<void(const WarmProgress&)>& observe);
  Result<Stats> GetStats();

 private:
  std::unique_ptr<Connector> connector_;
};

}  // namespace ptxd::client
