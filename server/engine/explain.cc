#include "server/engine/explain.h"

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "proto/target.h"

namespace ptxd::server {
namespace {

// Where a unit might be stored.
struct Place {
  int distance() const {
    return difference.has_stored_fingerprint() + difference.has_stored_target() +
           difference.has_stored_wave_mode();
  }

  Keys keys;
  Variant variant;
  // The module as that toolchain divided it. Null if that is not known.
  std::shared_ptr<const Module> module;
  v1::Explanation difference;
};

std::vector<Place> ListPlaces(cache::Store& store, const Request& request,
                              const std::string& tenant,
                              std::span<const std::string> fingerprints) {
  std::vector<Place> places;
  for (const std::string& fingerprint : fingerprints) {
    const Keys keys(fingerprint, tenant);
    std::shared_ptr<const Module> module;
    if (const auto manifest = store.Get(keys.Manifest(request.source))) {
      module = Module::Parse(request.source, manifest->view()).value_or(nullptr);
    }
    for (const Target& target : KnownTargets()) {
      const bool has_modes = target.wave_size == 64;
      for (const auto mode : {v1::WAVE_MODE_AUTO, v1::WAVE_MODE_PAIRED, v1::WAVE_MODE_SPARSE}) {
        if (!has_modes && mode != v1::WAVE_MODE_AUTO) continue;
        Place place{keys, {std::string(target.name), mode}, module, {}};
        v1::Explanation& difference = place.difference;
        if (fingerprint != fingerprints[0]) difference.set_stored_fingerprint(fingerprint);
        if (target.name != request.variant.target) difference.set_stored_target(target.name);
        if (has_modes && mode != request.variant.wave_mode) difference.set_stored_wave_mode(mode);
        if (place.distance() > 0) difference.set_verdict(v1::Explanation::VERDICT_OTHER_KEY);
        places.push_back(std::move(place));
      }
    }
  }
  // Among equals, the GPU that was asked for says the most.
  std::ranges::stable_sort(places, {}, [](const Place& place) {
    return std::pair(place.distance(), place.difference.has_stored_target());
  });
  return places;
}

v1::Explanation Locate(cache::Store& store, std::span<const Place> places, const Module& module,
                       uint32_t unit, const std::string& kernel) {
  const std::string_view digest = module.manifest().units(unit).digest();
  v1::Explanation explanation;
  explanation.set_verdict(v1::Explanation::VERDICT_REFUSED);
  if (store.Touch(places[0].keys.Refusal(module.source(), digest, places[0].variant))) {
    return explanation;
  }
  for (const Place& place : places) {
    const auto* there = place.module ? place.module->FindKernel(kernel) : nullptr;
    const std::string_view digest_there =
        there != nullptr && there->diagnostics().empty()
            ? place.module->manifest().units(there->unit()).digest()
            : digest;
    if (store.Touch(place.keys.Object(digest_there, place.variant))) return place.difference;
  }
  explanation.set_verdict(v1::Explanation::VERDICT_OTHER_CONTENT);
  return explanation;
}

}  // namespace

std::vector<v1::Explanation> Explain(cache::Store& store, const Module& module,
                                     const Request& request, const std::string& tenant,
                                     std::span<const std::string> fingerprints) {
  const Plan plan = MakePlan(module, request);
  std::vector<v1::Explanation> all;
  if (!plan.diagnostics.empty()) {
    all.emplace_back().mutable_diagnostics()->Add(plan.diagnostics.begin(), plan.diagnostics.end());
    return all;
  }
  for (const v1::KernelFailure& failure : plan.failures) {
    all.emplace_back().set_kernel(failure.kernel());
    all.back().set_verdict(v1::Explanation::VERDICT_REFUSED);
  }
  std::map<uint32_t, std::vector<std::string>> kernels_of;
  for (const auto& kernel : module.manifest().kernels()) {
    if (kernel.diagnostics().empty() &&
        (request.kernels.empty() || std::ranges::binary_search(request.kernels, kernel.name()))) {
      kernels_of[kernel.unit()].push_back(kernel.name());
    }
  }
  const std::vector<Place> places = ListPlaces(store, request, tenant, fingerprints);
  const bool answered = store.Touch(places[0].keys.Response(request));
  for (const uint32_t unit : plan.units) {
    std::vector<std::string>& kernels = kernels_of[unit];
    if (kernels.empty()) kernels.emplace_back();
    v1::Explanation explanation = Locate(store, places, module, unit, kernels[0]);
    // A response outlives its units, which only a miss reads.
    if (answered && explanation.verdict() != v1::Explanation::VERDICT_REFUSED) explanation.Clear();
    for (const std::string& kernel : kernels) all.emplace_back(explanation).set_kernel(kernel);
  }
  return all;
}

}  // namespace ptxd::server
