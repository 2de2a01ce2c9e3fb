// From a v1::Selection to the entries that it stands for.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>
#include <absl/time/clock.h>

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "cache/local_store.h"
#include "proto/admin.pb.h"

namespace ptxd::server {

// Says whether a selection takes an entry. For one thread.
class Matcher {
 public:
  // `fingerprint` is the daemon's. With a `tenant`, only its entries can be selected.
  Matcher(const v1::Selection& selection, std::string fingerprint, std::string tenant);

  // INVALID_ARGUMENT for a selection that is malformed.
  const absl::Status& status() const { return status_; }
  absl::Time now() const { return now_; }

  bool Matches(const cache::Description& entry, const v1::Label& label);
  // Whether the answer depends on more than `label`, which has only a fingerprint, a tenant and,
  // for a source, the kind.
  bool NeedsMore(const cache::Description& entry, const v1::Label& label) const;
  // The selection's keys and sources that have selected nothing.
  std::vector<std::string> Unmatched() const;

 private:
  // The starts of digests, in hex. A binary can give thousands.
  class Prefixes {
   public:
    absl::Status Add(const std::string& prefix);
    std::vector<std::string> StartsOf(std::string_view digest) const;
    // Notes those that start the digest as used.
    bool Use(std::string_view digest);
    bool WasUsed(const std::string& prefix) const { return used_.at(prefix); }
    bool are_whole() const {
      return lengths_.empty() || *lengths_.begin() == 2 * cache::Key::kSize;
    }

   private:
    absl::flat_hash_map<std::string, bool> used_;
    std::set<size_t> lengths_;
  };

  // These are the filters that an object's name and age decide.
  bool PassesOuterFilters(const cache::Description& entry, const v1::Label& label) const;
  bool PassesInnerFilters(const v1::Label& label) const;
  // A source with no label is still known by its key, if the selection has its whole digest.
  std::string_view SourceOf(const cache::Key& key, const v1::Label& label);

  const v1::Selection& selection_;
  const std::string fingerprint_;
  const std::string tenant_;
  const absl::Time now_ = absl::Now();
  absl::Status status_;
  Prefixes keys_;
  Prefixes sources_;
  std::vector<cache::Key> whole_digests_;
  // Those digests by their entries' keys, for each tenant that has been met.
  absl::flat_hash_map<std::string, absl::flat_hash_map<cache::Key, cache::Key>> digests_;
  std::vector<std::string> targets_;
};

struct Selected {
  // The least recently used first.
  std::vector<cache::Key> keys;
  uint64_t bytes = 0;
  uint64_t pinned = 0;
};

enum class Extent : uint8_t {
  kExact,
  // Adds each entry's source and manifest, where the store has them.
  kWithSources,
};

// Fails if the matcher has.
absl::StatusOr<Selected> Select(cache::LocalStore& store, Matcher& matcher, Extent extent);

// A label that cannot be read is an empty one.
v1::Entry ToEntry(const cache::Description& description);

}  // namespace ptxd::server
