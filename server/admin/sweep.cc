#include "server/admin/sweep.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include <algorithm>
#include <atomic>
#include <optional>
#include <thread>
#include <utility>

#include "cache/shared/object.h"
#include "server/base/source.h"

namespace ptxd::server {
namespace {

using cache::Key;
using v1::Label;

constexpr size_t kThreads = 16;
// A node that uses an object checks it once a day, and writes it again if it is old.
const absl::Duration kLongestUnrenewed = cache::SharedWriter::kRenewalAge + absl::Hours(24);

// UNAVAILABLE would be taken for the daemon's own.
absl::Status Cannot(std::string_view action, const absl::Status& cause) {
  if (cause.ok()) return cause;
  return absl::InternalError(absl::StrCat("cannot ", action, " the bucket: ", cause.message()));
}

// Stops at the first failure.
template <typename T>
absl::Status ForEachAtOnce(std::vector<T>& items, const auto& work) {
  std::atomic<size_t> next = 0;
  std::vector<absl::Status> outcomes(std::min(kThreads, items.size()));
  std::vector<std::jthread> threads;
  threads.reserve(outcomes.size());
  for (absl::Status& outcome : outcomes) {
    threads.emplace_back([&] {
      for (size_t i = 0; outcome.ok() && (i = next++) < items.size();) outcome = work(items[i]);
      next = items.size();
    });
  }
  threads.clear();
  absl::Status status;
  for (const absl::Status& outcome : outcomes) status.Update(outcome);
  return status;
}

// An object that may be selected. Until it is read, its label has only what its name tells.
struct Candidate {
  std::string name;
  cache::Description entry;
  Label label;
  std::optional<cache::Description> local;
  bool needs_reading = false;
};

class Sweep {
 public:
  Sweep(Entries& entries, Matcher& matcher, std::span<const Key> selected)
      : entries_(entries),
        objects_(entries.objects()),
        matcher_(matcher),
        unseen_(selected.begin(), selected.end()),
        selected_(unseen_) {}

  // For entries that wait to be written and that the local store may lack.
  absl::Status TakeBacklog(const std::string& tenant) {
    for (const auto& [name, bytes] : entries_.Backlog()) {
      const Key key = cache::ObjectName::Parse(name)->key;
      Label label;
      if (bytes.empty() || !label.ParseFromString(bytes) || entries_.local().Describe(key).ok() ||
          (!tenant.empty() && label.tenant() != tenant) ||
          !matcher_.Matches({.key = key, .last_used = absl::Now()}, label)) {
        continue;
      }
      if (absl::Status status = Delete(name); !status.ok()) return status;
    }
    return absl::OkStatus();
  }

  absl::Status TakePage(const std::vector<cache::ObjectStore::Listed>& page) {
    std::vector<Candidate> candidates;
    for (const auto& object : page) {
      // What has another kind of name is not ours.
      const auto name = cache::ObjectName::Parse(object.name);
      if (!name) continue;
      auto candidate = Describe(*name, object.written);
      if (!candidate.ok()) return candidate.status();
      candidates.push_back(*std::move(candidate));
    }
    absl::Status status = ForEachAtOnce(candidates, [&](Candidate& it) {
      return it.needs_reading ? Cannot("read from", ReadLabel(it)) : absl::OkStatus();
    });
    if (!status.ok()) return status;
    std::vector<std::string> doomed;
    for (const Candidate& candidate : candidates) {
      if (IsDoomed(candidate)) doomed.push_back(candidate.name);
    }
    swept_.deleted += doomed.size();
    return ForEachAtOnce(doomed, [&](const std::string& name) { return Delete(name); });
  }

  // The objects of local entries may have been on their way while the bucket was listed.
  absl::Status TakeUnseen() {
    std::vector<Key> keys(unseen_.begin(), unseen_.end());
    return ForEachAtOnce(keys, [&](const Key& key) {
      const auto entry = entries_.local().Describe(key);
      if (!entry.ok()) return absl::IsNotFound(entry.status()) ? absl::OkStatus() : entry.status();
      absl::Status status;
      for (const std::string& name : entries_.ObjectNames(key, ToEntry(*entry).label())) {
        if (status.ok() && !entry->pinned) status = Delete(name);
      }
      return status;
    });
  }

  Swept Finish() && { return std::move(swept_); }

 private:
  absl::Status Delete(const std::string& name) {
    return Cannot("delete from", entries_.Forget(name));
  }

  absl::StatusOr<Candidate> Describe(const cache::ObjectName& name, absl::Time written) {
    Candidate it{name.ToString(),
                 {.key = name.key, .last_used = std::min(written + kLongestUnrenewed, start_)}};
    auto local = entries_.local().Describe(name.key);
    if (!local.ok() && !absl::IsNotFound(local.status())) return local.status();
    if (local.ok()) it.local = it.entry = *std::move(local);
    it.label.set_fingerprint(name.fingerprint);
    it.label.set_tenant(name.tenant);
    if (name.fingerprint.empty()) it.label.set_kind(Label::KIND_SOURCE);
    it.needs_reading = !selected_.contains(name.key) && matcher_.NeedsMore(it.entry, it.label);
    return it;
  }

  absl::Status ReadLabel(Candidate& it) const {
    if (it.label.kind() == Label::KIND_SOURCE) return ReadDigest(it);
    const auto start = objects_.GetStart(it.name, cache::kObjectStartSize);
    if (!start.ok()) return start.status();
    const auto bytes = *start ? cache::LabelOfObject(it.name, **start) : std::nullopt;
    Label label;
    if (bytes && label.ParseFromString(*bytes)) it.label = std::move(label);
    it.needs_reading = *start && it.label.kind() == Label::KIND_UNKNOWN;
    return absl::OkStatus();
  }

  // A source's object has no label, so its digest comes from its text.
  absl::Status ReadDigest(Candidate& it) const {
    auto object = objects_.Get(it.name, [] {});
    if (!object.ok()) return object.status();
    it.needs_reading = false;
    const auto packed =
        *object ? cache::UnwrapObject(it.name, std::move((*object)->bytes)) : std::nullopt;
    const auto text = Source{.packed = packed.value_or(cache::Blob())}.Unpack();
    if (!text.ok()) return absl::OkStatus();
    cache::Sha256 hasher;
    hasher.Add(*text);
    it.label.set_source_digest(hasher.Finish().view());
    return absl::OkStatus();
  }

  bool IsDoomed(const Candidate& it) {
    if (selected_.contains(it.entry.key)) {
      unseen_.erase(it.entry.key);
      return !it.entry.pinned;
    }
    // The local copy's label has decided already.
    if (it.label.kind() == Label::KIND_UNKNOWN && !it.entry.label.empty()) return false;
    if (!matcher_.Matches(it.entry, it.label)) {
      swept_.unlabelled += it.needs_reading;
      return false;
    }
    if (it.local) swept_.also_selected.push_back(*it.local);
    return !it.entry.pinned;
  }

  Entries& entries_;
  cache::ObjectStore& objects_;
  Matcher& matcher_;
  const absl::Time start_ = matcher_.now();
  absl::flat_hash_set<Key> unseen_;
  const absl::flat_hash_set<Key> selected_;
  Swept swept_;
};

absl::Status SweepFolder(Sweep& sweep, cache::ObjectStore& objects, const std::string& folder,
                         absl::FunctionRef<bool()> is_cancelled) {
  std::string next;
  do {
    if (is_cancelled()) return absl::CancelledError("the client went away");
    auto page = objects.List(folder, next);
    if (!page.ok()) return Cannot("list", page.status());
    if (absl::Status status = sweep.TakePage(page->objects); !status.ok()) return status;
    next = std::move(page->next);
  } while (!next.empty());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Swept> SweepSharedTier(Entries& entries, Matcher& matcher,
                                      std::span<const Key> selected, const std::string& tenant,
                                      absl::FunctionRef<bool()> is_cancelled) {
  if (!entries.is_shared()) {
    return absl::FailedPreconditionError("this daemon has no shared tier (ptxd --s3-bucket)");
  }
  Sweep sweep(entries, matcher, selected);
  absl::Status status = sweep.TakeBacklog(tenant);
  for (const std::string& folder : cache::ObjectName::Folders(tenant)) {
    if (status.ok()) status = SweepFolder(sweep, entries.objects(), folder, is_cancelled);
  }
  // Even if the bucket cannot be listed, what is known to be there goes.
  if (!absl::IsCancelled(status)) status.Update(sweep.TakeUnseen());
  if (!status.ok()) return status;
  return std::move(sweep).Finish();
}

}  // namespace ptxd::server
