#include "server/admin/selection.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <fnmatch.h>

#include <algorithm>
#include <utility>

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

bool PassesOne(const auto& list, const auto& passes) {
  return list.empty() || std::ranges::any_of(list, passes);
}

bool KernelMatches(const std::string& pattern, const std::string& kernel) {
  return !kernel.empty() && (std::string_view(pattern).substr(0, kLongestKernel) == kernel ||
                             fnmatch(pattern.c_str(), kernel.c_str(), 0) == 0);
}

}  // namespace

absl::Status Matcher::Prefixes::Add(const std::string& prefix) {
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

std::vector<std::string> Matcher::Prefixes::StartsOf(std::string_view digest) const {
  std::vector<std::string> starts;
  for (const size_t length : lengths_) {
    std::string start = absl::BytesToHexString(digest).substr(0, length);
    if (used_.contains(start)) starts.push_back(std::move(start));
  }
  return starts;
}

bool Matcher::Prefixes::Use(std::string_view digest) {
  const std::vector<std::string> starts = StartsOf(digest);
  for (const std::string& start : starts) used_[start] = true;
  return !starts.empty();
}

Matcher::Matcher(const v1::Selection& selection, std::string fingerprint, std::string tenant)
    : selection_(selection), fingerprint_(std::move(fingerprint)), tenant_(std::move(tenant)) {
  for (const std::string& key : selection.keys()) status_.Update(keys_.Add(key));
  for (const std::string& source : selection.sources()) {
    status_.Update(sources_.Add(source));
    std::string bytes;
    if (!absl::HexStringToBytes(source, &bytes)) continue;
    if (const auto digest = cache::Key::FromBytes(bytes)) whole_digests_.push_back(*digest);
  }
  for (const std::string& spelling : selection.targets()) {
    if (const Target* target = FindTarget(spelling)) {
      targets_.emplace_back(target->name);
    } else {
      status_.Update(absl::InvalidArgumentError(UnknownTargetMessage(spelling)));
    }
  }
}

bool Matcher::Matches(const cache::Description& entry, const v1::Label& label) {
  if (!PassesOuterFilters(entry, label) || !PassesInnerFilters(label)) return false;
  if (selection_.keys().empty() && selection_.sources().empty()) return true;
  const bool by_source = sources_.Use(SourceOf(entry.key, label));
  return keys_.Use(entry.key.view()) || by_source;
}

bool Matcher::NeedsMore(const cache::Description& entry, const v1::Label& label) const {
  if (!PassesOuterFilters(entry, label)) return false;
  const bool by_key = !keys_.StartsOf(entry.key.view()).empty();
  if (label.kind() == v1::Label::KIND_SOURCE) {
    return PassesInnerFilters(label) && !by_key && !sources_.are_whole();
  }
  if (!PassesOne(selection_.kinds(), [](int it) { return it != v1::Label::KIND_SOURCE; })) {
    return false;
  }
  if (!by_key && !selection_.sources().empty()) return true;
  return (by_key || selection_.keys().empty()) &&
         !(selection_.kinds().empty() && targets_.empty() && selection_.kernels().empty());
}

std::vector<std::string> Matcher::Unmatched() const {
  std::vector<std::string> unmatched;
  for (const std::string& key : selection_.keys()) {
    if (!keys_.WasUsed(key)) unmatched.push_back(key);
  }
  for (const std::string& source : selection_.sources()) {
    if (!sources_.WasUsed(source)) unmatched.push_back(source);
  }
  return unmatched;
}

bool Matcher::PassesOuterFilters(const cache::Description& entry, const v1::Label& label) const {
  const std::string& made_by = label.fingerprint();
  if (!tenant_.empty() && label.tenant() != tenant_) return false;
  if (selection_.pinned() && !entry.pinned) return false;
  if (selection_.stale() && (made_by.empty() || made_by == fingerprint_)) return false;
  if (selection_.has_unused_for() &&
      (!entry.last_used ||
       absl::ToDoubleSeconds(now_ - *entry.last_used) < selection_.unused_for())) {
    return false;
  }
  return PassesOne(selection_.tenants(), [&](const auto& it) { return it == label.tenant(); }) &&
         PassesOne(selection_.fingerprints(),
                   [&](const auto& it) { return !it.empty() && made_by.starts_with(it); });
}

bool Matcher::PassesInnerFilters(const v1::Label& label) const {
  return PassesOne(selection_.kinds(), [&](int it) { return it == label.kind(); }) &&
         PassesOne(targets_, [&](const auto& it) { return it == label.target(); }) &&
         PassesOne(selection_.kernels(),
                   [&](const auto& it) { return KernelMatches(it, label.kernel()); });
}

std::string_view Matcher::SourceOf(const cache::Key& key, const v1::Label& label) {
  if (!label.source_digest().empty()) return label.source_digest();
  const auto [tenant, is_new] = digests_.try_emplace(label.tenant());
  if (is_new) {
    for (const cache::Key& it : whole_digests_) tenant->second[SourceKey(it, label.tenant())] = it;
  }
  const auto found = tenant->second.find(key);
  return found == tenant->second.end() ? "" : found->second.view();
}

absl::StatusOr<Selected> Select(cache::LocalStore& store, Matcher& matcher, Extent extent) {
  if (!matcher.status().ok()) return matcher.status();
  Selected selected;
  absl::flat_hash_set<cache::Key> needed;
  auto keys = store.Select([&](const cache::Description& entry) {
    const v1::Label label = LabelOf(entry);
    if (!matcher.Matches(entry, label)) return false;
    selected.bytes += entry.size;
    selected.pinned += entry.pinned;
    const auto source = cache::Key::FromBytes(label.source_digest());
    if (extent == Extent::kWithSources && source && label.kind() != v1::Label::KIND_SOURCE) {
      needed.insert({SourceKey(*source, label.tenant()),
                     Keys(label.fingerprint(), label.tenant()).Manifest(*source)});
    }
    return true;
  });
  if (!keys.ok()) return keys.status();
  selected.keys = *std::move(keys);
  for (const cache::Key& key : selected.keys) needed.erase(key);
  for (const cache::Key& key : needed) {
    const auto entry = store.Describe(key);
    if (absl::IsNotFound(entry.status())) continue;
    if (!entry.ok()) return entry.status();
    selected.keys.push_back(key);
    selected.bytes += entry->size;
    selected.pinned += entry->pinned;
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
