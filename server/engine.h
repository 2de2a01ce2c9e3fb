// The daemon's calls, free of gRPC.
#pragma once

#include <absl/container/flat_hash_map.h>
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
#include "server/builder.h"
#include "server/executor.h"
#include "server/keys.h"
#include "server/lookahead.h"
#include "server/sources.h"
#include "server/usage.h"
#include "server/warm.h"
#include "server/worker_pool.h"

namespace ptxd::server {

// Safe to call from many threads. No call waits for a worker or for a write to disk: each ends by
// calling `done` once, on any thread.
class Engine {
 public:
  struct Answer {
    // See frames.h.
    cache::Blob frames;
    bool cached = false;
  };
  using AnswerCallback = std::function<void(const absl::StatusOr<Answer>&)>;
  using ExplainCallback = std::function<void(const absl::StatusOr<std::vector<v1::Explanation>>&)>;

  Engine(cache::Store& store, WorkerPool& pool, UsageLog& usage);
  // Stops the pool, which fails the calls that have not ended.
  ~Engine();

  void Upload(Source source, std::function<void()> done);
  void GetManifest(const cache::Key& source, ProductCallback done);
  void Translate(Request request, AnswerCallback done);
  void Warm(Warmup warmup, WarmCallbacks callbacks);
  void Explain(Request request, ExplainCallback done);
  void ListUsage(std::function<void(const std::vector<v1::Usage>&)> done);
  // A client still uses its own copy of the answer.
  void NoteReuse(const Request& request);

  v1::Stats GetStats() const;
  const std::string& fingerprint() const { return pool_.fingerprint(); }
  // To be called now and then.
  void ReleaseUnused(bool idle) { sources_.Expire(idle); }

 private:
  class Translation;

  void NoteUse(const Request& request);
  void Land(const cache::Key& key, const absl::StatusOr<Answer>& answer);

  cache::Store& store_;
  WorkerPool& pool_;
  UsageLog& usage_;
  Sources sources_;
  Builder builder_;
  Lookahead lookahead_{builder_, store_, executor_};
  std::atomic<uint64_t> hits_ = 0;
  std::atomic<uint64_t> misses_ = 0;

  absl::Mutex mutex_;
  // Who waits for each response in the making.
  absl::flat_hash_map<cache::Key, std::vector<AnswerCallback>> flights_;
  // Last, so that its threads end before the rest does.
  Executor executor_;
};

}  // namespace ptxd::server
