#include "server/engine/warm.h"

#include <absl/synchronization/mutex.h>

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/engine/plan.h"

namespace ptxd::server {
namespace {

class Warming : public std::enable_shared_from_this<Warming> {
 public:
  Warming(Builder& builder, Warmup warmup, Demand demand, WarmCallbacks callbacks)
      : builder_(builder),
        warmup_(std::move(warmup)),
        whole_{warmup_.source, warmup_.variant},
        callbacks_(std::move(callbacks)),
        demand_(std::move(demand)) {}

  void Start() {
    builder_.Analyze(whole_.source, demand_, [self = shared_from_this()](const auto& product) {
      self->OnManifest(product);
    });
  }

 private:
  void OnManifest(const absl::StatusOr<Product>& manifest) {
    if (!manifest.ok()) return callbacks_.done(manifest.status());
    auto module = builder_.Parse(whole_.source, manifest->bytes);
    if (!module.ok()) return callbacks_.done(module.status());
    module_ = *std::move(module);
    requests_ = RequestsOf(warmup_, *module_);
    SelectKernels();
    std::vector<uint32_t> units;
    units.reserve(kernels_of_.size());
    for (const auto& [unit, kernels] : kernels_of_) units.push_back(unit);

    const auto self = shared_from_this();
    builder_.Compile(module_, whole_.variant, units, demand_,
                     {.on_queued = [self] { self->Announce(); },
                      .on_unit = [self](uint32_t unit, bool fresh,
                                        const Units& so_far) { self->OnUnit(unit, fresh, so_far); },
                      .done = [self](const absl::Status& status,
                                     const Units& all) { self->OnCompiled(status, all); }});
  }

  void SelectKernels() {
    for (const Request& request : requests_) {
      const Plan plan = MakePlan(*module_, request);
      for (const uint32_t unit : plan.units) kernels_of_[unit];
      for (const auto& failure : plan.failures) failures_.try_emplace(failure.kernel(), failure);
    }
    for (const auto& kernel : module_->manifest().kernels()) {
      if (kernel.diagnostics().empty() && kernels_of_.contains(kernel.unit())) {
        kernels_of_[kernel.unit()].push_back(kernel.name());
      }
    }
  }

  // Sends what the manifest alone tells.
  void Announce(bool silently = false) {
    const absl::MutexLock lock(mutex_);
    if (std::exchange(announced_, true) || silently) return;
    size_t count = failures_.size();
    for (const auto& [unit, kernels] : kernels_of_) count += kernels.size();
    v1::WarmProgress first;
    first.set_kernels(count);
    *first.mutable_diagnostics() = module_->manifest().diagnostics();
    callbacks_.progress(first);
    for (const auto& [kernel, failure] : failures_) ReportFailure(kernel, failure.diagnostics());
  }

  void ReportFailure(std::string_view kernel, const auto& diagnostics) {
    v1::WarmProgress progress;
    v1::KernelFailure& failure = *progress.add_failures();
    failure.set_kernel(kernel);
    failure.mutable_diagnostics()->Add(diagnostics.begin(), diagnostics.end());
    callbacks_.progress(progress);
  }

  // A kernel that imports variables is of use only if the resident unit compiles too, so its report
  // waits for that one.
  void OnUnit(uint32_t unit, bool fresh, const Units& so_far) {
    Announce();
    const v1::Manifest& manifest = module_->manifest();
    if (module_->IsResident(unit)) {
      resident_done_ = true;
      for (const auto& [waiting, was_fresh] : await_resident_) Report(waiting, was_fresh, so_far);
    } else if (!resident_done_ && manifest.has_resident_unit() &&
               kernels_of_.contains(manifest.resident_unit()) &&
               !manifest.units(unit).imports().empty()) {
      await_resident_.emplace_back(unit, fresh);
      return;
    }
    Report(unit, fresh, so_far);
  }

  void Report(uint32_t unit, bool fresh, const Units& so_far) {
    const std::vector<std::string_view>& kernels = kernels_of_.at(unit);
    if (const auto* refusal =
            FindRefusal(*module_, unit, v1::LINKAGE_STANDALONE, so_far.refusals)) {
      for (const std::string_view kernel : kernels) ReportFailure(kernel, refusal->second);
      return;
    }
    v1::WarmProgress progress;
    fresh ? progress.set_compiled(kernels.size()) : progress.set_cached(kernels.size());
    callbacks_.progress(progress);
  }

  void OnCompiled(const absl::Status& status, const Units& units) {
    if (!status.ok()) {
      Announce(/*silently=*/absl::IsNotFound(status));
      return callbacks_.done(status);
    }
    Announce();
    if (const Plan plan = MakePlan(*module_, whole_, units.refusals);
        module_->manifest().diagnostics().empty() && !plan.diagnostics.empty()) {
      v1::WarmProgress progress;
      progress.mutable_diagnostics()->Add(plan.diagnostics.begin(), plan.diagnostics.end());
      callbacks_.progress(progress);
    }
    for (const Request& request : requests_) {
      if (demand_.priority == Priority::kSpare && request.linkage == whole_.linkage) continue;
      Link(request, units);
    }
    OnLinked(absl::OkStatus());
  }

  void Link(const Request& request, const Units& units) {
    if (builder_.TouchResponse(request)) return;
    {
      const absl::MutexLock lock(mutex_);
      ++pending_;
    }
    builder_.Finish(
        module_, request, MakePlan(*module_, request, units.refusals), units, demand_,
        [self = shared_from_this()](const auto& product) { self->OnLinked(product.status()); });
  }

  void OnLinked(const absl::Status& status) {
    absl::ReleasableMutexLock lock(mutex_);
    link_status_.Update(status);
    if (--pending_ > 0) return;
    const absl::Status outcome = link_status_;
    lock.Release();
    callbacks_.done(outcome);
  }

  Builder& builder_;
  const Warmup warmup_;
  const Request whole_;
  std::vector<Request> requests_;
  const WarmCallbacks callbacks_;
  const Demand demand_;
  std::shared_ptr<const Module> module_;
  // The kernels that are wanted, by their unit, and those that fail without being compiled.
  std::map<uint32_t, std::vector<std::string_view>> kernels_of_;
  std::map<std::string, v1::KernelFailure> failures_;
  bool resident_done_ = false;
  std::vector<std::pair<uint32_t, bool>> await_resident_;

  absl::Mutex mutex_;
  bool announced_ ABSL_GUARDED_BY(mutex_) = false;
  // The links under way, and one more until all have been started.
  int pending_ ABSL_GUARDED_BY(mutex_) = 1;
  absl::Status link_status_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

std::vector<Request> RequestsOf(const Warmup& warmup, const Module& module) {
  if (warmup.selection) return *warmup.selection;
  std::vector<Request> all = {{warmup.source, warmup.variant}};
  if (module.manifest().has_resident_unit()) {
    all.push_back({warmup.source, warmup.variant, {}, v1::LINKAGE_RESIDENT});
  }
  for (const auto& kernel : module.manifest().kernels()) {
    if (!kernel.diagnostics().empty()) continue;
    all.push_back({warmup.source, warmup.variant, {kernel.name()}, v1::LINKAGE_IMPORTING});
  }
  return all;
}

void StartWarming(Builder& builder, Warmup warmup, Demand demand, const WarmCallbacks& callbacks) {
  std::make_shared<Warming>(builder, std::move(warmup), std::move(demand), callbacks)->Start();
}

}  // namespace ptxd::server
