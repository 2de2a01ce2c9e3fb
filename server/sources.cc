#include "server/sources.h"

#include <absl/log/check.h>
#include <absl/strings/str_cat.h>
#include <zstd.h>

#include <utility>

#include "proto/wire.h"
#include "server/keep.h"
#include "server/keys.h"

namespace ptxd::server {
namespace {

constexpr absl::Duration kRecentTime = absl::Minutes(1);
// Enough for the largest source, even if it does not compress.
constexpr uint64_t kRecentBytes = 2 * kMaxSourceBytes;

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

SourceWriter::SourceWriter() : context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {}

absl::Status SourceWriter::Append(std::string_view text) {
  size_ += text.size();
  if (size_ > kMaxSourceBytes) {
    return absl::OutOfRangeError(
        absl::StrCat("the source is larger than the limit of ", kMaxSourceBytes >> 20, " MiB"));
  }
  hasher_.Add(text);
  Compress(text, /*last=*/false);
  return absl::OkStatus();
}

Source SourceWriter::Finish() && {
  Compress({}, /*last=*/true);
  context_.reset();
  wire::Writer trailer;
  trailer.Put(size_);
  packed_ += std::move(trailer).Finish();
  packed_.shrink_to_fit();
  return {.digest = hasher_.Finish(), .packed = cache::Blob(std::move(packed_))};
}

void SourceWriter::Compress(std::string_view text, bool last) {
  ZSTD_inBuffer in{text.data(), text.size(), 0};
  size_t unflushed = 0;
  do {
    const size_t start = packed_.size();
    packed_.resize(start + ZSTD_CStreamOutSize());
    ZSTD_outBuffer out{packed_.data(), packed_.size(), start};
    unflushed =
        ZSTD_compressStream2(context_.get(), &out, &in, last ? ZSTD_e_end : ZSTD_e_continue);
    CHECK(!ZSTD_isError(unflushed)) << ZSTD_getErrorName(unflushed);
    packed_.resize(out.pos);
  } while (in.pos < in.size || (last && unflushed > 0));
}

void Sources::Add(const Source& source) {
  const bool stored = Keep(store_, SourceKey(source.digest), source.packed.view());
  const absl::MutexLock lock(mutex_);
  if (Renew(source.digest)) return;
  by_digest_[source.digest] = recent_.insert(recent_.end(), {source, absl::Now(), stored});
  recent_bytes_ += source.packed.view().size();
  while (recent_bytes_ > kRecentBytes) Drop(recent_.begin());
}

absl::StatusOr<Source> Sources::Find(const cache::Key& digest) {
  if (auto packed = store_.Get(SourceKey(digest))) return Source{digest, *std::move(packed)};
  const absl::MutexLock lock(mutex_);
  if (Renew(digest)) return recent_.back().source;
  return absl::NotFoundError("unknown source: upload it and ask again");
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
