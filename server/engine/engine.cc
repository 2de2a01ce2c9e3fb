#include "server/engine/engine.h"

#include <utility>

#include "server/engine/explain.h"
#include "server/engine/frames.h"
#include "server/engine/kept.h"
#include "server/engine/plan.h"

namespace ptxd::server {
namespace {

constexpr int kExecutorThreads = 4;
constexpr absl::Duration kFlushTime = absl::Seconds(10);

// Never withdrawn: a client that gave up on an answer tends to ask for it again.
Demand Interactive(Caller caller) { return Demand::For(std::move(caller), Priority::kInteractive); }

}  // namespace

// Makes one response that the store lacks. Its steps follow one another, each on any thread.
class Engine::Translation : public std::enable_shared_from_this<Translation> {
 public:
  Translation(Engine& engine, Request request, Demand demand, AnswerCallback done)
      : engine_(engine),
        builder_(engine.TenantOf(demand.caller().user).builder),
        request_(std::move(request)),
        demand_(std::move(demand)),
        done_(std::move(done)) {}

  void Start() {
    builder_.Analyze(request_.source, demand_, [self = shared_from_this()](const auto& product) {
      self->OnManifest(product);
    });
  }

 private:
  bool links() const { return request_.format == v1::FORMAT_HSACO; }

  void OnManifest(const absl::StatusOr<Product>& manifest) {
    if (!manifest.ok()) return done_(manifest.status());
    auto module = builder_.Parse(request_.source, manifest->bytes);
    if (!module.ok()) return done_(module.status());
    module_ = *std::move(module);
    plan_ = MakePlan(*module_, request_);
    // With no units, reading the source is all the work that there is.
    worked_ = manifest->fresh && plan_.units.empty();
    for (const v1::KernelFailure& failure : plan_.failures) {
      if (module_->FindKernel(failure.kernel()) != nullptr) continue;
      engine_.monitor_.NoteFailure(demand_.caller(), failure.kernel(), request_.variant.target,
                                   failure.diagnostics(0).message());
    }
    // What can be made here with no compile does not wait for the shared tier.
    if (!engine_.entries_.is_shared() || !plan_.has_output ||
        (links() && builder_.finder().HasAllHere(*module_, request_.variant, plan_.units))) {
      return Make();
    }
    engine_.entries_.Fetch(builder_.keys().Response(request_),
                           builder_.keys().ResponseLabel(request_),
                           /*urgent=*/true, [self = shared_from_this()](const auto& frames) {
                             frames ? self->done_(Answer{*frames, true}) : self->Make();
                           });
  }

  void Make() { links() ? Compile() : Finish({}); }

  void Compile() {
    compiled_ = true;
    const auto done = [self = shared_from_this()](const absl::Status& status, const Units& units) {
      if (!status.ok()) return self->done_(status);
      self->worked_ |= units.fresh;
      self->plan_ = MakePlan(*self->module_, self->request_, units.refusals);
      self->Finish(units);
    };
    builder_.Compile(module_, request_.variant, plan_.units, demand_, {.done = done});
  }

  void Finish(const Units& units) {
    builder_.Finish(
        module_, request_, plan_, units, demand_,
        [self = shared_from_this()](const auto& product) { self->OnFinished(product); });
  }

  void OnFinished(const absl::StatusOr<Product>& product) {
    if (!product.ok()) return done_(product.status());
    worked_ |= product->fresh && !links() && plan_.has_output;
    if (!product->refused_in) return done_(Answer{product->bytes, !worked_});
    // A text is refused as a whole. Compiling tells which of its units are to blame.
    if (!compiled_) return Compile();
    plan_ = {.diagnostics = DiagnosticsOf(*product)};
    Finish({});
  }

  Engine& engine_;
  Builder& builder_;
  const Request request_;
  const Demand demand_;
  const AnswerCallback done_;
  std::shared_ptr<const Module> module_;
  Plan plan_;
  bool compiled_ = false;
  bool worked_ = false;
};

Engine::Engine(Entries& entries, WorkerPool& pool, UsageLog& usage, Monitor& monitor)
    : entries_(entries),
      pool_(pool),
      usage_(usage),
      monitor_(monitor),
      sources_(entries),
      executor_(kExecutorThreads) {}

Engine::~Engine() {
  pool_.Stop();
  entries_.Close(kFlushTime);
}

Engine::Tenant& Engine::TenantOf(const User& user) {
  const absl::MutexLock lock(tenants_mutex_);
  return tenants_.try_emplace(user.tenant, *this, user.tenant).first->second;
}

bool Engine::HasSource(const cache::Key& digest, const User& user) {
  return entries_.Get(v1::Label::KIND_SOURCE, SourceKey(digest, user.tenant)).has_value();
}

bool Engine::TouchSource(const cache::Key& digest, const User& user) {
  return entries_.Touch(v1::Label::KIND_SOURCE, SourceKey(digest, user.tenant));
}

void Engine::Upload(Source source, const User& user, std::function<void()> done) {
  executor_.Post([this, source = std::move(source), tenant = user.tenant, done = std::move(done)] {
    sources_.Add(source, tenant);
    done();
  });
}

void Engine::GetManifest(const cache::Key& source, Caller caller, ProductCallback done) {
  Builder& builder = TenantOf(caller.user).builder;
  builder.Analyze(source, Interactive(std::move(caller)), std::move(done));
}

std::optional<Engine::Answer> Engine::FindAnswer(const Request& request, const User& user) {
  Tenant& tenant = TenantOf(user);
  auto frames = entries_.Get(v1::Label::KIND_RESPONSE, tenant.builder.keys().Response(request));
  if (!frames) return std::nullopt;
  const auto header = ReadHeader(frames->view());
  ++tenant.hits;
  monitor_.NoteHits(1, header.effort());
  if (header.size() > 0) NoteUse(request, user);
  return Answer{*std::move(frames), true};
}

void Engine::Translate(Request request, Caller caller, AnswerCallback done) {
  Tenant& tenant = TenantOf(caller.user);
  const bool may_compile = caller.user.right >= Right::kCompile;
  const Flight flight(tenant.builder.keys().Response(request), may_compile);
  if (request.compile_ahead && may_compile) {
    done = [&tenant, done, source = request.source, variant = request.variant](const auto& answer) {
      done(answer);
      if (answer.ok()) tenant.lookahead.Add(source, variant);
    };
  }
  {
    const absl::MutexLock lock(mutex_);
    std::vector<AnswerCallback>& waiters = flights_[flight];
    waiters.emplace_back(
        [this, request, user = caller.user, done = std::move(done)](const auto& answer) {
          if (answer.ok() && ReadHeader(answer->frames.view()).size() > 0) NoteUse(request, user);
          done(answer);
        });
    if (waiters.size() > 1) return;
  }
  const auto land = std::bind_front(&Engine::Land, this, std::ref(tenant), request.source, flight);
  const auto translation = std::make_shared<Translation>(*this, std::move(request),
                                                         Interactive(std::move(caller)), land);
  executor_.Post([translation] { translation->Start(); });
}

void Engine::Land(Tenant& tenant, const cache::Key& source, const Flight& flight,
                  const absl::StatusOr<Answer>& answer) {
  std::vector<AnswerCallback> waiters;
  {
    const absl::MutexLock lock(mutex_);
    waiters = std::move(flights_.extract(flight).mapped());
  }
  if (answer.ok()) entries_.NoteAnswered(source, tenant.builder.keys().tenant());
  if (answer.ok() && answer->cached) {
    tenant.hits += waiters.size();
    monitor_.NoteHits(waiters.size(), ReadHeader(answer->frames.view()).effort());
  } else if (!absl::IsNotFound(answer.status()) && !RetryDelay(answer.status())) {
    // A client that is told to upload or to wait asks again, and is counted then.
    tenant.misses += waiters.size();
    monitor_.NoteMisses(waiters.size());
  }
  for (const AnswerCallback& waiter : waiters) waiter(answer);
}

void Engine::Warm(Warmup warmup, Caller caller, std::stop_token cancelled,
                  WarmCallbacks callbacks) {
  // The first kernel that works shows the module to be worth rebuilding.
  callbacks.progress = [this, unnoted = std::optional(warmup), user = caller.user,
                        progress = callbacks.progress](const v1::WarmProgress& update) mutable {
    if (unnoted && update.compiled() + update.cached() > 0) {
      usage_.NoteWarming(*std::exchange(unnoted, {}), user);
    }
    progress(update);
  };
  callbacks.done = [this, warmup, user = caller.user,
                    done = callbacks.done](const absl::Status& status) {
    status.ok() ? VerifyWarm(warmup, user, done) : done(status);
  };
  const Demand demand = Demand::For(std::move(caller), Priority::kBackground, std::move(cancelled));
  executor_.Post([this, demand, warmup = std::move(warmup), callbacks = std::move(callbacks)] {
    StartWarming(TenantOf(demand.caller().user).builder, warmup, demand, callbacks);
  });
}

void Engine::VerifyWarm(Warmup warmup, const User& user,
                        std::function<void(const absl::Status&)> done) {
  executor_.Post([this, &builder = TenantOf(user).builder, warmup = std::move(warmup),
                  done = std::move(done)] { CheckKept(builder, entries_, warmup, done); });
}

void Engine::Explain(Request request, Caller caller, ExplainCallback done) {
  Builder& builder = TenantOf(caller.user).builder;
  const cache::Key source = request.source;
  const auto explain = [this, &builder, request = std::move(request),
                        done](const cache::Blob& manifest) {
    const auto module = builder.Parse(request.source, manifest);
    if (!module.ok()) return done(module.status());
    const auto answer = [=, this, &builder](const UnitFinder::Result&) {
      done(server::Explain(entries_.local(), **module, request, builder.keys().tenant(),
                           usage_.fingerprints()));
    };
    if (!entries_.is_shared()) return answer({});
    // What the shared tier has would hit, so it is brought here first.
    builder.finder().FindAll(*module, request.variant, MakePlan(**module, request).units,
                             /*urgent=*/false, answer);
  };
  builder.Analyze(source, Interactive(std::move(caller)),
                  [this, explain, done = std::move(done)](const auto& manifest) {
                    if (!manifest.ok()) return done(manifest.status());
                    executor_.Post(std::bind_front(explain, manifest->bytes));
                  });
}

void Engine::ListUsage(const User& user, std::function<void(const std::vector<v1::Usage>&)> done) {
  executor_.Post([this, user, done = std::move(done)] { done(usage_.ListFor(user)); });
}

void Engine::NoteReuse(const Request& request, const User& user) {
  TenantOf(user).builder.TouchResponse(request);
  if (TouchSource(request.source, user)) usage_.Note(request, user, 1);
}

// A hit does not read the source, which would otherwise be the first to be evicted.
void Engine::NoteUse(const Request& request, const User& user) {
  TouchSource(request.source, user);
  usage_.Note(request, user, 1);
}

Snapshot Engine::TakeSnapshot() const {
  return {fingerprint(), monitor_.GetReport(), entries_.local().GetStats(), pool_.GetStats(),
          entries_.shared_stats()};
}

v1::Stats Engine::GetStats(const User& user) {
  const Snapshot now = TakeSnapshot();
  const Tenant& tenant = TenantOf(user);
  v1::Stats stats;
  stats.set_hits(user.is_operator() ? now.events.hits : tenant.hits.load());
  stats.set_misses(user.is_operator() ? now.events.misses : tenant.misses.load());
  stats.set_compiles(user.is_operator() ? now.events.compiles : tenant.builder.compiles());
  stats.set_entries(now.store.entries);
  stats.set_bytes(now.store.bytes);
  stats.set_evictions(now.store.evictions);
  stats.set_worker_deaths(now.pool.deaths);
  stats.set_queued(now.pool.all_queued());
  stats.set_damaged(now.store.damaged);
  if (now.shared) {
    stats.set_shared_reads(now.shared->reads.hits);
    stats.set_shared_writes(now.shared->writes.written);
    stats.set_shared_backlog(now.shared->writes.backlog);
  }
  return stats;
}

}  // namespace ptxd::server
