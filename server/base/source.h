// A PTX source, compressed, with its digest.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "cache/key.h"
#include "cache/store.h"

namespace ptxd::server {

inline constexpr uint64_t kMaxSourceBytes = uint64_t{512} << 20;

struct Source {
  absl::StatusOr<std::string> Unpack() const;

  cache::Key digest;
  // zstd frames, then the text's size as 8 little-endian bytes.
  cache::Blob packed;
};

// Hashes and compresses a source as it arrives. Between calls it holds no compressor, as thousands
// of uploads may be in flight.
class SourceWriter {
 public:
  void Append(std::string_view text);
  Source Finish() &&;
  size_t held_bytes() const { return pending_.size() + packed_.size(); }

 private:
  void Compress();

  cache::Sha256 hasher_;
  std::string pending_;
  std::string packed_;
  uint64_t size_ = 0;
};

}  // namespace ptxd::server
