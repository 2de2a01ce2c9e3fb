#include "translator/ptx/dialect.h"

#include <algorithm>
#include <initializer_list>
#include <variant>
#include <vector>

#include "translator/ptx/match.h"
#include "translator/ptx/text.h"

namespace ptxd::ptx {
namespace {

bool IsInTable(std::string_view text) { return std::holds_alternative<Match>(MatchSpelling(text)); }

bool IsOneOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

// For a spelling that has no rounding modifier and needs one.
std::string_view DefaultPrecision(std::string_view opcode, std::string_view type,
                                  const Dialect& dialect) {
  // sm_1x itself truncated the product, but NVIDIA's driver fuses it on every later GPU.
  if (opcode == "mad" && type == "f32" && (dialect.version < 32 || dialect.flushes_f32()))
    return ".rn";
  if (dialect.version >= 14) return "";
  if (type == "f64") return opcode == "rsqrt" ? ".approx" : ".rn";
  return IsOneOf(opcode, {"div", "rcp", "sqrt", "rsqrt", "sin", "cos", "lg2", "ex2"})
             ? ".approx.ftz"
             : "";
}

}  // namespace

std::string SpellOut(std::string_view text, const Dialect& dialect) {
  const std::vector<std::string_view> words = Split(text, '.');
  const auto type =
      std::ranges::find_if(words, [](auto word) { return FindType(word).has_value(); });
  std::string result(text);
  if (type == words.end()) return result;
  const auto try_adding = [&](std::string_view modifiers) {
    if (IsInTable(Concat({result, modifiers}))) result += modifiers;
  };
  if (!IsInTable(text)) try_adding(DefaultPrecision(words[0], *type, dialect));
  // Up to ISA 1.4, a conversion to 64 bits kept denormals.
  const bool keeps = words[0] == "cvt" && dialect.version <= 14 && Bits(*FindType(*type)) == 64;
  if (dialect.flushes_f32() && !keeps && std::ranges::count(words, "f32") != 0) try_adding(".ftz");
  return result;
}

}  // namespace ptxd::ptx
