// Works through many files, several at a time, and groups what fails by cause.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/cli/inputs.h"
#include "client/cli/report.h"
#include "client/common/result.h"
#include "client/common/transport.h"

namespace ptxd::client {

// Safe to add to from many threads. The report does not depend on the order.
class Failures {
 public:
  // Nothing in the file could be used. Only its first failure counts.
  void AddFile(const std::string& file, const std::vector<Diagnostic>& diagnostics);
  // Counts once for each distinct cause among its diagnostics.
  void AddKernel(const std::string& file, const KernelFailure& failure, uint64_t count = 1);

  uint64_t files() const { return files_.size(); }
  uint64_t kernels() const { return kernels_; }
  bool has_file(const std::string& file) const { return files_.contains(file); }

  // The diagnostics of the files. Like the next, it is empty or ends in a newline.
  std::string DescribeFiles() const;
  // The causes, most blocking first, each with an example.
  std::string DescribeCauses() const;
  // One row for each cause, whether it fails kernels or whole files.
  std::string Table() const;
  // Adds "causes" and "errors".
  void AddTo(Json& report) const;

 private:
  struct Cause {
    std::string name;
    uint64_t kernels = 0;
    // The kernels that nothing else blocks.
    uint64_t alone = 0;
    std::string file;
    std::string kernel;
    Diagnostic example;
  };

  std::vector<const Cause*> Ranked() const;

  std::mutex mutex_;
  uint64_t kernels_ = 0;
  std::map<std::string, std::vector<Diagnostic>> files_;
  std::map<std::string, Cause> causes_;
};

// An error from reading or from the daemon, as a diagnostic without a place.
Diagnostic AsDiagnostic(const Error& error);

// True for an error that every other file would meet too.
bool StopsBatch(const Error& error);

// Reads each input and passes it, with its index, to `work` on some thread. An input that cannot be
// read, or for which `work` gives an error, goes to `failures`, and `done` follows in any case.
// Returns the error that stopped the batch, if one did.
std::optional<Error> ForEachFile(
    std::span<const Input> inputs, Failures& failures,
    const std::function<std::optional<Error>(size_t, const Source&)>& work,
    const std::function<void(size_t)>& done = [](size_t) {});

}  // namespace ptxd::client
