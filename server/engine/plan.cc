#include "server/engine/plan.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <set>
#include <string>

namespace ptxd::server {
namespace {

using Kernel = v1::Manifest::Kernel;

// What an empty unit costs, in instructions.
constexpr uint64_t kUnitEffort = 100;

// Names reach messages and gRPC's trailers, which are limited in size.
std::string Quote(std::string_view name) {
  constexpr size_t kLongest = 1000;
  return absl::StrCat("'", absl::CHexEscape(name.substr(0, kLongest)),
                      name.size() > kLongest ? "...'" : "'");
}

bool IndicesAreInRange(const v1::Manifest& manifest) {
  const uint32_t units = manifest.units_size();
  const uint32_t variables = manifest.variables_size();
  for (const auto* kernels : {&manifest.kernels(), &manifest.forms()}) {
    for (const Kernel& kernel : *kernels) {
      if (kernel.diagnostics().empty() && kernel.unit() >= units) return false;
    }
  }
  for (const auto& unit : manifest.units()) {
    if (std::ranges::any_of(unit.imports(), [&](uint32_t i) { return i >= variables; }))
      return false;
  }
  return !manifest.has_resident_unit() || manifest.resident_unit() < units;
}

bool NeedsResident(const Module& module, uint32_t unit, v1::Linkage linkage) {
  return linkage != v1::LINKAGE_IMPORTING && module.manifest().has_resident_unit() &&
         !module.manifest().units(unit).imports().empty();
}

void Fail(Plan& plan, std::string_view kernel, const auto& diagnostics) {
  v1::KernelFailure& failure = plan.failures.emplace_back();
  failure.set_kernel(kernel);
  failure.mutable_diagnostics()->Add(diagnostics.begin(), diagnostics.end());
}

// The kernels that the request means. Names that the module lacks fail.
std::vector<const Kernel*> SelectKernels(const Module& module, const Request& request, Plan& plan) {
  std::vector<const Kernel*> kernels;
  for (const std::string& name : request.kernels) {
    if (const Kernel* kernel = module.FindKernel(name)) {
      kernels.push_back(kernel);
      continue;
    }
    std::vector<v1::Diagnostic> missing(1);
    missing[0].set_message(absl::StrCat("the module has no kernel named ", Quote(name)));
    missing[0].set_cause("no such kernel");
    Fail(plan, name, missing);
  }
  if (!request.kernels.empty()) return kernels;
  for (const Kernel& kernel : module.manifest().kernels()) {
    const bool resident = kernel.diagnostics().empty() && module.IsResident(kernel.unit());
    if (resident || request.linkage != v1::LINKAGE_RESIDENT) kernels.push_back(&kernel);
  }
  return kernels;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Module>> Module::Parse(const cache::Key& source,
                                                            std::string_view manifest) {
  auto module = std::make_shared<Module>();
  module->source_ = source;
  if (!module->manifest_.ParseFromString(manifest) || !IndicesAreInRange(module->manifest_)) {
    return absl::InternalError("the worker made a malformed manifest");
  }
  module->first_kernels_.resize(module->manifest_.units_size());
  for (const auto* kernels : {&module->manifest_.kernels(), &module->manifest_.forms()}) {
    for (const Kernel& kernel : *kernels) {
      module->by_name_[kernel.name()] = &kernel;
      if (kernel.diagnostics().empty() && module->KernelOf(kernel.unit()).empty()) {
        module->first_kernels_[kernel.unit()] = kernel.name();
      }
    }
  }
  return module;
}

const Kernel* Module::FindKernel(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
}

uint64_t Module::EffortOf(uint32_t unit) const {
  return kUnitEffort + manifest_.units(unit).weight();
}

std::string Module::DescribeUnit(uint32_t unit) const {
  return KernelOf(unit).empty() ? "the module's variables" : "kernel " + Quote(KernelOf(unit));
}

const Refusals::value_type* FindRefusal(const Module& module, uint32_t unit, v1::Linkage linkage,
                                        const Refusals& refusals) {
  auto found = refusals.find(unit);
  if (found == refusals.end() && NeedsResident(module, unit, linkage)) {
    found = refusals.find(module.manifest().resident_unit());
  }
  return found == refusals.end() ? nullptr : &*found;
}

Plan MakePlan(const Module& module, const Request& request, const Refusals& refusals) {
  const v1::Manifest& manifest = module.manifest();
  Plan plan;
  if (!manifest.diagnostics().empty()) {
    plan.diagnostics.assign(manifest.diagnostics().begin(), manifest.diagnostics().end());
    return plan;
  }

  std::set<uint32_t> units;
  const uint32_t resident = manifest.resident_unit();
  bool resident_refusal_told = false;
  for (const Kernel* kernel : SelectKernels(module, request, plan)) {
    if (!kernel->diagnostics().empty()) {
      Fail(plan, kernel->name(), kernel->diagnostics());
      continue;
    }
    if (const auto* refusal = FindRefusal(module, kernel->unit(), request.linkage, refusals)) {
      Fail(plan, kernel->name(), refusal->second);
      resident_refusal_told |= refusal->first == resident;
      continue;
    }
    ++plan.kernels_translated;
    units.insert(kernel->unit());
    if (NeedsResident(module, kernel->unit(), request.linkage)) units.insert(resident);
  }
  if (plan.kernels_translated == 0 && !plan.failures.empty()) return plan;

  if (manifest.has_resident_unit() && request.linkage != v1::LINKAGE_IMPORTING &&
      request.kernels.empty()) {
    const auto refusal = refusals.find(resident);
    if (refusal == refusals.end()) {
      units.insert(resident);
    } else if (!resident_refusal_told) {
      // Otherwise the variables would go missing without a word.
      return {.diagnostics = refusal->second};
    }
  }
  plan.has_output = true;
  plan.units.assign(units.begin(), units.end());
  for (const uint32_t unit : units) plan.effort += module.EffortOf(unit);
  return plan;
}

}  // namespace ptxd::server
