#include "server/store/sources.h"

#include <utility>

#include "server/store/keys.h"

namespace ptxd::server {
namespace {

constexpr absl::Duration kRecentTime = absl::Minutes(1);
// Enough for the largest source, even if it does not compress.
constexpr uint64_t kRecentBytes = 2 * kMaxSourceBytes;

}  // namespace

void Sources::Add(const Source& source) {
  const bool stored =
      entries_.Keep(SourceKey(source.digest), SourceLabel(source.digest), source.packed);
  const absl::MutexLock lock(mutex_);
  if (Renew(source.digest)) return;
  by_digest_[source.digest] = recent_.insert(recent_.end(), {source, absl::Now(), stored});
  recent_bytes_ += source.packed.view().size();
  while (recent_bytes_ > kRecentBytes) Drop(recent_.begin());
}

void Sources::Find(const cache::Key& digest, bool urgent, const Callback& done) {
  if (const auto source = FindHere(digest)) return done(*source);
  entries_.Fetch(SourceKey(digest), SourceLabel(digest), urgent, [=](const auto& packed) {
    if (packed) return done(Source{digest, *packed});
    done(absl::NotFoundError("unknown source: upload it and ask again"));
  });
}

std::optional<Source> Sources::FindHere(const cache::Key& digest) {
  if (auto packed = entries_.Get(v1::Label::KIND_SOURCE, SourceKey(digest))) {
    return Source{digest, *std::move(packed)};
  }
  const absl::MutexLock lock(mutex_);
  return Renew(digest) ? std::optional(recent_.back().source) : std::nullopt;
}

void Sources::Expire(bool idle) {
  const absl::MutexLock lock(mutex_);
  while (!recent_.empty() && absl::Now() - recent_.front().used > kRecentTime)
    Drop(recent_.begin());
  for (auto next = recent_.begin(); idle && next != recent_.end();) {
    if (const auto recent = next++; recent->stored) Drop(recent);
  }
}

bool Sources::Renew(const cache::Key& digest) {
  const auto found = by_digest_.find(digest);
  if (found == by_digest_.end()) return false;
  found->second->used = absl::Now();
  recent_.splice(recent_.end(), recent_, found->second);
  return true;
}

void Sources::Drop(std::list<Recent>::iterator recent) {
  recent_bytes_ -= recent->source.packed.view().size();
  by_digest_.erase(recent->source.digest);
  recent_.erase(recent);
}

}  // namespace ptxd::server
