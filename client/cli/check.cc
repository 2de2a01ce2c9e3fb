#include <algorithm>
#include <format>
#include <iostream>
#include <nlohmann/json.hpp>
#include <set>

#include "client/cli/batch.h"
#include "client/cli/commands.h"
#include "client/cli/inputs.h"
#include "client/cli/inspect.h"
#include "client/cli/report.h"
#include "client/common/diagnostics.h"
#include "client/common/text.h"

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
    std::string line = "  blocked: " + Demangled(verdict.kernel);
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

void PrintProgram(const Inspection& program) {
  const std::string_view verdict = program.verdict();
  std::cout << Printable(program.file)
            << (verdict == "no"        ? ": will not run\n"
                : verdict == "perhaps" ? ": will run, unless it uses what follows\n"
                : program.uses_cuda    ? ": will run, as far as its imports and runtime show\n"
                                       : ": links no part of CUDA. Check the libraries it opens\n");
  for (const auto& [file, kind, major] : program.runtimes) {
    const std::string version = major == 0 ? "CUDA" : std::format("CUDA {}", major);
    std::cout << std::format("  runtime: {}, {}, in {}\n", version, kind, Printable(file));
  }
  for (const Finding& finding : program.findings) {
    std::cout << (finding.certain ? "  error: " : "  warning: ") << finding.message << '\n';
  }
}

Json ProgramJson(const Inspection& program) {
  Json runtimes = Json::array();
  for (const auto& [file, kind, major] : program.runtimes) {
    runtimes.push_back(
        {{"file", file}, {"kind", kind}, {"version", major == 0 ? Json() : Json(major)}});
  }
  Json findings = Json::array();
  for (const Finding& finding : program.findings) {
    findings.push_back({{"cause", finding.cause},
                        {"certain", finding.certain},
                        {"file", finding.file},
                        {"names", finding.names},
                        {"message", finding.message}});
  }
  return {{"file", program.file},
          {"will_run", program.verdict()},
          {"uses_cuda", program.uses_cuda},
          {"runtimes", std::move(runtimes)},
          {"findings", std::move(findings)}};
}

// Those that were named, and those in folders that have kernels.
std::vector<Inspection> InspectAll(const std::string& root, std::vector<std::string> files,
                                   std::span<const Input> inputs) {
  for (const Input& input : inputs) files.push_back(input.problem ? input.name : input.file);
  std::vector<Inspection> programs;
  std::set<std::string> seen;
  for (const std::string& file : files) {
    if (!seen.insert(file).second) continue;
    if (auto program = Inspect(root, file, *fatbin::ComputeCapability())) {
      programs.push_back(std::move(*program));
    }
  }
  return programs;
}

}  // namespace

int RunCheck(Transport& transport, const std::string& root, const BatchOptions& options) {
  Result<std::vector<Input>> found = FindInputs(options.paths);
  if (!found.ok()) return Report(found.error());
  std::vector<Input>& inputs = *found;
  const std::vector<Inspection> programs = InspectAll(root, options.paths, inputs);
  // A program may leave all its kernels to its libraries, or load them from elsewhere.
  std::erase_if(inputs, [&](const Input& input) {
    const auto program = std::ranges::find(programs, input.name, &Inspection::file);
    return input.problem && input.problem->cause == "no PTX" && program != programs.end() &&
           program->uses_cuda;
  });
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
    report["programs"] = Json::array();
    for (const Inspection& program : programs) report["programs"].push_back(ProgramJson(program));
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
    if (!programs.empty()) std::cout << '\n';
    for (const Inspection& program : programs) PrintProgram(program);
  }
  const bool all_start = std::ranges::count(programs, "no", &Inspection::verdict) == 0;
  return failed == 0 && all_start ? kDone : kFailed;
}

}  // namespace ptxd::client
