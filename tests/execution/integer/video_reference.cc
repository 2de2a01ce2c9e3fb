#include <algorithm>
#include <array>
#include <format>
#include <random>
#include <string>
#include <string_view>

#include "tests/execution/integer/reference.h"

namespace ptxd::execution::integer {
namespace {

struct Video {
  explicit Video(const Spelling& from)
      : spelling(from),
        name(from.opcode.substr(0, from.opcode.find_first_of("24"))),
        d_signed(name != "vset" && ptx::IsSigned(from.types[0])),
        a_signed(ptx::IsSigned(from.types.end()[-2])),
        b_signed(ptx::IsSigned(from.types.back())) {}

  bool Has(std::string_view word) const { return spelling.Has(word); }

  Exact Operate(Exact a, Exact b) const {
    if (name == "vadd") return a + b;
    if (name == "vsub") return a - b;
    if (name == "vabsdiff") return a < b ? b - a : a - b;
    if (name == "vmin") return std::min(a, b);
    if (name == "vmax") return std::max(a, b);
    if (name == "vavrg") return (a + b + (a + b >= 0)) >> 1;
    if (name == "vset") return Holds(spelling, a, b);
    const int amount = Has("wrap") ? b % 32 : std::min<Exact>(b, 32);
    return name == "vshl" ? a << amount : a >> amount;
  }

  Spelling spelling;
  std::string name;
  bool d_signed, a_signed, b_signed;
};

struct Part {
  std::string_view selector;
  unsigned first;
  unsigned bits;

  Exact Of(uint64_t word, bool is_signed) const { return Extend(word >> first, bits, is_signed); }
  uint64_t Into(uint64_t word, Exact value) const {
    return word + ((Extend(value, bits, false) - Of(word, false)) << first);
  }
};

constexpr Part kWhole = {"", 0, 32};

Part DrawPart(std::mt19937_64& random) {
  constexpr std::array<Part, 6> kParts = {{{".b0", 0, 8},
                                           {".b1", 8, 8},
                                           {".b2", 16, 8},
                                           {".b3", 24, 8},
                                           {".h0", 0, 16},
                                           {".h1", 16, 16}}};
  return random() % 2 == 0 ? kWhole : kParts[random() % kParts.size()];
}

void DescribeScalar(ScalarCase& scalar, const Video& v, std::mt19937_64& random) {
  const bool has_second = v.Has("add") || v.Has("min") || v.Has("max");
  const Part d = has_second ? kWhole : DrawPart(random);
  const Part a = DrawPart(random);
  const Part b = DrawPart(random);
  scalar.text = std::format("{} %d0{}, %s0{}, %s1{}{};", v.spelling.text, d.selector, a.selector,
                            b.selector, has_second || d.bits < 32 ? ", %s2" : "");
  scalar.reference = [=](const Tuple& s) {
    Exact result = v.Operate(a.Of(s[0], v.a_signed), b.Of(s[1], v.b_signed));
    if (v.Has("sat")) result = Clamp(result, d.bits, v.d_signed);
    const Exact c = kWhole.Of(s[2], v.d_signed);
    if (v.Has("add")) result += c;
    if (v.Has("min")) result = std::min(result, c);
    if (v.Has("max")) result = std::max(result, c);
    return Tuple{d.Into(s[2], result)};
  };
}

void DescribeMad(ScalarCase& scalar, const Video& v, std::mt19937_64& random) {
  const Part a = DrawPart(random);
  const Part b = DrawPart(random);
  const bool minus_a = !v.Has("po") && random() % 3 == 0;
  const bool minus_b = !v.Has("po") && random() % 3 == 0;
  const bool minus_c = !v.Has("po") && minus_a == minus_b && random() % 2 == 0;
  const auto sign = [](bool minus) { return minus ? "-" : ""; };
  scalar.text = std::format("{} %d0, {}%s0{}, {}%s1{}, {}%s2;", v.spelling.text, sign(minus_a),
                            a.selector, sign(minus_b), b.selector, sign(minus_c));
  scalar.reference = [=](const Tuple& s) {
    const bool is_signed = v.a_signed || v.b_signed || minus_a != minus_b || minus_c;
    const Exact product = a.Of(s[0], v.a_signed) * b.Of(s[1], v.b_signed);
    const Exact c = kWhole.Of(s[2], is_signed);
    Exact sum = (minus_a != minus_b ? -product : product) + (minus_c ? -c : c) + v.Has("po");
    if (v.Has("shr7")) sum >>= 7;
    if (v.Has("shr15")) sum >>= 15;
    return Tuple{static_cast<uint64_t>(v.Has("sat") ? Clamp(sum, 32, is_signed) : sum)};
  };
}

void DescribeSimd(ScalarCase& scalar, const Video& v, std::mt19937_64& random) {
  const unsigned lanes = v.spelling.opcode.back() - '0';
  const unsigned bits = 32 / lanes;
  const bool plain = random() % 3 == 0;
  const unsigned all = (1U << lanes) - 1;
  const unsigned mask = plain ? all : 1 + random() % all;
  std::array<Part, 4> a{};
  std::array<Part, 4> b{};
  std::array<std::string, 3> selectors;
  selectors.fill(lanes == 2 ? ".h" : ".b");
  for (unsigned lane = lanes; lane-- > 0;) {
    const unsigned from_a = plain ? lane : random() % (2 * lanes);
    const unsigned from_b = plain ? lanes + lane : random() % (2 * lanes);
    a[lane] = {"", from_a * bits, bits};
    b[lane] = {"", from_b * bits, bits};
    if ((mask >> lane & 1) != 0) selectors[0] += std::to_string(lane);
    selectors[1] += std::to_string(from_a);
    selectors[2] += std::to_string(from_b);
  }
  if (plain) selectors = {};
  scalar.text = std::format("{} %d0{}, %s0{}, %s1{}, %s2;", v.spelling.text, selectors[0],
                            selectors[1], selectors[2]);
  scalar.reference = [=](const Tuple& s) {
    const uint64_t both = s[1] << 32 | s[0];
    uint64_t result = s[2];
    for (unsigned lane = 0; lane < lanes; ++lane) {
      if ((mask >> lane & 1) == 0) continue;
      Exact part = v.Operate(a[lane].Of(both, v.a_signed), b[lane].Of(both, v.b_signed));
      if (v.Has("sat")) part = Clamp(part, bits, v.d_signed);
      result = v.Has("add") ? result + part : Part{"", lane * bits, bits}.Into(result, part);
    }
    return Tuple{result};
  };
}

}  // namespace

ScalarCase VideoCase(const Row& row, std::mt19937_64& random) {
  using ptx::Type;
  ScalarCase scalar{.results = {Type::kB32}, .sources = {Type::kB32, Type::kB32, Type::kB32}};
  const Video video(row.spelling);
  if (video.name == "vmad") {
    DescribeMad(scalar, video, random);
  } else if (video.name == row.spelling.opcode) {
    DescribeScalar(scalar, video, random);
  } else {
    DescribeSimd(scalar, video, random);
  }
  return scalar;
}

}  // namespace ptxd::execution::integer
