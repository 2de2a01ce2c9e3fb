#include "server/engine/builder.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/synchronization/mutex.h>

#include <algorithm>
#include <utility>

#include "server/base/clock.h"
#include "server/base/log.h"
#include "server/engine/frames.h"

namespace ptxd::server {
namespace {

using v1::Label;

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
  Gather(std::shared_ptr<const Module> module, size_t count, Builder::Observer observer)
      : module_(std::move(module)), observer_(std::move(observer)), remaining_(count) {}

  void Add(uint32_t unit, const absl::StatusOr<Product>& product) {
    absl::ReleasableMutexLock lock(mutex_);
    Record(unit, product);
    if (--remaining_ > 0) return;
    const absl::Status status = status_;
    const Units units = std::move(units_);
    lock.Release();
    observer_.done(status, units);
  }

 private:
  void Record(uint32_t unit, const absl::StatusOr<Product>& product)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (!product.ok()) {
      if (RetryDelay(product.status())) status_.Update(product.status());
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
    if (observer_.on_unit) observer_.on_unit(unit, product->fresh, units_);
  }

  const std::shared_ptr<const Module> module_;
  const Builder::Observer observer_;
  absl::Mutex mutex_;
  size_t remaining_ ABSL_GUARDED_BY(mutex_);
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
  Units units_ ABSL_GUARDED_BY(mutex_);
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
  if (auto manifest = entries_.Get(Label::KIND_MANIFEST, key)) return done(Product{*manifest});
  const auto submit = [this, key, demand, done](const absl::StatusOr<Source>& source) {
    if (!source.ok()) return done(source.status());
    const auto run = [this, source = *source, caller = demand.caller()](Worker& worker) {
      return RunAnalysis(source, caller, worker);
    };
    pool_.Submit({key, demand, /*compiles=*/0, source->digest, run}, done);
  };
  entries_.Fetch(key, keys_.Label(Label::KIND_MANIFEST, digest), demand.is_urgent(),
                 [this, digest, demand, submit, done = std::move(done)](const auto& manifest) {
                   manifest ? done(Product{*manifest}) : WithSource(digest, demand, submit);
                 });
}

absl::StatusOr<std::shared_ptr<const Module>> Builder::Parse(const cache::Key& source,
                                                             const cache::Blob& manifest) {
  if (auto module = modules_.Find(source)) return module;
  auto module = Module::Parse(source, manifest.view());
  if (module.ok()) modules_.Add(source, *module);
  return module;
}

void Builder::Compile(const std::shared_ptr<const Module>& module, const Variant& variant,
                      const std::vector<uint32_t>& units, const Demand& demand,
                      const Observer& observer) {
  if (units.empty()) return observer.done(absl::OkStatus(), {});
  const auto gather = std::make_shared<Gather>(module, units.size(), observer);
  const auto submit = [=, this](const UnitFinder::Result& result,
                                const absl::StatusOr<Source>& source) {
    if (!source.ok()) return observer.done(source.status(), {});
    for (const auto& [unit, product] : result.found) gather->Add(unit, product);
    std::vector<uint32_t> missing = result.missing;
    std::ranges::stable_sort(missing, std::greater(),
                             [&](uint32_t unit) { return module->EffortOf(unit); });
    for (const uint32_t unit : missing) {
      SubmitUnit({module, *source, unit, variant, demand, missing.size()},
                 /*share_with_other_sources=*/true,
                 [gather, unit](const auto& product) { gather->Add(unit, product); });
    }
    if (observer.on_queued) observer.on_queued();
  };
  finder_.FindAll(module, variant, units, demand.is_urgent(), [=, this](const auto& result) {
    if (result.missing.empty()) return submit(result, Source{});
    WithSource(module->source(), demand, std::bind_front(submit, result));
  });
}

void Builder::Finish(const std::shared_ptr<const Module>& module, const Request& request, Plan plan,
                     const Units& units, const Demand& demand, ProductCallback done) {
  const cache::Key key = keys_.Response(request);
  const auto keep = [this, key, request](const Plan& plan, std::string_view output) {
    return KeepProduct(key, keys_.ResponseLabel(request),
                       EncodeFrames(pool_.fingerprint(), plan, output));
  };
  if (!plan.has_output) return done(keep(plan, {}));

  const bool links = request.format == v1::FORMAT_HSACO;
  std::vector<cache::Blob> objects;
  for (size_t i = 0; links && i < plan.units.size(); ++i)
    objects.push_back(units.objects.at(plan.units[i]));

  const WorkerPool::Task task{cache::MakeKey({key.view(), absl::StrJoin(plan.units, ",")}), demand,
                              links ? 0 : plan.units.size(), module->source()};
  auto run = [=, this, plan = std::move(plan), objects = std::move(objects)](
                 const std::optional<Source>& source, Worker& worker) -> absl::StatusOr<Product> {
    if (auto frames = entries_.Get(Label::KIND_RESPONSE, key)) return Product{*frames};
    const auto result =
        worker.Run(FinishingJob(*module, request, plan, objects), source ? &*source : nullptr);
    if (!result.ok()) {
      monitor_.NoteFailure(demand.caller(), {}, request.variant.target, result.status().message());
      return result.status();
    }
    if (result->has_refusal()) {
      return Product{cache::Blob(result->refusal().SerializeAsString()), module->source(), true};
    }
    if (!result->has_output()) return WrongAnswer();
    return keep(plan, result->output());
  };
  const auto submit = [this, task, done,
                       run = std::move(run)](const std::optional<Source>& source) {
    WorkerPool::Task whole = task;
    whole.run = std::bind_front(run, source);
    pool_.Submit(std::move(whole), done);
  };
  if (links) return submit(std::nullopt);
  WithSource(module->source(), demand, [submit, done = std::move(done)](const auto& source) {
    source.ok() ? submit(*source) : done(source.status());
  });
}

bool Builder::TouchResponse(const Request& request) {
  return entries_.Touch(Label::KIND_RESPONSE, keys_.Response(request));
}

void Builder::WithSource(const cache::Key& digest, const Demand& demand,
                         const Sources::Callback& done) {
  if (demand.caller().user.right >= Right::kCompile)
    return sources_.Find(digest, keys_.tenant(), demand.is_urgent(), done);
  done(absl::PermissionDeniedError("this is not cached, and the role reader may not compile"));
}

absl::StatusOr<Product> Builder::RunAnalysis(const Source& source, const Caller& caller,
                                             Worker& worker) {
  const cache::Key key = keys_.Manifest(source.digest);
  if (auto manifest = entries_.Get(Label::KIND_MANIFEST, key)) return Product{*manifest};
  worker::Job job;
  job.mutable_analyze();
  const auto result = worker.Run(std::move(job), &source);
  if (!result.ok()) {
    monitor_.NoteFailure(caller, {}, {}, result.status().message());
    return result.status();
  }
  if (!result->has_manifest()) return WrongAnswer();
  monitor_.NoteRefusal(caller, {}, {}, result->manifest().diagnostics());
  for (const v1::Manifest::Kernel& kernel : result->manifest().kernels()) {
    monitor_.NoteRefusal(caller, kernel.name(), {}, kernel.diagnostics());
  }
  return KeepProduct(key, keys_.Label(Label::KIND_MANIFEST, source.digest),
                     result->manifest().SerializeAsString());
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
  if (auto product = finder_.FindHere(*task.module, task.unit, task.variant)) return *product;
  worker::Job job = JobFor(task.variant);
  job.mutable_compile()->set_unit(task.unit);
  const absl::Duration start = Uptime();
  auto result = worker.Run(std::move(job), &task.source);
  const absl::Duration time = Uptime() - start;

  const Caller& caller = task.demand.caller();
  const std::string_view kernel = task.module->KernelOf(task.unit);
  const char* outcome = result.ok() && result->has_output() ? "compiled" : "refused";
  Log(result.ok() ? LogLevel::kInfo : LogLevel::kWarning, result.ok() ? outcome : "not compiled",
      {{"request_id", caller.request_id},
       {"source", absl::BytesToHexString(task.source.digest.view())},
       {"kernel", std::string(kernel)},
       {"target", task.variant.target},
       {"ms", absl::ToInt64Milliseconds(time)},
       {"error", std::string(result.status().message())}});
  if (!result.ok()) {
    monitor_.NoteFailure(caller, kernel, task.variant.target, result.status().message());
    return result.status();
  }
  if (!result->has_output() && !result->has_refusal()) return WrongAnswer();
  ++compiles_;
  monitor_.NoteCompile(time, result->has_output() ? task.module->EffortOf(task.unit) : 0);
  const auto label = [&](Label::Kind kind) {
    return keys_.Label(kind, task.source.digest, task.variant, kernel);
  };
  if (result->has_output()) {
    return KeepProduct(keys_.Object(task.digest(), task.variant), label(Label::KIND_UNIT),
                       std::move(*result->mutable_output()));
  }
  monitor_.NoteRefusal(caller, kernel, task.variant.target, result->refusal().diagnostics());
  Product refusal = KeepProduct(keys_.Refusal(task.source.digest, task.digest(), task.variant),
                                label(Label::KIND_REFUSAL), result->refusal().SerializeAsString());
  refusal.refused_in = task.source.digest;
  return refusal;
}

Product Builder::KeepProduct(const cache::Key& key, const Label& label, std::string bytes) {
  Product product{.bytes = cache::Blob(std::move(bytes)), .fresh = true};
  entries_.Keep(key, label, product.bytes);
  return product;
}

std::vector<v1::Diagnostic> DiagnosticsOf(const Product& refusal) {
  worker::Result::Refusal message;
  if (!message.ParseFromString(refusal.bytes.view())) return {};
  return {message.diagnostics().begin(), message.diagnostics().end()};
}

}  // namespace ptxd::server
