// The ptxd.v1.Admin API over gRPC. The structs are as in admin.proto.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/common/result.h"
#include "client/common/settings.h"

namespace ptxd::client {

class Connector;

struct Selection {
  std::vector<std::string> keys;
  std::vector<std::string> sources;
  std::vector<uint32_t> kinds;
  std::vector<std::string> targets;
  std::vector<std::string> kernels;
  std::vector<std::string> fingerprints;
  bool stale = false;
  bool pinned = false;
  std::optional<uint64_t> unused_for;
  bool all = false;
  std::vector<std::string> tenants;
};

// Digests are in hex. Text is ASCII with no control characters, whatever a client stored.
struct CacheEntry {
  std::string key;
  uint64_t size = 0;
  std::optional<uint64_t> last_used;
  bool pinned = false;
  uint32_t kind = 0;
  std::string source;
  std::string fingerprint;
  std::string target;
  uint32_t wave_mode = 0;
  uint32_t linkage = 0;
  uint32_t format = 0;
  std::string kernel;
  std::string sha256;
  std::string tenant;
};

struct Change {
  uint64_t selected = 0;
  uint64_t changed = 0;
  uint64_t bytes = 0;
  std::vector<std::string> unmatched;
  uint64_t pinned = 0;
  uint64_t objects = 0;
  uint64_t unlabelled_objects = 0;
};

struct Verification {
  uint64_t sound = 0;
  uint64_t bytes = 0;
  std::vector<CacheEntry> damaged;
  bool rebuilt = false;
  uint64_t lost = 0;
};

struct BackupTotals {
  uint64_t entries = 0;
  uint64_t skipped = 0;
  uint64_t bytes = 0;
};

struct RestoreTotals {
  uint64_t entries = 0;
  uint64_t restored = 0;
  uint64_t present = 0;
  uint64_t too_large = 0;
  uint64_t not_pinned = 0;
  uint64_t evictions = 0;
  uint64_t not_kept = 0;
};

// Speaks to one daemon. A call has no deadline, and is not made again.
class AdminClient {
 public:
  // An error that these give ends the call, and is its result.
  using Sink = std::function<std::optional<Error>(std::string_view)>;
  // Gives nothing at the end.
  using Source = std::function<Result<std::string>()>;

  // `root` is the installed tree, whose bin/ptxd becomes the private daemon.
  AdminClient(Settings settings, const std::string& root);
  ~AdminClient();

  std::optional<Error> List(const Selection& selection, uint64_t limit, bool with_sha256,
                            const std::function<void(const CacheEntry&)>& take);
  Result<Change> SetPinned(const Selection& selection, bool pinned);
  Result<Change> Evict(const Selection& selection, bool shared);
  Result<Verification> Verify(const Selection& selection);
  Result<BackupTotals> Backup(const Selection& selection, const Sink& sink);
  Result<RestoreTotals> Restore(bool dry_run, const Source& source);

 private:
  std::unique_ptr<Connector> connector_;
};

}  // namespace ptxd::client
