// The steps of a translation. Each is looked up in the store, or else made once and then stored.
#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "cache/store.h"
#include "server/keys.h"
#include "server/plan.h"
#include "server/sources.h"
#include "server/worker_pool.h"

namespace ptxd::server {

// What has come of compiling some of a module's units.
struct Units {
  std::map<uint32_t, cache::Blob> objects;
  Refusals refusals;
  // Whether any was not in the store.
  bool fresh = false;
};

// Safe to call from many threads. Callbacks run on the caller's thread or on a worker's. A failure
// of a worker is a status, and is never stored.
class Builder {
 public:
  // Told of one unit. Calls do not overlap.
  using UnitObserver = std::function<void(uint32_t unit, bool fresh, const Units& so_far)>;
  // The status is that of the first unit whose worker failed.
  using UnitsCallback = std::function<void(const absl::Status&, const Units&)>;

  Builder(cache::Store& store, Sources& sources, WorkerPool& pool)
      : store_(store), sources_(sources), pool_(pool), keys_(pool.fingerprint()) {}

  // Gives the serialized manifest.
  void Analyze(const cache::Key& source, const Demand& demand, ProductCallback done);
  // Spreads the units over all workers, the heaviest first. If it lacks the source, it ends with
  // NOT_FOUND before telling `observer` of any.
  void Compile(const std::shared_ptr<const Module>& module, const Variant& variant,
               const std::vector<uint32_t>& units, const Demand& demand, UnitObserver observer,
               UnitsCallback done);
  // Links or prints the plan's units, and gives the response's frames, or a refusal to print.
  void Finish(const std::shared_ptr<const Module>& module, const Request& request, Plan plan,
              const Units& units, const Demand& demand, ProductCallback done);

  const Keys& keys() const { return keys_; }
  uint64_t compiles() const { return compiles_; }

 private:
  struct UnitTask;

  std::optional<Product> FindUnit(const Module& module, uint32_t unit, const Variant& variant);
  void SubmitUnit(const UnitTask& task, bool share_with_other_sources, ProductCallback done);
  absl::StatusOr<Product> RunUnit(const UnitTask& task, Worker& worker);
  Product KeepProduct(const cache::Key& key, std::string bytes);

  cache::Store& store_;
  Sources& sources_;
  WorkerPool& pool_;
  const Keys keys_;
  std::atomic<uint64_t> compiles_ = 0;
};

// The diagnostics in a product that is a refusal.
std::vector<v1::Diagnostic> DiagnosticsOf(const Product& refusal);

}  // namespace ptxd::server
