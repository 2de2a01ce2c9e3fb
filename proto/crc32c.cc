#include "proto/crc32c.h"

#include <nmmintrin.h>

#include <array>
#include <bit>
#include <cstring>

namespace ptxd {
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

// Polynomials are reflected, as in the CRC: the highest bit stands for 1.
constexpr uint32_t kOne = 0x80000000;
constexpr uint32_t kPolynomial = 0x82f63b78;

constexpr uint32_t Multiply(uint32_t a, uint32_t b) {
  uint32_t product = 0;
  for (; a != 0; a <<= 1) {
    product ^= b & (0 - (a >> 31));
    b = (b >> 1) ^ (kPolynomial & (0 - (b & 1)));
  }
  return product;
}

// Item i is the factor that moves a CRC past 2^i bytes.
constexpr auto kShifts = [] {
  std::array<uint32_t, 64> shifts = {kOne >> 8};
  for (size_t i = 1; i < shifts.size(); ++i) shifts[i] = Multiply(shifts[i - 1], shifts[i - 1]);
  return shifts;
}();

uint32_t ShiftPast(uint64_t bytes) {
  uint32_t shift = kOne;
  for (; bytes != 0; bytes &= bytes - 1) shift = Multiply(shift, kShifts[std::countr_zero(bytes)]);
  return shift;
}

}  // namespace

[[gnu::target("sse4.2")]] uint32_t Crc32c(std::string_view bytes, uint32_t crc) {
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
    const uint32_t shift = ShiftPast(lane);
    for (size_t i = 1; i < kLanes; ++i) crc = Multiply(crc, shift) ^ ~state[i];
    bytes.remove_prefix(kLanes * lane);
  }
  uint32_t state = ~crc;
  for (; bytes.size() >= 8; bytes.remove_prefix(8))
    state = _mm_crc32_u64(state, Word(bytes.data()));
  for (const char byte : bytes) state = _mm_crc32_u8(state, byte);
  return ~state;
}

}  // namespace ptxd
