#include "server/sources.h"

#include <absl/log/check.h>
#include <zstd.h>

#include <utility>

#include "proto/wire.h"
#include "server/keys.h"

namespace ptxd::server {
namespace {

constexpr absl::Duration kRecentTime = absl::Minutes(1);
// Enough for the largest source, even if it does not compress.
constexpr uint64_t kRecentBytes = 2 * kMaxSourceBytes;
// Smaller frames would compress badly.
constexpr size_t kLeastFrameBytes = 512 << 10;

}  // namespace

absl::StatusOr<std::string> Source::Unpack() const {
  const std::string_view bytes = packed.view();
  if (bytes.size() >= sizeof(uint64_t)) {
    const size_t frame_size = bytes.size() - sizeof(uint64_t);
    const auto size = wire::Reader(bytes.substr(frame_size)).Get<uint64_t>();
    std::string text(size <= kMaxSourceBytes ? size : 0, '\0');
    if (ZSTD_decompress(text.data(), text.size(), bytes.data(), frame_size) == size) return text;
  }
  return absl::DataLossError("the stored source does not decompress");
}

void SourceWriter::Append(std::string_view text) {
  size_ += text.size();
  hasher_.Add(text);
  pending_ += text;
  if (pending_.size() >= kLeastFrameBytes) Compress();
}

Source SourceWriter::Finish() && {
  Compress();
  wire::Writer trailer;
  trailer.Put(size_);
  packed_ += std::move(trailer).Finish();
  packed_.shrink_to_fit();
  return {.digest = hasher_.Finish(), .packed = cache::Blob(std::move(packed_))};
}

void SourceWriter::Compress() {
  std::string text;
  text.swap(pending_);
  std::string frame(ZSTD_compressBound(text.size()), '\0');
  const size_t size =
      ZSTD_compress(frame.data(), frame.size(), text.data(), text.size(), ZSTD_CLEVEL_DEFAULT);
  CHECK(!ZSTD_isError(size)) << ZSTD_getErrorName(size);
  packed_.append(frame, 0, size);
}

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
