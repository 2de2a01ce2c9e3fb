#include <filesystem>
#include <iostream>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "client/cache/bundle.h"
#include "client/cache/entry.h"
#include "client/cli/files.h"
#include "client/cli/report.h"
#include "client/cli/warm.h"
#include "client/common/diagnostics.h"
#include "client/sdk/ptxd.h"

namespace ptxd::client {
namespace {

std::vector<Output> AllOutputs(const Manifest& manifest) {
  std::vector<Output> all = {{PTXD_LINKAGE_STANDALONE}};
  if (manifest.has_resident_unit) all.push_back({PTXD_LINKAGE_RESIDENT});
  for (const Manifest::Kernel& kernel : manifest.kernels) {
    if (!kernel.resident && kernel.diagnostics.empty()) {
      all.push_back({PTXD_LINKAGE_IMPORTING, {kernel.name}});
    }
  }
  return all;
}

// Safe to add to from many threads.
class Exporter {
 public:
  explicit Exporter(Transport& transport) : transport_(transport) {}

  std::optional<Error> Add(const Source& source, const WarmRequest& warmed) {
    const Result<Manifest> manifest = transport_.GetManifest(source);
    if (!manifest.ok()) return manifest.error();
    if (!manifest->diagnostics.empty()) return std::nullopt;
    Keep(EntryKey(source.digest, {}), *manifest);
    for (const Output& output : warmed.outputs ? *warmed.outputs : AllOutputs(*manifest)) {
      const TranslateRequest request{warmed.target, output.kernels, warmed.wave_mode,
                                     output.linkage};
      Result<Translation> translation = transport_.Translate(source, request);
      if (!translation.ok()) return translation.error();
      Keep(EntryKey(source.digest, request), std::move(*translation));
    }
    return std::nullopt;
  }

  std::optional<Error> Write(const std::string& path) {
    if (entries_.empty()) return Error{ErrorKind::kRefused, "there is nothing to export"};
    if (fingerprints_.size() > 1) {
      return Error{ErrorKind::kInternal, "the daemon was upgraded meanwhile. Export again"};
    }
    const std::string bytes = EncodeBundle(std::move(entries_));
    if (std::optional<Error> error = WriteOutput(path, bytes)) return error;
    std::cerr << Printable(path) << ": " << Count(bytes.size(), "byte") << '\n';
    return std::nullopt;
  }

 private:
  void Keep(const std::string& key, auto answer) {
    const std::lock_guard lock(mutex_);
    fingerprints_.insert(answer.fingerprint);
    entries_[key] = EncodeEntry(key, std::move(answer));
  }

  Transport& transport_;
  std::mutex mutex_;
  std::map<std::string, std::string> entries_;
  std::set<std::string> fingerprints_;
};

}  // namespace

int RunExport(GrpcTransport& transport, const BatchOptions& options, const std::string& output) {
  if (output == "-") return Report({ErrorKind::kInvalidArgument, "a bundle needs a file's name"});
  for (const std::string& path : options.paths) {
    if (std::error_code ignored; std::filesystem::equivalent(path, output, ignored)) {
      return Report({ErrorKind::kInvalidArgument, "the output would overwrite an input"});
    }
  }
  Exporter exporter(transport);
  return WarmAndReport(transport, options,
                       {.warmed = std::bind_front(&Exporter::Add, &exporter),
                        .finished = [&] { return exporter.Write(output); }});
}

}  // namespace ptxd::client
