#include "tests/execution/integer/reference.h"

#include <algorithm>
#include <array>
#include <bit>
#include <format>
#include <map>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace ptxd::execution::integer {
namespace {

using ptx::Type;

// The sources as numbers of the instruction's first type, and as they came.
struct Operands {
  const Spelling& spelling;
  unsigned bits;
  bool is_signed;
  Exact a, b, c;
  const Tuple& raw;

  bool Has(std::string_view word) const { return spelling.Has(word); }
  Exact Limit(Exact value) const { return Has("sat") ? Clamp(value, bits, is_signed) : value; }
  Exact Relu(Exact value) const { return Has("relu") ? std::max<Exact>(value, 0) : value; }
  Exact Count(size_t i) const {
    return Has("wrap") ? raw[i] % 32 : std::min<uint64_t>(raw[i], bits);
  }
};

bool Bit(Exact value, Exact index) { return (value >> static_cast<int>(index) & 1) != 0; }

Exact Product(const Operands& o) {
  const auto product = static_cast<unsigned __int128>(o.a) * o.b;
  if (o.Has("wide")) return product;
  return Extend(o.Has("hi") ? product >> o.bits : product, o.bits, o.is_signed);
}

Exact Product24(const Operands& o) {
  const Exact product = Extend(o.a, 24, o.is_signed) * Extend(o.b, 24, o.is_signed);
  return o.Has("hi") ? product >> 16 : product;
}

Exact Dot(const Operands& o, unsigned count) {
  const unsigned bits = 32 / count;
  const unsigned first = o.Has("hi") ? 2 : 0;
  Exact sum = o.c;
  for (unsigned i = 0; i < count; ++i) {
    sum += Extend(o.raw[0] >> (i * bits), bits, o.is_signed) *
           Extend(o.raw[1] >> ((first + i) * 8), 8, ptx::IsSigned(o.spelling.types[1]));
  }
  return sum;
}

Exact Bfind(const Operands& o) {
  for (int i = o.bits - 1; i >= 0; --i) {
    if (Bit(o.a, i) != (o.a < 0)) return o.Has("shiftamt") ? o.bits - 1 - i : i;
  }
  return -1;
}

Exact Fns(const Operands& o) {
  const Exact offset = Extend(o.raw[2], 32, true);
  if (offset == 0) return o.b < 32 && Bit(o.a, o.b) ? o.b : -1;
  const int step = offset > 0 ? 1 : -1;
  Exact left = offset * step;
  for (Exact at = o.b; at >= 0 && at < 32; at += step) {
    if (Bit(o.a, at) && --left == 0) return at;
  }
  return -1;
}

Exact Brev(const Operands& o) {
  Exact reversed = 0;
  for (unsigned i = 0; i < o.bits; ++i) reversed = reversed * 2 + Bit(o.a, i);
  return reversed;
}

Exact Bfe(const Operands& o) {
  const unsigned position = o.raw[1] % 256;
  const unsigned length = o.raw[2] % 256;
  const bool fill = o.is_signed && length > 0 && Bit(o.a, std::min(position + length, o.bits) - 1);
  Exact field = 0;
  for (unsigned i = 0; i < o.bits; ++i) {
    field |= Exact{i < length && position + i < o.bits ? Bit(o.a, position + i) : fill} << i;
  }
  return field;
}

Exact Bfi(const Operands& o) {
  const unsigned position = o.raw[2] % 256;
  Exact result = o.b;
  for (unsigned i = 0; i < o.raw[3] % 256 && position + i < o.bits; ++i) {
    if (Bit(o.a, i) != Bit(result, position + i)) result ^= Exact{1} << (position + i);
  }
  return result;
}

Exact Prmt(const Operands& o) {
  const int start = o.raw[2] % 4;
  Exact result = 0;
  for (int i = 0; i < 4; ++i) {
    int selector = o.raw[2] >> (4 * i) & 15;
    if (o.Has("f4e")) selector = start + i;
    if (o.Has("b4e")) selector = (start - i + 8) % 8;
    if (o.Has("rc8")) selector = start;
    if (o.Has("ecl")) selector = std::max(start, i);
    if (o.Has("ecr")) selector = std::min(start, i);
    if (o.Has("rc16")) selector = start % 2 * 2 + i % 2;
    const Exact byte = (o.b << 32 | o.a) >> (selector % 8 * 8) & 0xff;
    result |= (selector < 8 ? byte : byte / 128 * 0xff) << (8 * i);
  }
  return result;
}

Exact Shf(const Operands& o) {
  const Exact both = o.b << 32 | o.a;
  return o.Has("l") ? both << o.Count(2) >> 32 : both >> o.Count(2);
}

bool Join(const Spelling& spelling, bool a, bool b) {
  if (spelling.Has("and")) return a && b;
  if (spelling.Has("or")) return a || b;
  return spelling.Has("xor") ? a != b : a;
}

Exact Set(const Operands& o) {
  const Type compared = o.spelling.types[1];
  const auto value = [&](size_t i) {
    return Extend(o.raw[i], ptx::Bits(compared), ptx::IsSigned(compared));
  };
  if (!Join(o.spelling, Holds(o.spelling, value(0), value(1)), o.raw[2] != 0)) return 0;
  const Type result = o.spelling.types[0];
  if (result == Type::kF16) return 15 << 10;
  return ptx::IsFloat(result) ? std::bit_cast<uint32_t>(1.0F) >> (32 - o.bits) : Exact{-1};
}

Exact Cvt(const Operands& o) {
  const Type from = o.spelling.types[1];
  const auto convert = [&](size_t i) {
    return o.Limit(Extend(o.raw[i], ptx::Bits(from), ptx::IsSigned(from)));
  };
  if (!o.Has("pack")) return Extend(convert(0), o.bits, o.is_signed);
  return Exact{o.raw[2]} << (2 * o.bits) | Extend(convert(0), o.bits, false) << o.bits |
         Extend(convert(1), o.bits, false);
}

using Meaning = Exact (*)(const Operands&);
using O = const Operands&;

const std::map<std::string_view, Meaning> kMeanings = {
    {"add", [](O o) { return o.Limit(o.a + o.b); }},
    {"sub", [](O o) { return o.Limit(o.a - o.b); }},
    {"mul", Product},
    {"mad", [](O o) { return o.Limit(Product(o) + (o.Has("wide") ? o.raw[2] : o.c)); }},
    {"mul24", Product24},
    {"mad24", [](O o) { return o.Limit(Product24(o) + o.c); }},
    {"sad", [](O o) { return o.c + std::max(o.a - o.b, o.b - o.a); }},
    {"div", [](O o) { return o.b == 0 ? -1 : o.a / o.b; }},
    {"rem", [](O o) { return o.b == 0 ? -1 : o.a % o.b; }},
    {"abs", [](O o) { return std::max(o.a, -o.a); }},
    {"neg", [](O o) { return -o.a; }},
    {"min", [](O o) { return o.Relu(std::min(o.a, o.b)); }},
    {"max", [](O o) { return o.Relu(std::max(o.a, o.b)); }},
    {"dp4a", [](O o) { return Dot(o, 4); }},
    {"dp2a", [](O o) { return Dot(o, 2); }},
    {"popc", [](O o) -> Exact { return std::popcount(o.raw[0]); }},
    {"clz", [](O o) -> Exact { return o.bits - std::bit_width(o.raw[0]); }},
    {"bfind", Bfind},
    {"fns", Fns},
    {"brev", Brev},
    {"bfe", Bfe},
    {"bfi", Bfi},
    {"szext", [](O o) { return Extend(o.a, o.Count(1), o.is_signed); }},
    {"bmsk", [](O o) { return ((Exact{1} << o.Count(1)) - 1) << o.Count(0); }},
    {"prmt", Prmt},
    {"and", [](O o) { return o.a & o.b; }},
    {"or", [](O o) { return o.a | o.b; }},
    {"xor", [](O o) { return o.a ^ o.b; }},
    {"not", [](O o) { return ~o.a; }},
    {"cnot", [](O o) -> Exact { return o.a == 0; }},
    {"shf", Shf},
    {"shl", [](O o) { return o.a << o.Count(1); }},
    {"shr", [](O o) { return o.a >> o.Count(1); }},
    {"set", Set},
    {"selp", [](O o) { return o.raw[2] != 0 ? o.a : o.b; }},
    {"slct", [](O o) { return Bit(o.raw[2], 31) ? o.b : o.a; }},
    {"cvt", Cvt},
};

// `shift` picks a lane of a packed type.
Operands Decode(const Spelling& spelling, const Tuple& raw, unsigned shift = 0) {
  const Type type = spelling.types[0];
  const unsigned bits = ptx::IsPacked(type) ? 16 : ptx::Bits(type);
  const auto value = [&](size_t i) { return Extend(raw[i] >> shift, bits, ptx::IsSigned(type)); };
  return {spelling, bits, ptx::IsSigned(type), value(0), value(1), value(2), raw};
}

// The instruction with the registers that its row asks for, and no semicolon.
ScalarCase Outline(const Row& row) {
  ScalarCase scalar{.text = row.spelling.text};
  std::istringstream operands{std::string(row.form->operands)};
  for (std::string word; operands >> word;) {
    const bool is_result = word.starts_with('=');
    const std::string name = word.substr(is_result, word.find_first_of("|+,") - is_result);
    if (name == "imm") {
      scalar.text += ", {}";
      continue;
    }
    Type type =
        name[0] == 'T' || name[0] == 'W' ? row.spelling.types[name[1] - '0'] : *ptx::FindType(name);
    if (name[0] == 'W') type = ptx::Bits(type) == 16 ? Type::kB32 : Type::kB64;
    // Untyped operands let more cases share a kernel.
    if (!ptx::IsFloat(type) && type != Type::kPred) {
      type = *ptx::FindType(std::format("b{}", ptx::Bits(type)));
    }
    scalar.text += is_result ? " %d0" : std::format(", %s{}", scalar.sources.size());
    (is_result ? scalar.results : scalar.sources).push_back(type);
    if (word.find('|') != std::string::npos) {
      scalar.text += "|%d1";
      scalar.results.push_back(Type::kPred);
    }
  }
  return scalar;
}

// One flag serves both directions: subtracting is adding the complement and one, or the flag.
Tuple Chain(const Operands& o, bool flag) {
  const std::string& opcode = o.spelling.opcode;
  const bool subtracts = opcode.starts_with("sub");
  const bool multiplies = opcode.starts_with("mad");
  const Exact x = multiplies ? Product(o) : o.a;
  const Exact y = multiplies ? o.c : subtracts ? ~o.b : o.b;
  const bool in = opcode.ends_with('c') ? flag : subtracts;
  const bool out = Bit(Extend(x, o.bits, false) + Extend(y, o.bits, false) + in, o.bits);
  return {static_cast<uint64_t>(o.Limit(x + y + in)), o.Has("cc") ? out : flag};
}

ScalarCase CarryCase(ScalarCase scalar, const Spelling& spelling) {
  const size_t flag = scalar.sources.size();
  scalar.text = std::format("and.b32 %d1, %s{}, 1; add.cc.u32 %d1, %d1, -1; {} addc.u32 %d1, 0, 0;",
                            flag, scalar.text);
  scalar.sources.push_back(Type::kB32);
  scalar.results.push_back(Type::kB32);
  scalar.reference = [=](const Tuple& s) { return Chain(Decode(spelling, s), s[flag] % 2 != 0); };
  return scalar;
}

}  // namespace

uint64_t Lop3(uint64_t a, uint64_t b, uint64_t c, uint8_t table) {
  uint32_t result = 0;
  for (int i = 0; i < 32; ++i) {
    result |= uint32_t{Bit(table, Bit(a, i) * 4 + Bit(b, i) * 2 + Bit(c, i))} << i;
  }
  return result;
}

ScalarCase IntegerCase(const Row& row, std::mt19937_64& random) {
  const Spelling& spelling = row.spelling;
  ScalarCase scalar = Outline(row);
  scalar.text += ';';
  if (spelling.Has("cc") || spelling.opcode == "addc" || spelling.opcode == "subc" ||
      spelling.opcode == "madc") {
    return CarryCase(scalar, spelling);
  }
  if (spelling.opcode == "lop3") {
    const uint8_t table = random();
    scalar.text.replace(scalar.text.find("{}"), 2, std::to_string(table));
    scalar.reference = [=](const Tuple& s) {
      const uint64_t result = Lop3(s[0], s[1], s[2], table);
      return Tuple{result, Join(spelling, result != 0, s[3] != 0)};
    };
  } else if (spelling.opcode == "setp") {
    scalar.reference = [=](const Tuple& s) {
      const Operands o = Decode(spelling, s);
      const bool holds = Holds(spelling, o.a, o.b);
      return Tuple{Join(spelling, holds, s[2] != 0), Join(spelling, !holds, s[2] != 0)};
    };
  } else {
    scalar.reference = [spelling, meaning = kMeanings.at(spelling.opcode)](const Tuple& s) {
      const uint64_t low = meaning(Decode(spelling, s));
      if (!ptx::IsPacked(spelling.types[0])) return Tuple{low};
      const uint64_t high = meaning(Decode(spelling, s, 16));
      return Tuple{high << 16 | (low & 0xffff)};
    };
  }
  return scalar;
}

}  // namespace ptxd::execution::integer
