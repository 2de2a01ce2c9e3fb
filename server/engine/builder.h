// The steps of a translation. Each is looked up in the store, or else made once and then stored.
#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "cache/store.h"
#include "server/engine/plan.h"
#include "server/engine/unit_finder.h"
#include "server/store/keys.h"
#include "server/store/sources.h"
#include "server/workers/worker_pool.h"

namespace ptxd::server {

// What has come of compiling some of a module's units.
struct Units {
  std::map<uint32_t, cache::Blob> objects;
  Refusals refusals;
  // Whether any was not in the store.
  bool fresh = false;
};

// Serves one tenant. Safe to call from many threads. Callbacks run on any thread. A failure of a
// worker is a status, and is never stored. For a caller who may not compile, a step that would is
// PERMISSION_DENIED.
class Builder {
 public:
  struct Observer {
    // Once all the units are in the queue, which may be after `done`. May be null.
    std::function<void()> on_queued;
    // Calls do not overlap. May be null.
    std::function<void(uint32_t unit, bool fresh, const Units& so_far)> on_unit;
    // The status is that of the first unit whose worker failed.
    std::function<void(const absl::Status&, const Units&)> done;
  };

  Builder(Entries& entries, Sources& sources, WorkerPool& pool, Monitor& monitor,
          std::string tenant)
      : entries_(entries),
        sources_(sources),
        pool_(pool),
        monitor_(monitor),
        keys_(pool.fingerprint(), std::move(tenant)),
        finder_(entries, keys_) {}

  // Gives the serialized manifest.
  void Analyze(const cache::Key& source, const Demand& demand, ProductCallback done);
  absl::StatusOr<std::shared_ptr<const Module>> Parse(const cache::Key& source,
                                                      const cache::Blob& manifest);
  // Spreads the units over all workers, the heaviest first. If it lacks the source, it ends with
  // NOT_FOUND before telling `observer` of any.
  void Compile(const std::shared_ptr<const Module>& module, const Variant& variant,
               const std::vector<uint32_t>& units, const Demand& demand, const Observer& observer);
  // Links or prints the plan's units, and gives the response's frames, or a refusal to print.
  void Finish(const std::shared_ptr<const Module>& module, const Request& request, Plan plan,
              const Units& units, const Demand& demand, ProductCallback done);

  bool TouchResponse(const Request& request);
  UnitFinder& finder() { return finder_; }
  const Keys& keys() const { return keys_; }
  uint64_t compiles() const { return compiles_; }

 private:
  struct UnitTask;

  // Finds the source, for a step that has to read it.
  void WithSource(const cache::Key& digest, const Demand& demand, const Sources::Callback& done);
  absl::StatusOr<Product> RunAnalysis(const Source& source, const Caller& caller, Worker& worker);
  void SubmitUnit(const UnitTask& task, bool share_with_other_sources, ProductCallback done);
  absl::StatusOr<Product> RunUnit(const UnitTask& task, Worker& worker);
  Product KeepProduct(const cache::Key& key, const v1::Label& label, std::string bytes);

  Entries& entries_;
  Sources& sources_;
  WorkerPool& pool_;
  Monitor& monitor_;
  const Keys keys_;
  UnitFinder finder_;
  InUse<Module> modules_;
  std::atomic<uint64_t> compiles_ = 0;
};

// The diagnostics in a product that is a refusal.
std::vector<v1::Diagnostic> DiagnosticsOf(const Product& refusal);

}  // namespace ptxd::server
