#include "cache/local/lru.h"

namespace ptxd::cache {

Lru::Lru() : table_(0, ByKey{&nodes_}, ByKey{&nodes_}) {}

Entry* Lru::Find(const Key& key) {
  const auto found = table_.find(key);
  return found == table_.end() ? nullptr : &nodes_[*found].entry;
}

const Entry* Lru::Touch(const Key& key) {
  const auto found = table_.find(key);
  if (found == table_.end()) return nullptr;
  const uint32_t index = *found;
  if (index != nodes_[0].older) {
    Unlink(index);
    LinkAsNewest(index);
  }
  if (!touched_[index]) ++touched_count_;
  touched_[index] = true;
  return &nodes_[index].entry;
}

void Lru::Insert(const Entry& entry) {
  if (free_.empty()) {
    free_.push_back(nodes_.size());
    nodes_.emplace_back();
    touched_.push_back(false);
  }
  const uint32_t index = free_.back();
  free_.pop_back();
  nodes_[index].entry = entry;
  LinkAsNewest(index);
  table_.insert(index);
}

void Lru::Remove(const Key& key) {
  const uint32_t index = table_.extract(key).value();
  Unlink(index);
  if (touched_[index]) --touched_count_;
  touched_[index] = false;
  free_.push_back(index);
}

const Entry* Lru::Oldest() const {
  return table_.empty() ? nullptr : &nodes_[nodes_[0].newer].entry;
}

void Lru::VisitFromOldest(absl::FunctionRef<bool(const Entry&)> visit) const {
  uint32_t index = nodes_[0].newer;
  while (index != 0 && visit(nodes_[index].entry)) index = nodes_[index].newer;
}

void Lru::SpareOldest() {
  const uint32_t index = nodes_[0].newer;
  Unlink(index);
  LinkAsNewest(index);
}

std::vector<Entry> Lru::TakeTouched() {
  std::vector<Entry> entries(touched_count_);
  for (uint32_t index = nodes_[0].older; touched_count_ > 0; index = nodes_[index].older) {
    if (touched_[index]) entries[--touched_count_] = nodes_[index].entry;
    touched_[index] = false;
  }
  return entries;
}

void Lru::Unlink(uint32_t index) {
  const Node& node = nodes_[index];
  nodes_[node.older].newer = node.newer;
  nodes_[node.newer].older = node.older;
}

void Lru::LinkAsNewest(uint32_t index) {
  nodes_[index].older = nodes_[0].older;
  nodes_[index].newer = 0;
  nodes_[nodes_[0].older].newer = index;
  nodes_[0].older = index;
}

}  // namespace ptxd::cache
