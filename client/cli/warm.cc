#include <atomic>
#include <format>
#include <iostream>
#include <nlohmann/json.hpp>

#include "client/cli/batch.h"
#include "client/cli/commands.h"
#include "client/cli/files.h"
#include "client/cli/progress.h"
#include "client/cli/report.h"
#include "client/transport/grpc_transport.h"

namespace ptxd::client {
namespace {

// A kernel counts once for each target.
struct Totals {
  std::atomic<uint64_t> compiled = 0;
  std::atomic<uint64_t> cached = 0;
  Failures failures;
};

uint64_t Settled(const WarmProgress& progress) {
  return progress.compiled + progress.cached + progress.failures.size();
}

std::optional<Error> WarmAll(GrpcTransport& transport, const BatchOptions& options,
                             std::span<const Input> inputs, Totals& totals) {
  ProgressBar bar(inputs);
  const auto warm_file = [&](size_t file, const Source& source) -> std::optional<Error> {
    const std::string& path = inputs[file].path;
    uint64_t earlier_kernels = 0;
    for (size_t target = 0; target < options.targets.size(); ++target) {
      WarmProgress seen;
      const auto observe = [&](const WarmProgress& now) {
        seen = {.kernels = now.kernels, .compiled = now.compiled, .cached = now.cached};
        const double part = now.kernels == 0 ? 0 : 1.0 * Settled(now) / now.kernels;
        bar.Update(file, (target + part) / options.targets.size(), earlier_kernels + Settled(now));
      };
      const auto result =
          transport.Warm(source, {options.targets[target], options.wave_mode}, observe);
      if (!result.ok()) {
        if (StopsBatch(result.error()) || Settled(seen) >= seen.kernels) return result.error();
        totals.failures.AddKernel(path, {.diagnostics = {AsDiagnostic(result.error())}},
                                  seen.kernels - Settled(seen));
      } else if (!result->diagnostics.empty()) {
        totals.failures.AddFile(path, result->diagnostics);
      } else {
        for (const KernelFailure& failure : result->failures) {
          totals.failures.AddKernel(path, failure);
        }
      }
      totals.compiled += seen.compiled;
      totals.cached += seen.cached;
      earlier_kernels += seen.kernels;
    }
    return std::nullopt;
  };
  return ForEachFile(inputs, totals.failures, warm_file, [&](size_t file) { bar.Finish(file); });
}

}  // namespace

int RunWarm(GrpcTransport& transport, const BatchOptions& options) {
  const std::vector<Input> inputs = FindInputs(options.paths);
  Totals totals;
  if (const auto error = WarmAll(transport, options, inputs, totals)) return Report(*error);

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
                   {"targets", options.targets}};
    failures.AddTo(report);
    PrintJson(report);
  } else {
    std::cout << std::format("{}, {}, {}: {} compiled, {} cached, {} failed",
                             Count(inputs.size(), "file"), Count(options.targets.size(), "target"),
                             Count(kernels, "kernel"), compiled, cached, failures.kernels());
    if (failures.files() > 0) std::cout << "; " << Count(failures.files(), "file") << " refused";
    std::cout << '\n';
  }
  return failed == 0 ? kDone : kFailed;
}

}  // namespace ptxd::client
