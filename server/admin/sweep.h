// Removes what a selection stands for from the shared tier, whether or not this node has a copy.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "server/admin/selection.h"
#include "server/store/entries.h"

namespace ptxd::server {

struct Swept {
  uint64_t deleted = 0;
  // Objects that may be selected, and have no label to tell. They are left.
  uint64_t unlabelled = 0;
  // Local entries that only their object's label selects.
  std::vector<cache::Description> also_selected;
};

// `selected` are the local entries that `matcher` accepts. The objects of pinned entries stay. With
// a `tenant`, it looks only at that tenant's objects.
absl::StatusOr<Swept> SweepSharedTier(Entries& entries, Matcher& matcher,
                                      std::span<const cache::Key> selected,
                                      const std::string& tenant,
                                      absl::FunctionRef<bool()> is_cancelled);

}  // namespace ptxd::server
