// The ptxd.v1 API over gRPC. For ptxctl and the SDK's helper: never for a host's process.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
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

// One code object of a module.
struct Output {
  uint32_t linkage = 0;
  std::vector<std::string> kernels;

  auto operator<=>(const Output&) const = default;
};

struct WarmRequest {
  std::string target;
  uint32_t wave_mode = 0;
  // If absent, all that the shim or a request for the whole module needs.
  std::optional<std::vector<Output>> outputs;
  // Only asks whether an earlier warming is still kept.
  bool verify = false;
};

// Whether Warm has failed only in that the cache does not hold its results.
inline bool IsNotKept(const Error& error) { return error.message.starts_with("not kept: "); }

// These two are as in ptxd.v1.
struct Usage {
  std::string digest;
  uint32_t wave_mode = 0;
  std::optional<Output> output;
  uint64_t uses = 0;
};

struct Explanation {
  enum Verdict : uint8_t { kHit, kOtherKey, kOtherContent, kRefused };

  std::vector<Diagnostic> diagnostics;
  std::string kernel;
  Verdict verdict = kHit;
  std::optional<std::string> stored_target;
  std::optional<uint32_t> stored_wave_mode;
  std::optional<std::string> stored_fingerprint;
};

struct DaemonInfo {
  std::string address;
  std::string fingerprint;
  std::vector<std::string> targets;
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
  Result<std::string> Revalidate(const Source& source, const TranslateRequest& request) override;
  // `observe` runs on the calling thread. A repeated call starts its counts again.
  Result<WarmProgress> Warm(const Source& source, const WarmRequest& request,
                            const std::function<void(const WarmProgress&)>& observe);
  Result<std::vector<Explanation>> Explain(const Source& source, const TranslateRequest& request);
  Result<std::vector<Usage>> ListUsage();
  Result<DaemonInfo> GetInfo();
  Result<Stats> GetStats();

 private:
  std::unique_ptr<Connector> connector_;
};

}  // namespace ptxd::client
