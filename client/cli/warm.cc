#include "client/cli/warm.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <format>
#include <iostream>
#include <mutex>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "client/cli/batch.h"
#include "client/cli/inputs.h"
#include "client/cli/progress.h"
#include "client/cli/report.h"

namespace ptxd::client {
namespace {

constexpr const char* kSourceGone = "not kept: the daemon no longer has its PTX";

// A kernel counts once for each target.
struct Totals {
  std::atomic<uint64_t> compiled = 0;
  std::atomic<uint64_t> cached = 0;
  // Modules in use whose PTX the daemon no longer has.
  std::atomic<uint64_t> evicted = 0;
  // Of the files that failed, those that the cache does not hold.
  uint64_t not_kept = 0;
  Failures failures;
};

// Keeps modules that are in flight together from overtaking each other on their way to the daemon's
// queue.
class Turns {
 public:
  void Await(size_t turn) {
    std::unique_lock lock(mutex_);
    moved_.wait(lock, [&] { return next_ >= turn; });
  }
  void Pass(size_t turn) {
    const std::lock_guard lock(mutex_);
    next_ = std::max(next_, turn + 1);
    moved_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable moved_;
  size_t next_ = 0;
};

uint64_t Settled(const WarmProgress& progress) {
  return progress.compiled + progress.cached + progress.failures.size();
}

class Warmer {
 public:
  Warmer(GrpcTransport& transport, const BatchOptions& options, const WarmHooks& hooks,
         std::span<const Input> inputs, Totals& totals)
      : transport_(transport),
        options_(options),
        hooks_(hooks),
        inputs_(inputs),
        totals_(totals),
        warmed_(inputs.size()),
        bar_(inputs) {}

  std::optional<Error> Run() {
    std::optional<Error> error = ForEachFile(
        inputs_, totals_.failures,
        [&](size_t index, const Source& source) { return WarmModule(index, source); },
        [&](size_t index) {
          turns_.Pass(index);
          bar_.Finish(index);
        });
    for (size_t index = 0; !error && hooks_.must_be_kept && index < inputs_.size(); ++index) {
      error = CheckKept(index);
    }
    return error;
  }

 private:
  // What was done for one input.
  struct Warmed {
    std::string digest;
    std::vector<WarmRequest> requests;
    std::optional<Error> not_kept;
  };

  // The daemon checks each call's results, but a later call may have evicted them.
  std::optional<Error> CheckKept(size_t index) {
    Warmed& warmed = warmed_[index];
    const Source source{warmed.digest, [] { return Error{ErrorKind::kInternal, kSourceGone}; }};
    std::optional<Error> error = warmed.not_kept;
    for (WarmRequest& request : warmed.requests) {
      if (error) break;
      request.verify = true;
      const auto result = transport_.Warm(source, request, [](const WarmProgress&) {});
      if (!result.ok()) error = result.error();
    }
    if (!error || StopsBatch(*error)) return error;
    const std::string& name = inputs_[index].name;
    totals_.not_kept += IsNotKept(*error) && !totals_.failures.has_file(name);
    totals_.failures.AddFile(name, {AsDiagnostic(*error)});
    return std::nullopt;
  }

  std::optional<Error> WarmModule(size_t index, const Source& source) {
    if (options_.from_cache) turns_.Await(index);
    const Input& input = inputs_[index];
    ProgressBar::Share share;
    for (const std::string& target : options_.targets) {
      const WarmRequest request{target, options_.wave_mode.value_or(input.wave_mode.value_or(0)),
                                input.outputs};
      std::optional<Error> error = WarmTarget(index, source, request, share);
      if (!error && hooks_.warmed) error = hooks_.warmed(source, request);
      if (error && error->kind == ErrorKind::kRefused && input.file.empty()) {
        ++totals_.evicted;
        break;
      }
      if (error) return error;
    }
    return std::nullopt;
  }

  std::optional<Error> WarmTarget(size_t index, const Source& source, const WarmRequest& request,
                                  ProgressBar::Share& share) {
    const std::string& name = inputs_[index].name;
    const ProgressBar::Share before = share;
    WarmProgress seen;
    const auto result = transport_.Warm(source, request, [&](const WarmProgress& now) {
      turns_.Pass(index);
      seen.kernels = now.kernels;
      seen.compiled = now.compiled;
      seen.cached = now.cached;
      // A call that is made again starts a new list.
      seen.failures.resize(std::min(seen.failures.size(), now.failures.size()));
      seen.failures.insert(seen.failures.end(), now.failures.begin() + seen.failures.size(),
                           now.failures.end());
      const double each = 1.0 / std::max(now.kernels, 1U) / options_.targets.size();
      share = {before.done + each * Settled(now),
               before.cached + each * (Settled(now) - now.compiled), before.kernels + Settled(now)};
      bar_.Update(index, share);
    });
    if (!result.ok() && IsNotKept(result.error())) {
      warmed_[index].not_kept = result.error();
    } else if (!result.ok()) {
      if (StopsBatch(result.error()) || Settled(seen) >= seen.kernels) return result.error();
      totals_.failures.AddKernel(name, {.diagnostics = {AsDiagnostic(result.error())}},
                                 seen.kernels - Settled(seen));
    } else if (!result->diagnostics.empty()) {
      totals_.failures.AddFile(name, result->diagnostics);
      seen.failures.clear();
    } else {
      warmed_[index].digest = source.digest;
      warmed_[index].requests.push_back(request);
    }
    for (const KernelFailure& failure : seen.failures) totals_.failures.AddKernel(name, failure);
    totals_.compiled += seen.compiled;
    totals_.cached += seen.cached;
    return std::nullopt;
  }

  GrpcTransport& transport_;
  const BatchOptions& options_;
  const WarmHooks& hooks_;
  const std::span<const Input> inputs_;
  Totals& totals_;
  std::vector<Warmed> warmed_;
  ProgressBar bar_;
  Turns turns_;
};

Result<std::vector<Input>> ChooseInputs(GrpcTransport& transport, const BatchOptions& options) {
  if (!options.from_cache) return FindInputs(options.paths);
  Result<std::vector<Usage>> usage = transport.ListUsage();
  if (!usage.ok()) return usage.error();
  if (options.wave_mode) {
    for (Usage& one : *usage) one.wave_mode = *options.wave_mode;
  }
  return InputsInUse(*usage);
}

int PrintReport(const BatchOptions& options, std::span<const Input> inputs, const Totals& totals) {
  const Failures& failures = totals.failures;
  const uint64_t compiled = totals.compiled;
  const uint64_t cached = totals.cached;
  const uint64_t kernels = compiled + cached + failures.kernels();
  const uint64_t failed = failures.kernels() + failures.files();
  std::cerr << failures.DescribeFiles() << failures.DescribeCauses();
  if (options.json) {
    Json report = {{"kernels", kernels},
                   {"compiled", compiled},
                   {"cached", cached},
                   {"failed", failed},
                   {"failed_kernels", failures.kernels()},
                   {"failed_files", failures.files()},
                   {"files", inputs.size()},
                   {"evicted", totals.evicted.load()},
                   {"not_kept", totals.not_kept},
                   {"targets", options.targets}};
    failures.AddTo(report);
    PrintJson(report);
  } else {
    std::cout << std::format("{}, {}, {}: {} compiled, {} cached, {} failed", CountInputs(inputs),
                             Count(options.targets.size(), "target"), Count(kernels, "kernel"),
                             compiled, cached, failures.kernels());
    if (const uint64_t refused = failures.files() - totals.not_kept; refused > 0)
      std::cout << "; " << Count(refused, "file") << " refused";
    if (totals.not_kept > 0) std::cout << "; " << Count(totals.not_kept, "module") << " not kept";
    if (totals.evicted > 0)
      std::cout << "; " << Count(totals.evicted, "module") << " no longer stored";
    std::cout << '\n' << failures.Table();
  }
  return failed == 0 ? kDone : kFailed;
}

}  // namespace

int WarmAndReport(GrpcTransport& transport, const BatchOptions& options, const WarmHooks& hooks) {
  const Result<std::vector<Input>> inputs = ChooseInputs(transport, options);
  if (!inputs.ok()) return Report(inputs.error());
  Totals totals;
  std::optional<Error> error = Warmer(transport, options, hooks, *inputs, totals).Run();
  if (error) return Report(*error);
  if (hooks.finished) error = hooks.finished();
  const int status = PrintReport(options, *inputs, totals);
  return error ? Report(*error) : status;
}

int RunWarm(GrpcTransport& transport, const BatchOptions& options) {
  return WarmAndReport(transport, options, {.must_be_kept = true});
}

}  // namespace ptxd::client
