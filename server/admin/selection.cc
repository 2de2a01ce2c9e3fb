#include "server/admin/selection.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>
#include <fnmatch.h>

#include <algorithm>
#include <set>
#include <string_view>

#include "proto/target.h"
#include "server/store/keys.h"

namespace ptxd::server {
namespace {

constexpr size_t kFewestDigits = 6;
// As in label.proto.
constexpr size_t kLongestKernel = 200;

v1::Label LabelOf(const cache::Description& description) {
  v1::Label label;
  if (!label.ParseFromString(description.label)) label.Clear();
  return label;
}

// The starts of digests, in hex. A binary can give thousands.
class Prefixes {
 public:
  absl::Status Add(const std::string& prefix) {
    if (prefix.size() < kFewestDigits || prefix.size() > 2 * cache::Key::kSize ||
        prefix.find_first_not_of("0123456789abcdef") != std::string::npos) {
      return absl::InvalidArgumentError(absl::StrCat("'", absl::CHexEscape(prefix.substr(0, 80)),
                                                     "' is no key or digest: give ", kFewestDigits,
                                                     " to 64 of its hex digits"));
    }
    used_.emplace(prefix, false);
    lengths_.insert(prefix.size());
    return absl::OkStatus();
  }

  // Notes those that start the digest as used.
  bool Use(std::string_view digest) {
    if (used_.empty()) return false;
    const std::string hex = absl::BytesToHexString(digest);
    bool found = false;
    for (const size_t length : lengths_) {
      const auto it = used_.find(std::string_view(hex).substr(0, length));
      if (it != used_.end()) found = it->second = true;
    }
    return found;
  }

  bool WasUsed(const std::string& prefix) const { return used_.at(prefix); }

 private:
  absl::flat_hash_map<std::string, bool> used_;
  std::set<size_t> lengths_;
};

bool PassesOne(const auto& list, const auto& passes) {
  return list.empty() || std::ranges::any_of(list, passes);
}

bool KernelMatches(const std::string& pattern, const std::string& kernel) {
  return !kernel.empty() && (std::string_view(pattern).substr(0, kLongestKernel) == kernel ||
                             fnmatch(pattern.c_str(), kernel.c_str(), 0) == 0);
}

class Matcher {
 public:
  Matcher(const v1::Selection& selection, const std::string& fingerprint)
      : selection_(selection), fingerprint_(fingerprint) {}

  absl::Status Prepare() {
    absl::Status status;
    for (const std::string& key : selection_.keys()) status.Update(keys_.Add(key));
    for (const std::string& source : selection_.sources()) {
      status.Update(sources_.Add(source));
      std::string bytes;
      if (!absl::HexStringToBytes(source, &bytes)) continue;
      if (const auto digest = cache::Key::FromBytes(bytes)) digests_[SourceKey(*digest)] = *digest;
    }
    for (const std::string& spelling : selection_.targets()) {
      const Target* target = FindTarget(spelling);
      if (target == nullptr) return absl::InvalidArgumentError(UnknownTargetMessage(spelling));
      targets_.emplace_back(target->name);
    }
    return status;
  }

  bool Matches(const cache::Description& entry, const v1::Label& label) {
    if (!PassesFilters(entry, label)) return false;
    if (selection_.keys().empty() && selection_.sources().empty()) return true;
    // A source that was stored without a label is still known by its key.
    const auto digest = digests_.find(entry.key);
    const bool by_source = sources_.Use(
        digest != digests_.end() ? digest->second.view() : std::string_view(label.source_digest()));
    return keys_.Use(entry.key.view()) || by_source;
  }

  std::vector<std::string> Unmatched() const {
    std::vector<std::string> unmatched;
    for (const std::string& key : selection_.keys()) {
      if (!keys_.WasUsed(key)) unmatched.push_back(key);
    }
    for (const std::string& source : selection_.sources()) {
      if (!sources_.WasUsed(source)) unmatched.push_back(source);
    }
    return unmatched;
  }

 private:
  bool PassesFilters(const cache::Description& entry, const v1::Label& label) const {
    const std::string& made_by = label.fingerprint();
    if (selection_.pinned() && !entry.pinned) return false;
    if (selection_.stale() && (made_by.empty() || made_by == fingerprint_)) return false;
    if (selection_.has_unused_for() &&
        (!entry.last_used ||
         absl::ToDoubleSeconds(now_ - *entry.last_used) < selection_.unused_for())) {
      return false;
    }
    return PassesOne(selection_.kinds(), [&](int it) { return it == label.kind(); }) &&
           PassesOne(targets_, [&](const auto& it) { return it == label.target(); }) &&
           PassesOne(selection_.kernels(),
                     [&](const auto& it) { return KernelMatches(it, label.kernel()); }) &&
           PassesOne(selection_.fingerprints(),
                     [&](const auto& it) { return !it.empty() && made_by.starts_with(it); });
  }

  const v1::Selection& selection_;
  const std::string& fingerprint_;
  const absl::Time now_ = absl::Now();
  Prefixes keys_;
  Prefixes sources_;
  // The whole digests among the sources, by their entries' keys.
  absl::flat_hash_map<cache::Key, cache::Key> digests_;
  std::vector<std::string> targets_;
};

}  // namespace

absl::StatusOr<Selected> Select(cache::LocalStore& store, const v1::Selection& selection,
                                const std::string& fingerprint, Extent extent) {
  Matcher matcher(selection, fingerprint);
  if (absl::Status status = matcher.Prepare(); !status.ok()) return status;
  Selected selected;
  absl::flat_hash_set<cache::Key> needed;
  auto keys = store.Select([&](const cache::Description& entry) {
    const v1::Label label = LabelOf(entry);
    if (!matcher.Matches(entry, label)) return false;
    selected.bytes += entry.size;
    const auto source = cache::Key::FromBytes(label.source_digest());
    if (extent == Extent::kWithSources && source && label.kind() != v1::Label::KIND_SOURCE) {
      needed.insert({SourceKey(*source), Keys(label.fingerprint()).Manifest(*source)});
    }
    return true;
  });
  if (!keys.ok()) return keys.status();
  selected.keys = *std::move(keys);
  selected.unmatched = matcher.Unmatched();
  for (const cache::Key& key : selected.keys) needed.erase(key);
  for (const cache::Key& key : needed) {
    const auto entry = store.Describe(key);
    if (!entry) continue;
    selected.keys.push_back(key);
    selected.bytes += entry->size;
  }
  return selected;
}

v1::Entry ToEntry(const cache::Description& description) {
  v1::Entry entry;
  entry.set_key(description.key.view());
  entry.set_size(description.size);
  if (description.last_used) entry.set_last_used(absl::ToUnixSeconds(*description.last_used));
  entry.set_pinned(description.pinned);
  *entry.mutable_label() = LabelOf(description);
  return entry;
}

}  // namespace ptxd::server
