// One fatbin: which of its PTX is used, and the text of it. The shim and `ptxctl warm` both come
// here, so they send the daemon the same bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "client/fatbin/bytes.h"

namespace ptxd::fatbin {

inline constexpr std::string_view kMagic = "\x50\xed\x55\xba";

// The compute capability that programs see, as 86 for 8.6: $PTXD_COMPUTE_CAPABILITY, or 8.6.
Result<uint32_t> ComputeCapability();

enum class Compression : uint8_t { kNone, kLz4, kZstd };

// Where a text lies. Nothing has been decompressed.
struct Entry {
  Extent stored;
  Compression compression = Compression::kNone;
  // Decompressed, with padding.
  uint64_t size = 0;
  // 80 for compute_80.
  uint32_t sm = 0;
  // Built for one architecture or family, as compute_90a is.
  bool specific = false;
};

struct Fatbin {
  // With its header.
  uint64_t size = 0;
  // The newest PTX that is no newer than the capability, or else the oldest. Among equals, portable
  // PTX comes before specific PTX, and then the first.
  std::optional<Entry> ptx;
  // The first cubin or other entry that is not PTX.
  std::optional<Entry> other;
};

// Reads the headers of the fatbin that starts `within`.
Result<Fatbin> ReadFatbin(const Bytes& bytes, Extent within, uint32_t capability);

// The fatbin at `start`, for callers that have no length and must trust its header.
Bytes FatbinAt(const void* start);

// Says how to rebuild.
Error NoPtx();

// Whether a fatbin with no PTX has no code either, as the one that nvcc adds to every link.
bool IsEmpty(const Bytes& bytes, const Fatbin& fatbin);

// The bytes that are hashed and sent for any PTX, wherever it came from: all but trailing NULs.
std::string_view TrimPtx(std::string_view text);

// Adds a text to those that are linked with it. The daemon takes them as one source, and gives each
// its own scope. `name` is for diagnostics.
void AppendPtx(std::string_view name, std::string_view text, std::string* linked);

// Decompresses, trims and links. Refuses more than kMaxSourceBytes before it allocates.
Result<std::string> ReadPtx(const Bytes& bytes, std::span<const Entry> parts);

}  // namespace ptxd::fatbin
