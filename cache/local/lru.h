// The order in which a store's entries were used, in about 60 bytes of memory for each.
#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/functional/function_ref.h>
#include <absl/hash/hash.h>

#include <cstdint>
#include <deque>
#include <vector>

#include "cache/key.h"

namespace ptxd::cache {

struct Entry {
  Key key;
  uint32_t segment = 0;
  uint32_t size = 0;
  uint16_t label_size = 0;
  bool pinned = false;
};

// Not thread-safe. Pointers that it returns last until the entry is removed.
class Lru {
 public:
  Lru();
  Lru(const Lru&) = delete;
  Lru& operator=(const Lru&) = delete;

  Entry* Find(const Key& key);
  // As Find, and makes the entry the newest.
  const Entry* Touch(const Key& key);
  // The key must be absent. The entry becomes the newest.
  void Insert(const Entry& entry);
  // The key must be present.
  void Remove(const Key& key);
  // Null if there are no entries.
  const Entry* Oldest() const;
  // Goes on while `visit` gives true.
  void VisitFromOldest(absl::FunctionRef<bool(const Entry&)> visit) const;
  // Makes the oldest entry the newest, without counting it as touched.
  void SpareOldest();
  // The entries touched since the last call and still present, from older to newer.
  std::vector<Entry> TakeTouched();
  size_t size() const { return table_.size(); }

 private:
  struct Node {
    Entry entry;
    uint32_t older = 0;
    uint32_t newer = 0;
  };

  // The table holds indices into `nodes_`, and is searched by their keys.
  struct ByKey {
    using is_transparent = void;
    const Key& Of(const Key& key) const { return key; }  // NOLINT(bugprone-return-const-ref*)
    const Key& Of(uint32_t index) const { return (*nodes)[index].entry.key; }
    size_t operator()(const auto& item) const { return absl::HashOf(Of(item)); }
    bool operator()(const auto& a, const auto& b) const { return Of(a) == Of(b); }
    const std::deque<Node>* nodes;
  };

  void Unlink(uint32_t index);
  void LinkAsNewest(uint32_t index);

  // A ring through node 0, which holds no entry.
  std::deque<Node> nodes_{1};
  std::vector<uint32_t> free_;
  std::vector<bool> touched_{false};
  size_t touched_count_ = 0;
  absl::flat_hash_set<uint32_t, ByKey, ByKey> table_;
};

}  // namespace ptxd::cache
