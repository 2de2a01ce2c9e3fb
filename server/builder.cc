#include "server/builder.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/synchronization/mutex.h>

#include <algorithm>
#include <utility>

#include "server/frames.h"
#include "server/keep.h"

namespace ptxd::server {
namespace {

absl::Status WrongAnswer() {
  return absl::InternalError("the worker gave the wrong kind of answer");
}

worker::Job JobFor(const Variant& variant) {
  worker::Job job;
  job.set_target(variant.target);
  job.set_wave_mode(variant.wave_mode);
  return job;
}

worker::Job FinishingJob(const Module& module, const Request& request, const Plan& plan,
                         const std::vector<cache::Blob>& objects) {
  worker::Job job = JobFor(request.variant);
  if (request.format != v1::FORMAT_HSACO) {
    job.mutable_dump()->mutable_units()->Add(plan.units.begin(), plan.units.end());
    job.mutable_dump()->set_format(request.format);
    return job;
  }
  worker::Job::Link& link = *job.mutable_link();
  for (size_t i = 0; i < plan.units.size(); ++i) {
    worker::Job::Link::Input& input = *link.add_inputs();
    input.set_object(objects[i].view());
    for (const uint32_t variable : module.manifest().units(plan.units[i]).imports()) {
      input.add_imports(module.manifest().variables(variable).name());
    }
    if (module.IsResident(plan.units[i])) link.set_has_variables(true);
  }
  return job;
}

// Collects the units of one Compile call.
class Gather {
 public:
  Gather(std::shared_ptr<const Module> module, size_t count, Builder::UnitObserver observer,
         Builder::UnitsCallback done)
      : module_(std::move(module)),
        observer_(std::move(observer)),
        done_(std::move(done)),
        remaining_(count) {}

  void Add(uint32_t unit, const absl::StatusOr<Product>& product) {
    {
      const absl::MutexLock lock(mutex_);
      Record(unit, product);
      if (--remaining_ > 0) return;
    }
    done_(status_, units_);
  }

 private:
  void Record(uint32_t unit, const absl::StatusOr<Product>& product) {
    if (!product.ok()) {
      if (!status_.ok()) return;
      status_ = {product.status().code(),
                 absl::StrCat(product.status().message(), " while compiling ",
                              module_->DescribeUnit(unit))};
      return;
    }
    if (product->refused_in) {
      units_.refusals[unit] = DiagnosticsOf(*product);
    } else {
      units_.objects[unit] = product->bytes;
    }
    units_.fresh |= product->fresh;
    if (observer_) observer_(unit, product->fresh, units_);
  }

  const std::shared_ptr<const Module> module_;
  const Builder::UnitObserver observer_;
  const Builder::UnitsCallback done_;
  absl::Mutex mutex_;
  size_t remaining_;
  absl::Status status_;
  Units units_;
};

}  // namespace

struct Builder::UnitTask {
  std::string_view digest() const { return module->manifest().units(unit).digest(); }

  std::shared_ptr<const Module> module;
  Source source;
  uint32_t unit;
  Variant variant;
  Demand demand;
  size_t compiles;
};

// Every task looks in the store again when it starts: an equal one may have ended between the
// caller's look and Submit.

void Builder::Analyze(const cache::Key& digest, const Demand& demand, ProductCallback done) {
  const cache::Key key = keys_.Manifest(digest);
  if (auto manifest = store_.Get(key)) return done(Product{.bytes = *manifest});
  const auto source = sources_.Find(digest);
  if (!source.ok()) return done(source.status());
  auto run = [this, key, source = *source](Worker& worker) -> absl::StatusOr<Product> {
    if (auto manifest = store_.Get(key)) return Product{.bytes = *manifest};
    worker::Job job;
    job.mutable_analyze();
    const auto result = worker.Run(std::move(job), &source);
    if (!result.ok()) return result.status();
    if (!result->has_manifest()) return WrongAnswer();
    return KeepProduct(key, result->manifest().SerializeAsString());
  };
  pool_.Submit({key, demand, /*compiles=*/0, digest, std::move(run)}, std::move(done));
}

void Builder::Compile(const std::shared_ptr<const Module>& module, const Variant& variant,
                      const std::vector<uint32_t>& units, const Demand& demand,
                      UnitObserver observer, UnitsCallback done) {
  if (units.empty()) return done(absl::OkStatus(), {});
  std::vector<std::pair<uint32_t, Product>> found;
  std::vector<uint32_t> missing;
  for (const uint32_t unit : units) {
    if (auto product = FindUnit(*module, unit, variant)) {
      found.emplace_back(unit, *std::move(product));
    } else {
      missing.push_back(unit);
    }
  }
  const auto source = missing.empty() ? Source{} : sources_.Find(module->source());
  if (!source.ok()) return done(source.status(), {});

  const auto gather =
      std::make_shared<Gather>(module, units.size(), std::move(observer), std::move(done));
  for (const auto& [unit, product] : found) gather->Add(unit, product);
  std::ranges::stable_sort(missing, std::greater(),
                           [&](uint32_t unit) { return module->manifest().units(unit).weight(); });
  for (const uint32_t unit : missing) {
    SubmitUnit({module, *source, unit, variant, demand, missing.size()},
               /*share_with_other_sources=*/true,
               [gather, unit](const auto& product) { gather->Add(unit, product); });
  }
}

void Builder::Finish(const std::shared_ptr<const Module>& module, const Request& request, Plan plan,
                     const Units& units, const Demand& demand, ProductCallback done) {
  const cache::Key key = keys_.Response(request);
  if (!plan.has_output) return done(KeepProduct(key, EncodeFrames(pool_.fingerprint(), plan, {})));

  const bool links = request.format == v1::FORMAT_HSACO;
  std::vector<cache::Blob> objects;
  std::optional<Source> source;
  if (links) {
    for (const uint32_t unit : plan.units) objects.push_back(units.objects.at(unit));
  } else if (auto found = sources_.Find(module->source()); found.ok()) {
    source = *std::move(found);
  } else {
    return done(found.status());
  }

  const cache::Key task_key = cache::MakeKey({key.view(), absl::StrJoin(plan.units, ",")});
  const size_t compiles = links ? 0 : plan.units.size();
  auto run = [this, key, module, request, source, plan = std::move(plan),
              objects = std::move(objects)](Worker& worker) -> absl::StatusOr<Product> {
    if (auto frames = store_.Get(key)) return Product{.bytes = *frames};
    const auto result =
        worker.Run(FinishingJob(*module, request, plan, objects), source ? &*source : nullptr);
    if (!result.ok()) return result.status();
    if (result->has_refusal()) {
      return Product{cache::Blob(result->refusal().SerializeAsString()), module->source(), true};
    }
    if (!result->has_output()) return WrongAnswer();
    return KeepProduct(key, EncodeFrames(pool_.fingerprint(), plan, result->output()));
  };
  pool_.Submit({task_key, demand, compiles, module->source(), std::move(run)}, std::move(done));
}

std::optional<Product> Builder::FindUnit(const Module& module, uint32_t unit,
                                         const Variant& variant) {
  const std::string_view digest = module.manifest().units(unit).digest();
  if (auto object = store_.Get(keys_.Object(digest, variant))) return Product{.bytes = *object};
  if (auto refusal = store_.Get(keys_.Refusal(module.source(), digest, variant))) {
    return Product{.bytes = *refusal, .refused_in = module.source()};
  }
  return std::nullopt;
}

void Builder::SubmitUnit(const UnitTask& task, bool share_with_other_sources,
                         ProductCallback done) {
  const cache::Key key = share_with_other_sources
                             ? keys_.Object(task.digest(), task.variant)
                             : keys_.Refusal(task.source.digest, task.digest(), task.variant);
  pool_.Submit(
      {key, task.demand, task.compiles, task.source.digest,
       [this, task](Worker& worker) { return RunUnit(task, worker); }},
      [this, task, done = std::move(done)](const absl::StatusOr<Product>& product) {
        // The task that we joined was refused at places in another source.
        if (product.ok() && product->refused_in && product->refused_in != task.source.digest) {
          return SubmitUnit(task, /*share_with_other_sources=*/false, done);
        }
        done(product);
      });
}

absl::StatusOr<Product> Builder::RunUnit(const UnitTask& task, Worker& worker) {
  if (auto product = FindUnit(*task.module, task.unit, task.variant)) return *product;
  worker::Job job = JobFor(task.variant);
  job.mutable_compile()->set_unit(task.unit);
  auto result = worker.Run(std::move(job), &task.source);
  if (!result.ok()) return result.status();
  if (!result->has_output() && !result->has_refusal()) return WrongAnswer();
  ++compiles_;
  if (result->has_output()) {
    return KeepProduct(keys_.Object(task.digest(), task.variant),
                       std::move(*result->mutable_output()));
  }
  Product refusal = KeepProduct(keys_.Refusal(task.source.digest, task.digest(), task.variant),
                                result->refusal().SerializeAsString());
  refusal.refused_in = task.source.digest;
  return refusal;
}

Product Builder::KeepProduct(const cache::Key& key, std::string bytes) {
  Keep(store_, key, bytes);
  return {.bytes = cache::Blob(std::move(bytes)), .fresh = true};
}

std::vector<v1::Diagnostic> DiagnosticsOf(const Product& refusal) {
  worker::Result::Refusal message;
  if (!message.ParseFromString(refusal.bytes.view())) return {};
  return {message.diagnostics().begin(), message.diagnostics().end()};
}

}  // namespace ptxd::server
