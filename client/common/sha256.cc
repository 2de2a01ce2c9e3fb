#include "client/common/sha256.h"

#include <cpuid.h>

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace ptxd::client {
namespace {

constexpr size_t kBlock = 64;
using State = std::array<uint32_t, 8>;
using Compress = void (*)(State& state, std::string_view blocks);

// FIPS 180-4 defines its constants as the first 32 fraction bits of the roots of the first primes.
template <size_t kCount>
constexpr std::array<uint32_t, kCount> PrimeRootFractions(int degree) {
  std::array<uint32_t, kCount> fractions{};
  size_t found = 0;
  for (unsigned number = 2; found < kCount; ++number) {
    unsigned divisor = 2;
    while (number % divisor != 0) ++divisor;
    if (divisor != number) continue;
    uint64_t root = 0;
    for (uint64_t bit = uint64_t{1} << 36; bit != 0; bit >>= 1) {
      __uint128_t power = 1;
      for (int i = 0; i < degree; ++i) power *= root | bit;
      if (power <= __uint128_t{number} << (32 * degree)) root |= bit;
    }
    fractions[found++] = static_cast<uint32_t>(root);
  }
  return fractions;
}

constexpr State kInitial = PrimeRootFractions<8>(2);
constexpr auto kRound = PrimeRootFractions<64>(3);

void CompressPortably(State& state, std::string_view blocks) {
  using std::rotr;
  for (; !blocks.empty(); blocks.remove_prefix(kBlock)) {
    std::array<uint32_t, 64> w;
    std::memcpy(w.data(), blocks.data(), kBlock);
    for (int i = 0; i < 16; ++i) w[i] = __builtin_bswap32(w[i]);
    for (int i = 16; i < 64; ++i) {
      w[i] = w[i - 16] + (rotr(w[i - 15], 7) ^ rotr(w[i - 15], 18) ^ (w[i - 15] >> 3)) + w[i - 7] +
             (rotr(w[i - 2], 17) ^ rotr(w[i - 2], 19) ^ (w[i - 2] >> 10));
    }
    State v = state;
#pragma unroll 8
    for (int i = 0; i < 64; ++i) {
      const auto [a, b, c, d, e, f, g, h] = v;
      const uint32_t t1 =
          h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + ((e & f) ^ (~e & g)) + kRound[i] + w[i];
      const uint32_t t2 = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
      v = {t1 + t2, a, b, c, d + t1, e, f, g};
    }
    for (int i = 0; i < 8; ++i) state[i] += v[i];
  }
}

using Words [[gnu::vector_size(16)]] = uint32_t;

Words Load(const void* bytes) {
  Words words;
  std::memcpy(&words, bytes, sizeof words);
  return words;
}

[[gnu::target("sha,ssse3")]] void CompressWithShaNi(State& state, std::string_view blocks) {
  Words abef = {state[5], state[4], state[1], state[0]};
  Words cdgh = {state[7], state[6], state[3], state[2]};
  for (; !blocks.empty(); blocks.remove_prefix(kBlock)) {
    Words x = abef;
    Words y = cdgh;
    Words w[16];
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      if (i < 4) {
        w[i] = Load(&blocks[16 * i]);
        for (int lane = 0; lane < 4; ++lane) w[i][lane] = __builtin_bswap32(w[i][lane]);
      } else {
        const Words partial = __builtin_ia32_sha256msg1(w[i - 4], w[i - 3]);
        const Words seven_back = __builtin_shufflevector(w[i - 2], w[i - 1], 1, 2, 3, 4);
        w[i] = __builtin_ia32_sha256msg2(partial + seven_back, w[i - 1]);
      }
      const Words input = w[i] + Load(&kRound[4 * i]);
      y = __builtin_ia32_sha256rnds2(y, x, input);
      x = __builtin_ia32_sha256rnds2(x, y, __builtin_shufflevector(input, input, 2, 3, 2, 3));
    }
    abef += x;
    cdgh += y;
  }
  state = {abef[3], abef[2], cdgh[3], cdgh[2], abef[1], abef[0], cdgh[1], cdgh[0]};
}

bool DetectShaNi() {
  unsigned eax, ebx, ecx, edx;
  return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && (ebx & bit_SHA) != 0;
}

// Not a function's static: a fork during its guarded start would leave the child waiting for good.
const bool kHasShaNi = DetectShaNi();

std::string Digest(std::string_view data, Compress compress) {
  State state = kInitial;
  const size_t whole = data.size() / kBlock * kBlock;
  compress(state, data.substr(0, whole));

  const uint64_t bits = __builtin_bswap64(uint64_t{data.size()} * 8);
  std::string tail(data.substr(whole));
  tail += '\x80';
  tail.resize(tail.size() + sizeof bits <= kBlock ? kBlock : 2 * kBlock);
  std::memcpy(&tail[tail.size() - sizeof bits], &bits, sizeof bits);
  compress(state, tail);

  for (uint32_t& word : state) word = __builtin_bswap32(word);
  return {reinterpret_cast<const char*>(state.data()), sizeof state};
}

}  // namespace

std::string Sha256(std::string_view data) {
  return Digest(data, kHasShaNi ? CompressWithShaNi : CompressPortably);
}

std::string PortableSha256(std::string_view data) { return Digest(data, CompressPortably); }

}  // namespace ptxd::client
