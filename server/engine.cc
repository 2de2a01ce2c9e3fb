#include "server/engine.h"

#include <utility>

#include "server/explain.h"
#include "server/frames.h"
#include "server/plan.h"

namespace ptxd::server {
namespace {

constexpr int kExecutorThreads = 4;
// Never withdrawn: a client that gave up on an answer tends to ask for it again.
const Demand kInteractive{Priority::kInteractive};

}  // namespace

// Makes one response that the store lacks. Its steps follow one another, each on any thread.
class Engine::Translation : public std::enable_shared_from_this<Translation> {
 public:
  Translation(Builder& builder, Request request, AnswerCallback done)
      : builder_(builder), request_(std::move(request)), done_(std::move(done)) {}

  void Start() {
    builder_.Analyze(
        request_.source, kInteractive,
        [self = shared_from_this()](const auto& product) { self->OnManifest(product); });
  }

 private:
  bool links() const { return request_.format == v1::FORMAT_HSACO; }

  void OnManifest(const absl::StatusOr<Product>& manifest) {
    if (!manifest.ok()) return done_(manifest.status());
    auto module = Module::Parse(request_.source, manifest->bytes.view());
    if (!module.ok()) return done_(module.status());
    module_ = *std::move(module);
    plan_ = MakePlan(*module_, request_);
    // With no units, reading the source is all the work that there is.
    worked_ = manifest->fresh && plan_.units.empty();
    links() ? Compile() : Finish({});
  }

  void Compile() {
    compiled_ = true;
    builder_.Compile(module_, request_.variant, plan_.units, kInteractive, nullptr,
                     [self = shared_from_this()](const absl::Status& status, const Units& units) {
                       if (!status.ok()) return self->done_(status);
                       self->worked_ |= units.fresh;
                       self->plan_ = MakePlan(*self->module_, self->request_, units.refusals);
                       self->Finish(units);
                     });
  }

  void Finish(const Units& units) {
    builder_.Finish(
        module_, request_, plan_, units, kInteractive,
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

  Builder& builder_;
  const Request request_;
  const AnswerCallback done_;
  std::shared_ptr<const Module> module_;
  Plan plan_;
  bool compiled_ = false;
  bool worked_ = false;
};

Engine::Engine(cache::Store& store, WorkerPool& pool, UsageLog& usage)
    : store_(store),
      pool_(pool),
      usage_(usage),
      sources_(store),
      builder_(store, sources_, pool),
      executor_(kExecutorThreads) {}

Engine::~Engine() { pool_.Stop(); }

void Engine::Upload(Source source, std::function<void()> done) {
  executor_.Post([this, source = std::move(source), done = std::move(done)] {
    sources_.Add(source);
    done();
  });
}

void Engine::GetManifest(const cache::Key& source, ProductCallback done) {
  builder_.Analyze(source, kInteractive, std::move(done));
}

void Engine::Translate(Request request, AnswerCallback done) {
  const cache::Key key = builder_.keys().Response(request);
  if (auto frames = store_.Get(key)) {
    ++hits_;
    if (HasOutput(frames->view())) NoteUse(request);
    return done(Answer{*std::move(frames), true});
  }
  if (request.compile_ahead) {
    done = [this, done, source = request.source, variant = request.variant](const auto& answer) {
      done(answer);
      if (answer.ok()) lookahead_.Add(source, variant);
    };
  }
  {
    const absl::MutexLock lock(mutex_);
    std::vector<AnswerCallback>& waiters = flights_[key];
    waiters.emplace_back([this, request, done = std::move(done)](const auto& answer) {
      if (answer.ok() && HasOutput(answer->frames.view())) NoteUse(request);
      done(answer);
    });
    if (waiters.size() > 1) return;
  }
  executor_.Post([this, key, request = std::move(request)]() mutable {
    std::make_shared<Translation>(builder_, std::move(request), [this, key](const auto& answer) {
      Land(key, answer);
    })->Start();
  });
}

void Engine::Land(const cache::Key& key, const absl::StatusOr<Answer>& answer) {
  std::vector<AnswerCallback> waiters;
  {
    const absl::MutexLock lock(mutex_);
    waiters = std::move(flights_.extract(key).mapped());
  }
  // A client that is told to upload asks again, and is counted then.
  if (!absl::IsNotFound(answer.status())) {
    (answer.ok() && answer->cached ? hits_ : misses_) += waiters.size();
  }
  for (const AnswerCallback& waiter : waiters) waiter(answer);
}

void Engine::Warm(Warmup warmup, WarmCallbacks callbacks) {
  executor_.Post([this, warmup = std::move(warmup), callbacks = std::move(callbacks)]() mutable {
    // The first kernel that works shows the module to be worth rebuilding.
    callbacks.progress =
        [this, unnoted = std::optional(warmup),
         progress = std::move(callbacks.progress)](const v1::WarmProgress& update) mutable {
          if (unnoted && update.compiled() + update.cached() > 0)
            usage_.NoteWarming(*std::exchange(unnoted, {}));
          progress(update);
        };
    StartWarming(builder_, store_, std::move(warmup), callbacks);
  });
}

void Engine::Explain(Request request, ExplainCallback done) {
  const cache::Key source = request.source;
  builder_.Analyze(
      source, kInteractive,
      [this, request = std::move(request), done = std::move(done)](const auto& manifest) {
        if (!manifest.ok()) return done(manifest.status());
        executor_.Post([this, request, done, bytes = manifest->bytes] {
          const auto module = Module::Parse(request.source, bytes.view());
          if (!module.ok()) return done(module.status());
          done(server::Explain(store_, **module, request, usage_.fingerprints()));
        });
      });
}

void Engine::ListUsage(std::function<void(const std::vector<v1::Usage>&)> done) {
  executor_.Post([this, done = std::move(done)] { done(usage_.List()); });
}

void Engine::NoteReuse(const Request& request) {
  store_.Touch(builder_.keys().Response(request));
  if (store_.Touch(SourceKey(request.source))) usage_.Note(request, 1);
}

// A hit does not read the source, which would otherwise be the first to be evicted.
void Engine::NoteUse(const Request& request) {
  store_.Touch(SourceKey(request.source));
  usage_.Note(request, 1);
}

v1::Stats Engine::GetStats() const {
  const cache::Store::Stats stored = store_.GetStats();
  v1::Stats stats;
  stats.set_hits(hits_);
  stats.set_misses(misses_);
  stats.set_compiles(builder_.compiles());
  stats.set_entries(stored.entries);
  stats.set_bytes(stored.bytes);
  stats.set_evictions(stored.evictions);
  stats.set_worker_deaths(pool_.deaths());
  return stats;
}

}  // namespace ptxd::server
