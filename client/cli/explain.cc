#include <algorithm>
#include <format>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>

#include "client/cli/batch.h"
#include "client/cli/commands.h"
#include "client/cli/inputs.h"
#include "client/cli/report.h"
#include "client/common/diagnostics.h"
#include "client/common/text.h"

namespace ptxd::client {
namespace {

constexpr size_t kNamesShown = 3;

// The parts of the key that differ, each with the value that is stored.
std::vector<std::pair<std::string, std::string>> Differences(const Explanation& one) {
  std::vector<std::pair<std::string, std::string>> parts;
  if (one.verdict == Explanation::kOtherContent) parts.emplace_back("content", "");
  if (one.stored_target) parts.emplace_back("target", *one.stored_target);
  if (one.stored_wave_mode && *one.stored_wave_mode < kWaveModes.size()) {
    parts.emplace_back("wave_mode", kWaveModes[*one.stored_wave_mode]);
  }
  if (one.stored_fingerprint) parts.emplace_back("toolchain", *one.stored_fingerprint);
  return parts;
}

std::string Outcome(const Explanation& one) {
  if (one.verdict == Explanation::kRefused) return "refused";
  return one.verdict == Explanation::kHit ? "hit" : "miss";
}

// Whether nothing would be compiled.
bool Hits(std::span<const Explanation> module) {
  return std::ranges::none_of(module, [](const auto& one) { return Outcome(one) == "miss"; });
}

std::string Reason(const Explanation& one) {
  if (one.verdict == Explanation::kHit) return "cached";
  if (one.verdict == Explanation::kRefused) return "cannot be translated; see ptxctl check";
  if (one.verdict == Explanation::kOtherContent) {
    return "the content differs from all that is stored: it is new or changed, or was evicted";
  }
  std::vector<std::string> clauses;
  for (auto [part, stored] : Differences(one)) {
    std::ranges::replace(part, '_', ' ');
    clauses.push_back(std::format("the {} differs (stored: {})", part, stored));
  }
  return Join(clauses, ", and ");
}

void PrintModule(const std::string& name, const std::string& target,
                 std::span<const Explanation> module) {
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const Explanation& one : module) {
    by_reason[Reason(one)].push_back(one.kernel.empty() ? "(variables)" : Demangled(one.kernel));
  }
  std::cout << std::format("{} for {}: {}\n", Printable(name), target,
                           Hits(module) ? "hit" : "miss");
  for (auto& [reason, kernels] : by_reason) {
    const size_t more = kernels.size() - std::min(kernels.size(), kNamesShown);
    kernels.resize(kernels.size() - more);
    std::cout << Printable(std::format("  {}{}: {}", Join(kernels, ", "),
                                       more == 0 ? "" : std::format(" and {} more", more), reason))
              << '\n';
  }
}

Json ModuleJson(const std::string& name, std::span<const Explanation> module) {
  Json kernels = Json::array();
  for (const Explanation& one : module) {
    Json differs = Json::object();
    for (const auto& [part, stored] : Differences(one)) differs[part] = stored;
    kernels.push_back(
        {{"name", one.kernel}, {"outcome", Outcome(one)}, {"differs", std::move(differs)}});
  }
  return {{"file", name}, {"hit", Hits(module)}, {"kernels", std::move(kernels)}};
}

}  // namespace

int RunExplain(GrpcTransport& transport, const TranslateOptions& options, bool json) {
  const Result<std::vector<Input>> inputs = FindInputs({options.file});
  if (!inputs.ok()) return Report(inputs.error());
  std::vector<std::vector<Explanation>> modules(inputs->size());
  Failures failures;
  const auto explain = [&](size_t index, const Source& source) -> std::optional<Error> {
    auto result = transport.Explain(source, options.request);
    if (!result.ok()) return result.error();
    if (!result->empty() && !result->front().diagnostics.empty()) {
      failures.AddFile((*inputs)[index].name, result->front().diagnostics);
    }
    modules[index] = std::move(*result);
    return std::nullopt;
  };
  if (const auto error = ForEachFile(*inputs, failures, explain)) return Report(*error);

  std::cerr << failures.DescribeFiles();
  Json report = {{"hit", failures.files() == 0 && std::ranges::all_of(modules, Hits)},
                 {"target", options.request.target},
                 {"modules", Json::array()}};
  for (size_t index = 0; index < modules.size(); ++index) {
    const std::string& name = (*inputs)[index].name;
    if (failures.has_file(name)) continue;
    json ? report["modules"].push_back(ModuleJson(name, modules[index]))
         : PrintModule(name, options.request.target, modules[index]);
  }
  if (json) PrintJson(report);
  return failures.files() == 0 ? kDone : kFailed;
}

}  // namespace ptxd::client
