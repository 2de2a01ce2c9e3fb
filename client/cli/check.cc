#include <algorithm>
#include <format>
#include <iostream>
#include <nlohmann/json.hpp>
#include <set>

#include "client/cli/batch.h"
#include "client/cli/commands.h"
#include "client/cli/inputs.h"
#include "client/cli/report.h"
#include "client/common/diagnostics.h"

namespace ptxd::client {
namespace {

struct Verdict {
  std::string kernel;
  // Empty if it will translate.
  std::set<std::string> causes;
};

void PrintFile(const std::string& path, std::span<const Verdict> verdicts) {
  const auto fine = std::ranges::count_if(verdicts, [](auto& v) { return v.causes.empty(); });
  std::cout << std::format("{}: {} of {} will translate\n", Printable(path), fine,
                           Count(verdicts.size(), "kernel"));
  for (const Verdict& verdict : verdicts) {
    if (verdict.causes.empty()) continue;
    std::string line = "  blocked: " + verdict.kernel;
    for (const char* separator = " by "; const std::string& cause : verdict.causes) {
      line += separator + cause;
      separator = ", ";
    }
    std::cout << Printable(line) << '\n';
  }
}

Json FileJson(const std::string& path, std::span<const Verdict> verdicts) {
  Json kernels = Json::array();
  for (const Verdict& verdict : verdicts) {
    kernels.push_back({{"name", verdict.kernel},
                       {"translatable", verdict.causes.empty()},
                       {"causes", verdict.causes}});
  }
  return {{"file", path}, {"kernels", std::move(kernels)}};
}

}  // namespace

int RunCheck(Transport& transport, const BatchOptions& options) {
  const Result<std::vector<Input>> found = FindInputs(options.paths);
  if (!found.ok()) return Report(found.error());
  const std::vector<Input>& inputs = *found;
  std::vector<std::vector<Verdict>> verdicts(inputs.size());
  Failures failures;
  const auto check_file = [&](size_t file, const Source& source) -> std::optional<Error> {
    const Result<Manifest> manifest = transport.GetManifest(source);
    if (!manifest.ok()) return manifest.error();
    if (!manifest->diagnostics.empty()) failures.AddFile(inputs[file].name, manifest->diagnostics);
    for (const Manifest::Kernel& kernel : manifest->kernels) {
      Verdict& verdict = verdicts[file].emplace_back(kernel.name);
      for (const Diagnostic& diagnostic : kernel.diagnostics)
        verdict.causes.insert(diagnostic.cause);
      if (!verdict.causes.empty()) {
        failures.AddKernel(inputs[file].name, {kernel.name, kernel.diagnostics});
      }
    }
    return std::nullopt;
  };
  if (const auto error = ForEachFile(inputs, failures, check_file)) return Report(*error);

  std::cerr << failures.DescribeFiles();
  uint64_t kernels = 0;
  Json modules = Json::array();
  for (size_t file = 0; file < inputs.size(); ++file) {
    if (failures.has_file(inputs[file].name)) continue;
    kernels += verdicts[file].size();
    if (options.json) {
      modules.push_back(FileJson(inputs[file].name, verdicts[file]));
    } else {
      PrintFile(inputs[file].name, verdicts[file]);
    }
  }
  const uint64_t failed = failures.kernels() + failures.files();
  if (options.json) {
    Json report = {{"kernels", kernels},
                   {"translatable", kernels - failures.kernels()},
                   {"failed", failed},
                   {"failed_kernels", failures.kernels()},
                   {"failed_files", failures.files()},
                   {"files", inputs.size()},
                   {"targets", options.targets},
                   {"modules", std::move(modules)}};
    failures.AddTo(report);
    PrintJson(report);
  } else {
    std::cout << std::format("\n{}{} of {} will translate", failures.DescribeCauses(),
                             kernels - failures.kernels(), Count(kernels, "kernel"));
    for (const char* separator = " for "; const std::string& target : options.targets) {
      std::cout << separator << target;
      separator = ", ";
    }
    if (failures.files() > 0) std::cout << "; " << Count(failures.files(), "file") << " refused";
    std::cout << '\n';
  }
  return failed == 0 ? kDone : kFailed;
}

}  // namespace ptxd::client
