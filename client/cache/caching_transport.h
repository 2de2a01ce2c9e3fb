// Answers from bundles and the local cache where it can.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/cache/bundle.h"
#include "client/cache/disk_cache.h"
#include "client/common/diagnostics.h"
#include "client/common/settings.h"
#include "client/common/transport.h"

namespace ptxd::client {

// An entry is stale once it is older than the settings allow, or a daemon has shown this object
// another fingerprint. It is then checked with the daemon, and used unchecked only if none answers.
// A bundle's entries are stale if a server is named, and else never.
//
// Trouble with the cache or a bundle is a warning.
class CachingTransport : public Transport {
 public:
  CachingTransport(std::unique_ptr<Transport> daemon, const Settings& settings);

  Result<Manifest> GetManifest(const Source& source) override;
  Result<Translation> Translate(const Source& source, const TranslateRequest& request) override;
  Result<std::string> Revalidate(const Source& source, const TranslateRequest& request) override;

 private:
  template <typename T>
  Result<T> Get(const Source& source, const TranslateRequest& request, auto fetch);
  template <typename T>
  std::optional<T> FindInBundles(const std::string& key);
  template <typename T>
  void Keep(const std::string& key, const T& answer);

  const std::unique_ptr<Transport> daemon_;
  const std::chrono::seconds max_age_;
  const bool trusts_bundles_;
  std::optional<DiskCache> disk_;
  const bool lacks_folder_;
  std::vector<Bundle> bundles_;
  // The hash of the last fingerprint that a daemon gave. Zero before the first.
  std::atomic<size_t> latest_ = 0;
  Warning unwritable_, damaged_, unchecked_;
};

}  // namespace ptxd::client
