// Looks for compiled units and their refusals in the cache.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "server/engine/plan.h"
#include "server/store/entries.h"
#include "server/store/keys.h"
#include "server/workers/worker_pool.h"

namespace ptxd::server {

// Safe to call from many threads.
class UnitFinder {
 public:
  struct Result {
    std::vector<std::pair<uint32_t, Product>> found;
    // In ascending order.
    std::vector<uint32_t> missing;
  };
  using Callback = std::function<void(const Result&)>;

  UnitFinder(Entries& entries, const Keys& keys) : entries_(entries), keys_(keys) {}

  // These two look in the local store alone.
  std::optional<Product> FindHere(const Module& module, uint32_t unit, const Variant& variant);
  bool HasAllHere(const Module& module, const Variant& variant, std::span<const uint32_t> units);
  // Asks the shared tier for those that are not here. `done` runs on any thread.
  void FindAll(const std::shared_ptr<const Module>& module, const Variant& variant,
               std::span<const uint32_t> units, bool urgent, Callback done);

 private:
  struct Search;

  void Fetch(const std::shared_ptr<Search>& search, uint32_t unit, v1::Label::Kind kind);
  cache::Key KeyOf(v1::Label::Kind kind, const Module& module, uint32_t unit,
                   const Variant& variant) const;

  Entries& entries_;
  const Keys& keys_;
};

}  // namespace ptxd::server
