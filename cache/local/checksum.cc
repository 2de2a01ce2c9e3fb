#include "cache/local/checksum.h"

#include <absl/crc/crc32c.h>
#include <nmmintrin.h>

#include <array>
#include <cstring>

namespace ptxd::cache {
namespace {

// Three hide the instruction's latency. More hide some of memory's, which bounds a large value.
constexpr size_t kLanes = 6;
// Below this, joining the lanes costs more than they save.
constexpr size_t kLeastForLanes = size_t{16} << 10;

uint64_t Word(const char* at) {
  uint64_t word;
  std::memcpy(&word, at, sizeof word);
  return word;
}

uint32_t Join(uint32_t first, uint32_t second, size_t second_size) {
  return static_cast<uint32_t>(
      absl::ConcatCrc32c(absl::crc32c_t{first}, absl::crc32c_t{second}, second_size));
}

}  // namespace

[[gnu::target("sse4.2")]] uint32_t ExtendCrc32c(uint32_t crc, std::string_view bytes) {
  if (bytes.size() >= kLeastForLanes) {
    const size_t lane = bytes.size() / (8 * kLanes) * 8;
    std::array<uint64_t, kLanes> state;
    state.fill(UINT32_MAX);
    state[0] = ~crc;
    for (size_t at = 0; at < lane; at += 8) {
      for (size_t i = 0; i < kLanes; ++i)
        state[i] = _mm_crc32_u64(state[i], Word(&bytes[i * lane + at]));
    }
    crc = ~state[0];
    for (size_t i = 1; i < kLanes; ++i) crc = Join(crc, ~state[i], lane);
    bytes.remove_prefix(kLanes * lane);
  }
  uint32_t state = ~crc;
  for (; bytes.size() >= 8; bytes.remove_prefix(8))
    state = _mm_crc32_u64(state, Word(bytes.data()));
  for (const char byte : bytes) state = _mm_crc32_u8(state, byte);
  return ~state;
}

}  // namespace ptxd::cache
