#include <algorithm>
#include <array>
#include <cstring>
#include <format>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tests/execution/float/reference.h"
#include "tests/execution/integer/reference.h"
#include "tests/execution/random/statements.h"
#include "tests/execution/scalar.h"

namespace ptxd::execution::random {
namespace {

using ptx::Type;
using Maker = std::function<ScalarCase(std::mt19937_64&)>;

// Whether the ISA fixes every bit of a result that is not a NaN, and sm_90 has the instruction.
bool IsExact(const integer::Spelling& spelling) {
  const auto is_plain = [](Type type) { return !ptx::IsPacked(type) && type != Type::kTf32; };
  const std::string& opcode = spelling.opcode;
  const bool may_fuse = opcode == "add" || opcode == "sub" || opcode == "mul";
  const bool rounds = std::ranges::any_of(spelling.modifiers, [](auto& m) { return m[0] == 'r'; });
  return std::ranges::all_of(spelling.types, is_plain) && !spelling.Has("approx") &&
         !spelling.Has("full") && spelling.Has("abs") == spelling.Has("xorsign") &&
         (rounds || !may_fuse) && (spelling.types.size() == 1 || !(may_fuse || opcode == "fma"));
}

bool IsFastMath(const integer::Spelling& spelling) {
  const auto has = [&](Type type) { return std::ranges::count(spelling.types, type) > 0; };
  if (!has(Type::kF32)) return !has(Type::kBf16);
  return spelling.Has("ftz") && !spelling.Has("rz") && !spelling.Has("rm") && !spelling.Has("rp");
}

// Makes a NaN, whose bits are open, zero.
ScalarCase WithoutNan(ScalarCase scalar) {
  const std::map<Type, uint64_t> infinities = {{Type::kF16, 0x7c00},
                                               {Type::kBf16, 0x7f80},
                                               {Type::kF32, 0x7f800000},
                                               {Type::kF64, 0x7ff0000000000000}};
  const Type type = scalar.results[0];
  if (!ptx::IsFloat(type)) return scalar;
  const uint64_t infinity = infinities.at(type);
  const uint64_t magnitude = Truncate(~0UL, type) / 2;
  scalar.text += std::format(
      "\n.reg .b{0} %size; and.b{0} %size, %d0, {1:#x}; setp.gt.u{0} %q, %size, {2:#x}; "
      "selp.b{0} %d0, 0, %d0, %q;",
      ptx::Bits(type), magnitude, infinity);
  scalar.reference = [=, inner = std::move(scalar.reference)](const Tuple& sources) {
    const uint64_t result = inner(sources)[0];
    return Tuple{(result & magnitude) > infinity ? 0 : result};
  };
  return scalar;
}

// By opcode, so that those with many spellings do not crowd out the rest. All video is one group.
std::vector<std::vector<Maker>> Instructions(bool fast_math) {
  std::map<std::string, std::vector<Maker>> by_opcode;
  for (const std::string_view section : integer::kIntegerSections) {
    for (const integer::Row& row : integer::RowsOf(section)) {
      by_opcode[row.spelling.opcode].emplace_back([row](std::mt19937_64& random) {
        ScalarCase scalar = IntegerCase(row, random);
        if (random() % 3 != 0) return scalar;
        return integer::WithDrawnImmediate(scalar, random() % scalar.sources.size(), random);
      });
    }
  }
  for (const std::string_view section : integer::kVideoSections) {
    for (const integer::Row& row : integer::RowsOf(section)) {
      by_opcode[std::string(section)].emplace_back(std::bind_front(integer::VideoCase, row));
    }
  }
  for (const std::string& text : FloatSpellings()) {
    const integer::Spelling spelling(text);
    if (!IsExact(spelling) || (fast_math && !IsFastMath(spelling))) continue;
    by_opcode["float " + spelling.opcode].emplace_back(
        [text](std::mt19937_64&) { return WithoutNan(FloatCase(text)); });
  }
  std::vector<std::vector<Maker>> all;
  all.reserve(by_opcode.size());
  for (auto& [opcode, makers] : by_opcode) all.push_back(std::move(makers));
  return all;
}

std::string RegisterType(unsigned bits) { return bits == 1 ? "pred" : std::format("b{}", bits); }

}  // namespace

Statement Hashed(Statement inner, unsigned written) {
  const std::map<unsigned, std::string> to_word = {
      {1, "selp.b32 %t0, 1, 0, %v{};\n"},
      {16, "cvt.u32.u16 %t0, %v{};\n"},
      {32, "mov.b32 %t0, %v{};\n"},
      {64, "mov.b64 {{%t0, %t1}}, %v{};\nadd.u32 %t0, %t0, %t1;\n"}};
  inner.text += std::vformat(to_word.at(kRegisterBits[written]), std::make_format_args(written)) +
                "mad.lo.u32 %sum, %sum, 0x01000193, %t0;\n";
  return {inner.text, [run = std::move(inner.run), written](Block& block, Active& active) {
            run(block, active);
            for (const unsigned t : active) {
              Thread& thread = block.threads[t];
              const uint64_t value = thread.registers[written];
              thread.sum = thread.sum * 0x01000193 + value + (value >> 32);
            }
          }};
}

Statement Generator::Compute() {
  static const std::array kGroups = {Instructions(false), Instructions(true)};
  const std::vector<std::vector<Maker>>& groups = kGroups[is_fast_math_];
  const std::vector<Maker>& group = groups[Below(groups.size())];
  const ScalarCase scalar = group[Below(group.size())](random_);
  const auto is_byte = [](Type type) { return ptx::Bits(type) == 8; };
  if (std::ranges::any_of(scalar.sources, is_byte) || is_byte(scalar.results[0])) return Compute();

  std::string text = "{\n";
  std::vector<unsigned> sources;
  for (const Type type : scalar.sources) {
    const size_t i = sources.size();
    text += std::format(".reg .{0} %s{1}; mov.{0} %s{1}, %v{2};\n", RegisterType(ptx::Bits(type)),
                        i, sources.emplace_back(Register(ptx::Bits(type))));
  }
  for (size_t i = 0; i < scalar.results.size(); ++i) {
    text += std::format(".reg .{} %d{};\n", RegisterType(ptx::Bits(scalar.results[i])), i);
  }
  const unsigned kept = Below(scalar.results.size());
  const Type type = scalar.results[kept];
  const unsigned result = Register(ptx::Bits(type));
  text += std::format("{}\nmov.{} %v{}, %d{};\n", scalar.text, RegisterType(ptx::Bits(type)),
                      result, kept);
  Statement statement = {text, [=](Block& block, Active& active) {
                           for (const unsigned t : active) {
                             auto& registers = block.threads[t].registers;
                             Tuple values{};
                             for (size_t i = 0; i < sources.size(); ++i)
                               values[i] = registers[sources[i]];
                             registers[result] = Truncate(scalar.reference(values)[kept], type);
                           }
                         }};
  if (Below(4) == 0) statement = Guarded(statement);
  statement.text += "}\n";
  return Hashed(statement, result);
}

// Most instructions lose bits. This puts some back.
Statement Generator::Scramble() {
  const unsigned word = Register(32);
  return {std::format("add.u32 %v{0}, %v{0}, %sum;\n", word), [=](Block& block, Active& active) {
            for (const unsigned t : active) {
              Thread& thread = block.threads[t];
              thread.registers[word] = static_cast<uint32_t>(thread.registers[word] + thread.sum);
            }
          }};
}

// A load or store in the thread's own bytes: in a named space, or in one of two that a predicate
// picks.
Statement Generator::Access() {
  constexpr std::array kSpaces = {".global", ".shared", ".local"};
  const unsigned bytes = 1U << Below(4);
  const unsigned data = Register(std::max(16U, bytes * 8));
  const unsigned index = Register(32);
  const unsigned picker = Register(1);
  const bool stores = Below(2) == 0;
  const bool is_generic = Below(3) == 0;
  const unsigned first = Below(3);
  const unsigned second = is_generic ? Below(3) : first;
  const unsigned mask = kOwnBytes - bytes;
  const std::string form = std::format("{}.u{}", is_generic ? "" : kSpaces[first], bytes * 8);
  const std::string text =
      std::format(
          "selp.b64 %address, %{0}{1}, %{0}{2}, %v{3};\nand.b32 %t0, %v{4}, {5};\n"
          "mad.wide.u32 %address, %t0, 1, %address;\n",
          is_generic ? "generic" : "own", first, second, picker, index, mask) +
      (stores ? std::format("st{} [%address], %v{};\n", form, data)
              : std::format("ld{} %v{}, [%address];\n", form, data));
  Statement statement = {
      text, [=](Block& block, Active& active) {
        for (const unsigned t : active) {
          auto& registers = block.threads[t].registers;
          uint8_t* at = &block.threads[t]
                             .own[registers[picker] != 0 ? first : second][registers[index] & mask];
          if (stores) {
            std::memcpy(at, &registers[data], bytes);
          } else {
            registers[data] = 0;
            std::memcpy(&registers[data], at, bytes);
          }
        }
      }};
  if (Below(3) == 0) statement = Guarded(statement);
  return stores ? statement : Hashed(statement, data);
}

Statement Generator::Tally() {
  const bool adds = Below(2) == 0;
  const unsigned word = Register(32);
  return {std::format("red.global.{}.u32 [%tally+{}], %v{};\n", adds ? "add" : "max", adds ? 0 : 4,
                      word),
          [=](Block& block, Active& active) {
            for (const unsigned t : active) {
              const uint32_t value = block.threads[t].registers[word];
              if (adds) {
                block.total += value;
              } else {
                block.greatest = std::max(block.greatest, value);
              }
            }
          }};
}

}  // namespace ptxd::execution::random
