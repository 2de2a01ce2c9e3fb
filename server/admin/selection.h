// From a v1::Selection to the entries that it stands for.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <string>
#include <vector>

#include "cache/local_store.h"
#include "proto/admin.pb.h"

namespace ptxd::server {

struct Selected {
  // The least recently used first.
  std::vector<cache::Key> keys;
  uint64_t bytes = 0;
  // The selection's keys and sources that selected nothing.
  std::vector<std::string> unmatched;
};

enum class Extent : uint8_t {
  kExact,
  // Adds each entry's source and manifest, where the store has them.
  kWithSources,
};

// `fingerprint` is the daemon's. INVALID_ARGUMENT for a selection that is malformed.
absl::StatusOr<Selected> Select(cache::LocalStore& store, const v1::Selection& selection,
                                const std::string& fingerprint, Extent extent);

// A label that cannot be read is an empty one.
v1::Entry ToEntry(const cache::Description& description);

}  // namespace ptxd::server
