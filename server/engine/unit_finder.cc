#include "server/engine/unit_finder.h"

#include <absl/synchronization/mutex.h>

#include <algorithm>
#include <array>

namespace ptxd::server {
namespace {

using v1::Label;

constexpr std::array kKinds = {Label::KIND_UNIT, Label::KIND_REFUSAL};
// More would hold up the look-ups of those who wait for one kernel.
constexpr size_t kMostUrgentUnits = 64;

Product AsProduct(Label::Kind kind, const Module& module, const cache::Blob& bytes) {
  return {bytes, kind == Label::KIND_REFUSAL ? std::optional(module.source()) : std::nullopt};
}

}  // namespace

struct UnitFinder::Search {
  void Add(uint32_t unit, const std::optional<Product>& product) {
    absl::ReleasableMutexLock lock(mutex);
    if (product) {
      result.found.emplace_back(unit, *product);
    } else {
      result.missing.push_back(unit);
    }
    if (--remaining > 0) return;
    Result whole = std::move(result);
    lock.Release();
    std::ranges::sort(whole.missing);
    done(whole);
  }

  const std::shared_ptr<const Module> module;
  const Variant variant;
  const bool urgent;
  const Callback done;
  size_t remaining ABSL_GUARDED_BY(mutex);
  Result result ABSL_GUARDED_BY(mutex);
  absl::Mutex mutex;
};

std::optional<Product> UnitFinder::FindHere(const Module& module, uint32_t unit,
                                            const Variant& variant) {
  for (const Label::Kind kind : kKinds) {
    if (const auto bytes = entries_.Get(kind, KeyOf(kind, module, unit, variant))) {
      return AsProduct(kind, module, *bytes);
    }
  }
  return std::nullopt;
}

bool UnitFinder::HasAllHere(const Module& module, const Variant& variant,
                            std::span<const uint32_t> units) {
  return std::ranges::all_of(units, [&](uint32_t unit) {
    return std::ranges::any_of(kKinds, [&](Label::Kind kind) {
      return entries_.Touch(kind, KeyOf(kind, module, unit, variant));
    });
  });
}

void UnitFinder::FindAll(const std::shared_ptr<const Module>& module, const Variant& variant,
                         std::span<const uint32_t> units, bool urgent, Callback done) {
  if (units.empty()) return done({});
  const auto search = std::make_shared<Search>(
      module, variant, urgent && units.size() <= kMostUrgentUnits, std::move(done), units.size());
  for (const uint32_t unit : units) {
    const std::optional<Product> product = FindHere(*module, unit, variant);
    product ? search->Add(unit, product) : Fetch(search, unit, Label::KIND_UNIT);
  }
}

void UnitFinder::Fetch(const std::shared_ptr<Search>& search, uint32_t unit, Label::Kind kind) {
  const Module& module = *search->module;
  entries_.Fetch(KeyOf(kind, module, unit, search->variant),
                 keys_.Label(kind, module.source(), search->variant, module.KernelOf(unit)),
                 search->urgent, [=, this](const auto& bytes) {
                   if (bytes) return search->Add(unit, AsProduct(kind, *search->module, *bytes));
                   if (kind == Label::KIND_UNIT) return Fetch(search, unit, Label::KIND_REFUSAL);
                   search->Add(unit, std::nullopt);
                 });
}

cache::Key UnitFinder::KeyOf(Label::Kind kind, const Module& module, uint32_t unit,
                             const Variant& variant) const {
  const std::string_view digest = module.manifest().units(unit).digest();
  return kind == Label::KIND_UNIT ? keys_.Object(digest, variant)
                                  : keys_.Refusal(module.source(), digest, variant);
}

}  // namespace ptxd::server
