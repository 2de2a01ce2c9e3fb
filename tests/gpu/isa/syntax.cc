#include "tests/gpu/isa/syntax.h"

#include <cctype>
#include <charconv>
#include <cstdlib>
#include <utility>

#include "tests/gpu/isa/numbers.h"
#include "tests/gpu/machine/fault.h"

namespace ptxd::test_gpu {
namespace {

bool Consume(std::string_view& text, std::string_view prefix, std::string_view suffix = "") {
  if (!text.starts_with(prefix) || !text.substr(prefix.size()).ends_with(suffix)) return false;
  text = text.substr(prefix.size(), text.size() - prefix.size() - suffix.size());
  return true;
}

std::optional<i64> ParseInteger(std::string_view text) {
  const bool negative = Consume(text, "-");
  const int base = Consume(text, "0x") ? 16 : 10;
  u64 value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return negative ? -value : value;
}

// Splits at spaces and commas that are outside brackets.
std::vector<std::string_view> Split(std::string_view text) {
  std::vector<std::string_view> words;
  int depth = 0;
  size_t start = 0;
  for (size_t i = 0; i <= text.size(); ++i) {
    const char c = i < text.size() ? text[i] : ' ';
    depth += (c == '(' || c == '[') - (c == ')' || c == ']');
    if (depth != 0 || (c != ' ' && c != ',')) continue;
    if (i > start) words.push_back(text.substr(start, i - start));
    start = i + 1;
  }
  return words;
}

// Reads `v3` or `v[2:5]`.
bool ParseNumbered(std::string_view text, std::string_view file, int base, Operand& operand) {
  if (!Consume(text, file)) return false;
  const size_t colon = Consume(text, "[", "]") ? text.find(':') : text.npos;
  const std::optional<i64> first = ParseInteger(text.substr(0, colon));
  const std::optional<i64> last = colon == text.npos ? first : ParseInteger(text.substr(colon + 1));
  if (!first || !last) return false;
  operand.reg = base + *first;
  operand.count = *last - *first + 1;
  return true;
}

bool ParseRegister(std::string_view text, Operand& operand) {
  static constexpr std::pair<std::string_view, int> kPairs[] = {
      {"vcc", kVcc}, {"exec", kExec}, {"flat_scratch", kFlatScratch}};
  operand.high_half = Consume(text, "", ".h");
  Consume(text, "", ".l");
  operand.kind = Operand::kVector;
  if (ParseNumbered(text, "v", 0, operand) || ParseNumbered(text, "a", kFirstAgpr, operand)) {
    return true;
  }
  operand.kind = Operand::kScalar;
  if (ParseNumbered(text, "s", 0, operand) || ParseNumbered(text, "ttmp", kTtmp, operand)) {
    return true;
  }
  if (text == "m0" || text == "src_scc") {
    operand.reg = text == "m0" ? kM0 : kScc;
    return true;
  }
  for (const auto& [name, reg] : kPairs) {
    std::string_view rest = text;
    if (!Consume(rest, name) || (!rest.empty() && rest != "_lo" && rest != "_hi")) continue;
    operand.reg = reg + (rest == "_hi");
    operand.count = rest.empty() ? 2 : 1;
    return true;
  }
  return false;
}

bool ParseConstant(std::string_view text, Operand& operand) {
  static constexpr std::pair<std::string_view, u64> kApertures[] = {
      {"src_shared_base", kSharedAperture},
      {"src_shared_limit", kSharedAperture + LowBits(32)},
      {"src_private_base", kPrivateAperture},
      {"src_private_limit", kPrivateAperture + LowBits(32)}};
  static constexpr std::pair<std::string_view, double> kFloats[] = {
      {"0.5", 0.5}, {"1.0", 1}, {"2.0", 2}, {"4.0", 4}, {"0.159", 0x1.45f306dc9c882p-3}};
  if (const std::optional<i64> value = ParseInteger(text)) {
    operand.kind = text.starts_with("0x") ? Operand::kLiteral : Operand::kInteger;
    operand.integer = *value;
    return true;
  }
  for (const auto& [name, address] : kApertures) {
    if (text != name) continue;
    operand.kind = Operand::kInteger;
    operand.integer = address;
    return true;
  }
  const bool negative = Consume(text, "-");
  for (const auto& [start, value] : kFloats) {
    if (!text.starts_with(start)) continue;
    operand.kind = Operand::kFloat;
    operand.real = negative ? -value : value;
    return true;
  }
  operand.kind = Operand::kOff;
  return text == "off" || text == "null" || text.starts_with("hwreg(") ||
         text.starts_with("sendmsg(") || text.starts_with("gpr_idx(");
}

std::optional<Operand> ParseOperand(std::string_view text) {
  Operand operand;
  const bool number = text.size() > 1 && std::isdigit(text[1]);
  operand.negate = Consume(text, "neg(", ")") || (!number && Consume(text, "-"));
  operand.absolute = Consume(text, "|", "|");
  operand.sign_extend = Consume(text, "sext(", ")");
  // A literal that could have been an inline constant.
  Consume(text, "lit(", ")");
  if (ParseRegister(text, operand) || ParseConstant(text, operand)) return operand;
  return std::nullopt;
}

}  // namespace

u64 Operand::Constant(Format format) const {
  if (kind == kFloat) {
    if (format == Format::kF16 || format == Format::kF16Pair) return kHalf.Narrow(real);
    if (format == Format::kBf16Pair) return ToBits<float>(real) >> 16;
    return Is64Bit(format) ? ToBits(real) : ToBits<float>(real);
  }
  if (kind == kLiteral && static_cast<u64>(integer) <= LowBits(32)) {
    if (format == Format::kF64) return static_cast<u64>(integer) << 32;
    if (format == Format::kI64) return SignExtend(integer, 32);
  }
  return Is64Bit(format) || format == Format::kMask ? integer : static_cast<u32>(integer);
}

Uniform::Uniform(const Operand& operand, Format format) {
  if (operand.kind == Operand::kVector) Syntax::Refuse("expected a scalar operand");
  if (operand.kind == Operand::kScalar) {
    reg_ = operand.reg;
    wide_ = Is64Bit(format) || format == Format::kMask;
  } else {
    constant_ = operand.Constant(format);
  }
}

Syntax::Syntax(std::string_view text, u32 word) : mnemonic_(Mnemonic(text)), word_(word) {
  // The disassembler says in a comment that an operand is of a kind that the instruction forbids.
  if (text.find("/*") != text.npos) Refuse("invalid operand");
  const std::vector<std::string_view> words = Split(text);
  for (size_t i = 1; i < words.size(); ++i) {
    if (const std::optional<Operand> operand = ParseOperand(words[i])) {
      operands_.push_back(*operand);
      continue;
    }
    const size_t colon = words[i].find(':');
    modifiers_.emplace(words[i].substr(0, colon),
                       colon == text.npos ? "" : words[i].substr(colon + 1));
  }
}

std::string_view Syntax::Mnemonic(std::string_view text) {
  text = text.substr(0, text.find(' '));
  for (const char* suffix : {"_dpp", "_sdwa", "_e32", "_e64"}) Consume(text, "", suffix);
  return text;
}

void Syntax::ExpectOperands(int count) const {
  if (size() != count) Refuse("expected " + std::to_string(count) + " known operands");
}

const Operand& Syntax::operator[](int index) const {
  if (index >= size()) Refuse("an operand is missing or unknown");
  return operands_[index];
}

int Syntax::VectorRegister(int index) const {
  if ((*this)[index].kind != Operand::kVector) Refuse("expected a vector register");
  return operands_[index].reg;
}

int Syntax::ScalarResult(int index) const {
  const Operand& operand = (*this)[index];
  if (operand.kind == Operand::kOff) return kDiscard;
  if (operand.kind != Operand::kScalar) Refuse("expected a scalar register");
  return operand.reg;
}

std::optional<std::string> Syntax::Text(std::string_view name) {
  const auto found = modifiers_.find(name);
  if (found == modifiers_.end()) return std::nullopt;
  return std::move(modifiers_.extract(found).mapped());
}

std::optional<i64> Syntax::Number(std::string_view name) {
  const std::optional<std::string> text = Text(name);
  if (!text) return std::nullopt;
  const std::optional<i64> value = ParseInteger(*text);
  if (!value) Refuse("unknown modifier '" + std::string(name) + ":" + *text + "'");
  return value;
}

std::vector<int> Syntax::List(std::string_view name) {
  const std::string text = Text(name).value_or("");
  std::string_view inside = text;
  Consume(inside, "[", "]");
  std::vector<int> entries;
  for (const std::string_view entry : Split(inside)) entries.push_back(ParseInteger(entry).value());
  return entries;
}

u32 Syntax::Bits(std::string_view name, u32 absent) {
  const std::vector<int> entries = List(name);
  u32 bits = 0;
  for (size_t i = 0; i < entries.size(); ++i) bits |= entries[i] << i;
  return entries.empty() ? absent : bits;
}

void Syntax::IgnoreCachePolicy() {
  for (const char* name : {"glc", "slc", "dlc", "scc", "sc0", "sc1", "nt", "th", "scope"}) {
    Flag(name);
  }
}

void Syntax::RefuseUnconsumedModifiers() const {
  if (!modifiers_.empty()) Refuse("unknown modifier '" + modifiers_.begin()->first + "'");
}

void Syntax::Refuse(const std::string& why) { throw Fault(Fault::kInstruction, why); }

}  // namespace ptxd::test_gpu
