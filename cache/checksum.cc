#include "cache/checksum.h"

#include <absl/crc/crc32c.h>
#include <nmmintrin.h>

#include <array>
#include <cstring>

namespace ptxd::cache {
namespace {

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
    // The instruction takes three cycles, and a new one can start in each.
    const size_t lane = bytes.size() / 24 * 8;
    std::array<uint64_t, 3> state = {~crc, UINT32_MAX, UINT32_MAX};
    for (size_t at = 0; at < lane; at += 8) {
      for (size_t i = 0; i < 3; ++i)
        state[i] = _mm_crc32_u64(state[i], Word(&bytes[i * lane + at]));
    }
    crc = Join(Join(~state[0], ~state[1], lane), ~state[2], lane);
    bytes.remove_prefix(3 * lane);
  }
  uint32_t state = ~crc;
  for (; bytes.size() >= 8; bytes.remove_prefix(8))
    state = _mm_crc32_u64(state, Word(bytes.data()));
  for (const char byte : bytes) state = _mm_crc32_u8(state, byte);
  return ~state;
}

}  // namespace ptxd::cache
