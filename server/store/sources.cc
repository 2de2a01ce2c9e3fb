#include "server/store/sources.h"

#include <utility>

#include "server/base/clock.h"
#include "server/store/keys.h"

namespace ptxd::server {
namespace {

constexpr absl::Duration kRecentTime = absl::Minutes(1);
// Enough for the largest source, even if it does not compress.
constexpr uint64_t kRecentBytes = 2 * kMaxSourceBytes;

}  // namespace

void Sources::Add(const Source& source, const std::string& tenant) {
  const cache::Key key = SourceKey(source.digest, tenant);
  const bool stored = entries_.Keep(key, SourceLabel(source.digest, tenant), source.packed);
  const absl::MutexLock lock(mutex_);
  if (Renew(key)) return;
  by_key_[key] = recent_.insert(recent_.end(), {key, source, Uptime(), stored});
  recent_bytes_ += source.packed.view().size();
  while (recent_bytes_ > kRecentBytes) Drop(recent_.begin());
}

void Sources::Find(const cache::Key& digest, const std::string& tenant, bool urgent,
                   const Callback& done) {
  const cache::Key key = SourceKey(digest, tenant);
  if (const auto source = FindHere(key, digest)) return done(*source);
  entries_.Fetch(key, SourceLabel(digest, tenant), urgent, [=](const auto& packed) {
    if (packed) return done(Source{digest, *packed});
    done(absl::NotFoundError("unknown source: upload it and ask again"));
  });
}

std::optional<Source> Sources::FindHere(const cache::Key& key, const cache::Key& digest) {
  if (auto packed = entries_.Get(v1::Label::KIND_SOURCE, key)) {
    return Source{digest, *std::move(packed)};
  }
  const absl::MutexLock lock(mutex_);
  return Renew(key) ? std::optional(recent_.back().source) : std::nullopt;
}

void Sources::Expire(bool idle) {
  const absl::MutexLock lock(mutex_);
  while (!recent_.empty() && Uptime() - recent_.front().used > kRecentTime) Drop(recent_.begin());
  for (auto next = recent_.begin(); idle && next != recent_.end();) {
    if (const auto recent = next++; recent->stored) Drop(recent);
  }
}

bool Sources::Renew(const cache::Key& key) {
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return false;
  found->second->used = Uptime();
  recent_.splice(recent_.end(), recent_, found->second);
  return true;
}

void Sources::Drop(std::list<Recent>::iterator recent) {
  recent_bytes_ -= recent->source.packed.view().size();
  by_key_.erase(recent->key);
  recent_.erase(recent);
}

}  // namespace ptxd::server
