#include "server/base/source.h"

#include <absl/log/check.h>
#include <zstd.h>

#include <utility>

#include "proto/wire.h"

namespace ptxd::server {
namespace {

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

}  // namespace ptxd::server
