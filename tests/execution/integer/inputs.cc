#include <array>
#include <cstdint>
#include <random>
#include <vector>

#include "tests/execution/integer/reference.h"

namespace ptxd::execution::integer {
namespace {

constexpr size_t kRows = 448;

std::array<uint64_t, 14> Edges(ptx::Type type) {
  const uint64_t bits = ptx::Bits(type);
  const uint64_t sign = uint64_t{1} << (bits - 1);
  return {0,    1,   2, 16, 31, 32, 33, 64, sign - 1, sign, sign + 1, uint64_t{1} << bits / 2,
          ~1UL, ~0UL};
}

}  // namespace

uint64_t DrawValue(ptx::Type type, std::mt19937_64& random) {
  constexpr std::array<uint64_t, 6> kEdgeBytes = {0, 0, 0x7f, 0x80, 0xff, 0xff};
  uint64_t value = random();
  switch (random() % 8) {
    case 0:
      value = Edges(type)[value % Edges(type).size()];
      break;
    case 1:
      value %= 34;
      break;
    case 2:
      value = value % 140 - 70;
      break;
    case 3:
      value >>= 63 - random() % ptx::Bits(type);
      break;
    case 4:
      for (int i = 0; i < 8; ++i) value = value << 8 | kEdgeBytes[random() % kEdgeBytes.size()];
      break;
    default:
      break;
  }
  return Truncate(value, type);
}

std::vector<Tuple> Inputs(const std::vector<ptx::Type>& sources) {
  std::mt19937_64 random(1);
  std::vector<Tuple> rows(kRows);
  for (size_t r = 0; r < rows.size(); ++r) {
    for (size_t i = 0; i < sources.size(); ++i) {
      const auto edges = Edges(sources[i]);
      const bool on_edge = i < 2 && r < edges.size() * edges.size();
      rows[r][i] = on_edge ? edges[i == 0 ? r % edges.size() : r / edges.size()]
                           : DrawValue(sources[i], random);
    }
  }
  return rows;
}

ScalarCase WithDrawnImmediate(const ScalarCase& scalar, size_t source, std::mt19937_64& random) {
  // Packed operands must be registers.
  if (scalar.text.find("16x2") != std::string::npos) return scalar;
  uint64_t value = DrawValue(scalar.sources[source], random);
  const bool is_bit_count = (scalar.text.starts_with("bfe") && source >= 1) ||
                            (scalar.text.starts_with("bfi.") && source >= 2);
  if (is_bit_count) value %= 256;
  return WithImmediate(scalar, source, value);
}

}  // namespace ptxd::execution::integer
