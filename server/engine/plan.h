// From a request to the units that answer it. No I/O.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cache/store.h"
#include "proto/manifest.pb.h"
#include "server/store/keys.h"

namespace ptxd::server {

// A parsed manifest whose indices are all in range.
class Module {
 public:
  static absl::StatusOr<std::shared_ptr<const Module>> Parse(const cache::Key& source,
                                                             std::string_view manifest);

  const cache::Key& source() const { return source_; }
  const v1::Manifest& manifest() const { return manifest_; }
  // A kernel, or another form of one. Null if there is none.
  const v1::Manifest::Kernel* FindKernel(std::string_view name) const;
  bool IsResident(uint32_t unit) const {
    return manifest_.has_resident_unit() && manifest_.resident_unit() == unit;
  }
  // The first of the unit's kernels. Empty if it has none.
  std::string_view KernelOf(uint32_t unit) const { return first_kernels_[unit]; }
  // In proportion to the time that compiling it takes.
  uint64_t EffortOf(uint32_t unit) const;
  // "kernel 'name'", for messages.
  std::string DescribeUnit(uint32_t unit) const;

 private:
  cache::Key source_;
  v1::Manifest manifest_;
  absl::flat_hash_map<std::string_view, const v1::Manifest::Kernel*> by_name_;
  std::vector<std::string_view> first_kernels_;
};

// The diagnostics of the units that the worker refused.
using Refusals = std::map<uint32_t, std::vector<v1::Diagnostic>>;

// The refusal that fails a unit's kernels: its own, or that of the resident unit if it would be
// linked with it. Null if there is none.
const Refusals::value_type* FindRefusal(const Module& module, uint32_t unit, v1::Linkage linkage,
                                        const Refusals& refusals);

struct Plan {
  // Errors that fail the whole request.
  std::vector<v1::Diagnostic> diagnostics;
  std::vector<v1::KernelFailure> failures;
  uint32_t kernels_translated = 0;
  // As in TranslateResponse.
  uint64_t effort = 0;
  // False if nothing that was asked for can be made. There may be output with no units.
  bool has_output = false;
  // In ascending order.
  std::vector<uint32_t> units;
};

// With no refusals, gives the units to compile. With those that came of that, gives the answer.
Plan MakePlan(const Module& module, const Request& request, const Refusals& refusals = {});

}  // namespace ptxd::server
