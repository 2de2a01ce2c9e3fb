// The daemon's calls, free of gRPC.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>
#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cache/store.h"
#include "proto/ptxd.pb.h"
#include "server/base/executor.h"
#include "server/engine/builder.h"
#include "server/engine/lookahead.h"
#include "server/engine/snapshot.h"
#include "server/engine/warm.h"
#include "server/store/keys.h"
#include "server/store/sources.h"
#include "server/store/usage.h"
#include "server/workers/worker_pool.h"

namespace ptxd::server {

// Safe to call from many threads. No call waits for a worker, a write to disk or the shared tier:
// each ends by calling `done` once, on any thread.
class Engine {
 public:
  struct Answer {
    // See frames.h.
    cache::Blob frames;
    bool cached = false;
  };
  using AnswerCallback = std::function<void(const absl::StatusOr<Answer>&)>;
  using ExplainCallback = std::function<void(const absl::StatusOr<std::vector<v1::Explanation>>&)>;

  Engine(Entries& entries, WorkerPool& pool, UsageLog& usage, Monitor& monitor);
  // Fails the calls that have not ended.
  ~Engine();

  // Whether the local store has it, whole.
  bool HasSource(const cache::Key& digest, const User& user);
  void Upload(Source source, const User& user, std::function<void()> done);
  void GetManifest(const cache::Key& source, Caller caller, ProductCallback done);
  // A hit in the local store. It comes before Translate.
  std::optional<Answer> FindAnswer(const Request& request, const User& user);
  void Translate(Request request, Caller caller, AnswerCallback done);
  // Once `cancelled` is stopped, the work that has not begun and that nobody else waits for is
  // dropped. It succeeds only if VerifyWarm then does.
  void Warm(Warmup warmup, Caller caller, std::stop_token cancelled, WarmCallbacks callbacks);
  // See kept.h.
  void VerifyWarm(Warmup warmup, const User& user, std::function<void(const absl::Status&)> done);
  void Explain(Request request, Caller caller, ExplainCallback done);
  void ListUsage(const User& user, std::function<void(const std::vector<v1::Usage>&)> done);
  // A client still uses its own copy of the answer.
  void NoteReuse(const Request& request, const User& user);

  // Fills in what the engine knows.
  Snapshot TakeSnapshot() const;
  v1::Stats GetStats(const User& user);
  const std::string& fingerprint() const { return pool_.fingerprint(); }
  // To be called now and then.
  void ReleaseUnused(bool idle) { sources_.Expire(idle); }

 private:
  class Translation;
  // A response's key, and whether those who wait for it may compile.
  using Flight = std::pair<cache::Key, bool>;

  // All that works on one tenant's entries.
  struct Tenant {
    Tenant(Engine& engine, const std::string& name)
        : builder(engine.entries_, engine.sources_, engine.pool_, engine.monitor_, name),
          lookahead(builder, engine.executor_) {}

    Builder builder;
    Lookahead lookahead;
    std::atomic<uint64_t> hits = 0;
    std::atomic<uint64_t> misses = 0;
  };

  Tenant& TenantOf(const User& user);
  bool TouchSource(const cache::Key& digest, const User& user);
  void NoteUse(const Request& request, const User& user);
  void Land(Tenant& tenant, const cache::Key& source, const Flight& flight,
            const absl::StatusOr<Answer>& answer);

  Entries& entries_;
  WorkerPool& pool_;
  UsageLog& usage_;
  Monitor& monitor_;
  Sources sources_;

  absl::Mutex tenants_mutex_;
  // Each is made at its first call, and stays.
  absl::node_hash_map<std::string, Tenant> tenants_ ABSL_GUARDED_BY(tenants_mutex_);

  absl::Mutex mutex_;
  // Who waits for each response in the making.
  absl::flat_hash_map<Flight, std::vector<AnswerCallback>> flights_ ABSL_GUARDED_BY(mutex_);
  // Last, so that its threads end before the rest does.
  Executor executor_;
};

}  // namespace ptxd::server
