#include "client/cli/inspect.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <format>
#include <map>

#include "client/cli/imports.h"
#include "client/cli/libraries.h"
#include "client/common/diagnostics.h"
#include "client/common/text.h"
#include "client/fatbin/elf.h"
#include "client/fatbin/linkage.h"
#include "client/fatbin/scan.h"
#include "client/loader/layout.h"
#include "client/loader/runtime_symbols.h"
#include "client/loader/unreplaced.h"

namespace ptxd::client {
namespace {

namespace fs = std::filesystem;

struct Kernels {
  uint64_t modules = 0;
  // Certain if no module can be used.
  std::optional<Finding> fault;
};

Kernels FindKernels(const std::string& path, std::string_view file, uint32_t capability) {
  Kernels kernels;
  uint64_t without_ptx = 0;
  const auto error =
      ForEachModule(fatbin::Bytes(file), capability, [&](const fatbin::Module& module) {
        ++kernels.modules;
        if (module.parts.empty()) ++without_ptx;
      });
  if (error) {
    kernels.fault = {"damaged binary", path, {}, Printable(path) + ": " + error->message, true};
  } else if (without_ptx > 0) {
    const bool all = without_ptx == kernels.modules;
    const std::string which =
        all ? "" : std::format(", in {} of its {} modules", without_ptx, kernels.modules);
    kernels.fault = {
        "cubins only", path, {}, Printable(path) + which + ": " + fatbin::NoPtx().message, all};
  }
  return kernels;
}

class Inspector {
 public:
  Inspector(const std::string& root, const std::string& file, uint32_t capability)
      : shims_(root + std::string(loader::kShimFolder)), capability_(capability) {
    found_.file = file;
  }

  // The program, or a library that is neither ours nor one of NVIDIA's that needs its driver.
  void AddOwn(const std::string& path) {
    const fatbin::Mapping file(path);
    const bool is_program = path == found_.file;
    exports_.Add(file.bytes());
    Names& needs = needs_[path] = ImportedFunctions(file.bytes());
    Kernels kernels = FindKernels(path, file.bytes(), capability_);
    if (kernels.fault) {
      kernels.fault->certain &= is_program;
      found_.findings.push_back(std::move(*kernels.fault));
    }
    found_.uses_cuda |= !needs.empty() || kernels.modules > 0;

    const auto runtime = fatbin::FindStaticRuntime(file.bytes());
    if (!runtime) return;
    found_.uses_cuda = true;
    found_.runtimes.push_back({path, runtime->major == 0 ? "stripped" : "static", runtime->major});
    if (std::string obstacle = DescribeObstacle(*runtime, path); !obstacle.empty()) {
      found_.findings.push_back({"static runtime", path, {}, std::move(obstacle), is_program});
      return;
    }
    exports_.Add(fatbin::Mapping(shims_ / loader::RuntimeFile(runtime->major)).bytes());
    needs.merge(CalledRuntimeFunctions(file.bytes()));
  }

  // If `in_program` is false, something that is loaded earlier may bring a missing library.
  void AddLibrary(const Library& library, bool in_program) {
    const auto [stem, major] = loader::ParseLibraryName(library.name);
    std::error_code error;
    const bool ours = fs::equivalent(fs::path(library.path).parent_path(), shims_, error);
    const loader::Unreplaced* unreplaced = ours ? nullptr : loader::FindUnreplaced(library.name);
    found_.uses_cuda |= ours || unreplaced != nullptr;
    if (stem == "libcudart") {
      int version = 0;
      std::from_chars(major.data(), major.data() + major.size(), version);
      found_.runtimes.push_back({library.name, "shared", version});
    }
    if (library.path.empty()) {
      complete_ = false;
      Add("missing library", library.name, in_program,
          "it needs " + Printable(library.name) +
              ", which was not found. Install that, or add its folder to LD_LIBRARY_PATH");
    } else if (ours || unreplaced != nullptr) {
      exports_.Add(fatbin::Mapping(library.path).bytes());
    } else if (!stem.starts_with("libnvrtc") && stem != "libnvJitLink" && stem != "libptxd") {
      AddOwn(library.path);
    }
    if (unreplaced == nullptr) return;
    Add("library not replaced", library.name, stem == "libcudart",
        std::format("it links {}, which works only on NVIDIA's GPUs. {}", unreplaced->title,
                    unreplaced->way_round));
  }

  Inspection Finish() && {
    for (const auto& [path, needs] : needs_) {
      Finding finding{"functions lacked", path};
      for (const std::string& name : needs) {
        if (exports_.lacked.contains(name) || (complete_ && !exports_.working.contains(name))) {
          finding.names.push_back(name);
        }
      }
      if (finding.names.empty()) continue;
      finding.message = Printable(path + " can call functions that ptxd lacks, and those calls " +
                                  "will fail: " + Join(finding.names, ", "));
      found_.findings.push_back(std::move(finding));
    }
    std::ranges::stable_sort(found_.findings, std::greater(), &Finding::certain);
    return std::move(found_);
  }

 private:
  // The files of one library share a finding.
  void Add(const char* cause, const std::string& name, bool certain, const std::string& message) {
    auto same = std::ranges::find(found_.findings, message, &Finding::message);
    if (same == found_.findings.end()) {
      found_.findings.push_back({cause, found_.file, {name}, message, certain});
    } else if (std::ranges::count(same->names, name) == 0) {
      same->names.push_back(name);
    }
  }

  const fs::path shims_;
  const uint32_t capability_;
  Inspection found_;
  Exports exports_;
  std::map<std::string, Names> needs_;
  // Whether every library was found, so that a name which none exports is one that we lack.
  bool complete_ = true;
};

}  // namespace

std::optional<std::string> FindObstacle(const std::string& program, uint32_t capability) {
  const fatbin::Mapping file(program);
  if (!file.bytes().starts_with(fatbin::kElfMagic)) return std::nullopt;
  const Kernels kernels = FindKernels(program, file.bytes(), capability);
  if (kernels.fault && kernels.fault->certain) return kernels.fault->message;
  const auto runtime = kernels.modules > 0 ? fatbin::FindStaticRuntime(file.bytes()) : std::nullopt;
  std::string obstacle = runtime ? DescribeObstacle(*runtime, program) : "";
  return obstacle.empty() ? std::nullopt : std::optional(std::move(obstacle));
}

std::string_view Inspection::verdict() const {
  if (std::ranges::any_of(findings, &Finding::certain)) return "no";
  return findings.empty() ? "yes" : "perhaps";
}

std::optional<Inspection> Inspect(const std::string& root, const std::string& file,
                                  uint32_t capability) {
  std::error_code error;
  // To open a pipe would take its bytes from the reader that follows.
  if (!fs::is_regular_file(file, error)) return std::nullopt;
  const fatbin::Mapping mapping(file);
  const fatbin::ElfView elf(mapping.bytes());
  if (elf.Symbols(SHT_DYNSYM).entries.empty()) return std::nullopt;
  Inspector inspector(root, file, capability);
  if (loader::FindUnreplaced(file) != nullptr) {
    inspector.AddLibrary({fs::path(file).filename(), file}, /*in_program=*/false);
    return std::move(inspector).Finish();
  }
  inspector.AddOwn(file);
  // The real path is what $ORIGIN means when it runs.
  for (const Library& library : ListLibraries(root, fs::canonical(file, error))) {
    inspector.AddLibrary(library, elf.Segment(PT_INTERP) != nullptr);
  }
  return std::move(inspector).Finish();
}

}  // namespace ptxd::client
