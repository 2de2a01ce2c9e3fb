#include "translator/ptx/constant.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <utility>

#include "translator/ptx/limits.h"
#include "translator/ptx/text.h"

namespace ptxd::ptx {
namespace {

using enum Constant::Kind;

Constant Truth(bool value) { return {kSigned, value}; }
Constant FromDouble(double value) { return {kDouble, std::bit_cast<uint64_t>(value)}; }

double ToDouble(Constant c) {
  switch (c.kind) {
    case kSigned:
      return static_cast<double>(static_cast<int64_t>(c.bits));
    case kUnsigned:
      return static_cast<double>(c.bits);
    case kSingle:
      return std::bit_cast<float>(static_cast<uint32_t>(c.bits));
    case kDouble:
      break;
  }
  return std::bit_cast<double>(c.bits);
}

template <typename Number, typename... Base>
bool ReadAll(std::string_view text, Number& number, Base... base) {
  const char* const end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, number, base...);
  return result.ec == std::errc() && result.ptr == end;
}

std::optional<Constant> ReadLiteral(std::string_view text) {
  const int prefix = text.size() > 1 && text[0] == '0' ? text[1] | 0x20 : 0;
  uint64_t bits = 0;
  if (prefix == 'f' || prefix == 'd') {
    if (text.size() != (prefix == 'f' ? 10 : 18) || !ReadAll(text.substr(2), bits, 16)) return {};
    return Constant{prefix == 'f' ? kSingle : kDouble, bits};
  }
  const bool has_suffix = (text.back() | 0x20) == 'u';
  const std::string_view digits = text.substr(0, text.size() - has_suffix);
  if (prefix == 'x'   ? ReadAll(digits.substr(2), bits, 16)
      : prefix == 'b' ? ReadAll(digits.substr(2), bits, 2)
      : prefix != 0   ? ReadAll(digits, bits, 8)
                      : ReadAll(digits, bits, 10)) {
    return Constant{has_suffix || bits >> 63 ? kUnsigned : kSigned, bits};
  }
  double value = 0;
  if (text.find_first_of(".eE") == text.npos || !ReadAll(text, value)) return {};
  return FromDouble(value);
}

Constant ParseLiteral(Lexer& lexer) {
  const Token token = lexer.Expect(Token::Kind::kNumber, "a constant");
  if (!lexer.ok()) return {};
  const std::optional<Constant> constant = ReadLiteral(token.text);
  if (!constant)
    lexer.FailSyntax(token.location, Quote(token.text) + " is not a valid 64-bit number");
  return constant.value_or(Constant{});
}

// Zero if the token is not a binary operator.
int Precedence(const Token& token) {
  if (token.kind != Token::Kind::kPunctuation || token.symbol == ',' || token.symbol == ';')
    return 0;
  constexpr std::pair<std::string_view, int> kOperators[] = {
      {"*", 10}, {"/", 10}, {"%", 10}, {"+", 9},  {"-", 9},  {"<<", 8},
      {">>", 8}, {"<", 7},  {">", 7},  {"<=", 7}, {">=", 7}, {"==", 6},
      {"!=", 6}, {"&", 5},  {"^", 4},  {"|", 3},  {"&&", 2}, {"||", 1}};
  for (const auto& [text, precedence] : kOperators) {
    if (text == token.text) return precedence;
  }
  return 0;
}

template <typename Number>
std::optional<Constant> Compare(std::string_view op, Number a, Number b) {
  if (op == "<") return Truth(a < b);
  if (op == ">") return Truth(a > b);
  if (op == "<=") return Truth(a <= b);
  if (op == ">=") return Truth(a >= b);
  if (op == "==") return Truth(a == b);
  if (op == "!=") return Truth(a != b);
  return std::nullopt;
}

std::optional<Constant> ApplyToFloats(std::string_view op, double a, double b) {
  if (op == "+") return FromDouble(a + b);
  if (op == "-") return FromDouble(a - b);
  if (op == "*") return FromDouble(a * b);
  if (op == "/") return FromDouble(a / b);
  return Compare(op, a, b);
}

// Nothing for a division by zero.
std::optional<Constant> ApplyToIntegers(std::string_view op, Constant left, Constant right) {
  const Constant::Kind kind = std::max(left.kind, right.kind);
  const uint64_t a = left.bits, b = right.bits;
  const auto signed_a = static_cast<int64_t>(a), signed_b = static_cast<int64_t>(b);
  if (op == "+") return Constant{kind, a + b};
  if (op == "-") return Constant{kind, a - b};
  if (op == "*") return Constant{kind, a * b};
  if (op == "&") return Constant{kind, a & b};
  if (op == "|") return Constant{kind, a | b};
  if (op == "^") return Constant{kind, a ^ b};
  if (op == "&&") return Truth(a && b);
  if (op == "||") return Truth(a || b);
  // As in ptxas, a shift takes its amount modulo 64.
  if (op == "<<") return Constant{left.kind, a << b % 64};
  if (op == ">>")
    return Constant{left.kind, left.kind == kSigned ? signed_a >> b % 64 : a >> b % 64};
  if (op == "/" || op == "%") {
    if (b == 0) return std::nullopt;
    if (op == "%") return Constant{kUnsigned, a % b};
    return Constant{kind, kind == kUnsigned ? a / b : signed_b == -1 ? -a : signed_a / signed_b};
  }
  return kind == kUnsigned ? Compare(op, a, b) : Compare(op, signed_a, signed_b);
}

class Evaluator {
 public:
  explicit Evaluator(Lexer& lexer) : lexer_(lexer) {}

  Constant Conditional(uint32_t depth) {
    const Location location = lexer_.location();
    const Constant condition = Binary(1, depth);
    if (!lexer_.Accept('?')) return condition;
    const bool holds = Integer(condition, location) != 0;
    const Constant yes = Conditional(depth + 1);
    lexer_.Expect(':');
    const Constant no = Conditional(depth + 1);
    const Constant chosen = holds ? yes : no;
    if (yes.is_integer() && no.is_integer()) return {std::max(yes.kind, no.kind), chosen.bits};
    return FromDouble(ToDouble(chosen));
  }

  uint64_t Integer(Constant constant, Location location) {
    if (!constant.is_integer()) lexer_.FailSyntax(location, "expected an integer constant");
    return constant.bits;
  }

 private:
  Constant Binary(int lowest, uint32_t depth) {
    Constant left = Unary(depth);
    for (int precedence = 0; (precedence = Precedence(lexer_.token())) >= lowest;) {
      const Token op = lexer_.Take();
      const Constant right = Binary(precedence + 1, depth + 1);
      const bool integers = left.is_integer() && right.is_integer();
      const std::optional<Constant> result =
          integers ? ApplyToIntegers(op.text, left, right)
                   : ApplyToFloats(op.text, ToDouble(left), ToDouble(right));
      if (!result) {
        lexer_.FailSyntax(op.location, integers ? "division by zero in a constant expression"
                                                : Quote(op.text) + " needs integer operands");
      }
      left = result.value_or(Constant{});
    }
    return left;
  }

  Constant Unary(uint32_t depth) {
    const Location location = lexer_.location();
    if (depth > kMaxNesting)
      lexer_.Fail(OverLimit(location, kMaxNesting, "levels in an expression"));
    if (lexer_.Is(Token::Kind::kNumber)) return ParseLiteral(lexer_);
    if (lexer_.Accept(kWarpSizeName)) return {kSigned, 32};
    if (lexer_.Accept('+')) return Unary(depth + 1);
    if (lexer_.Accept('!')) return Truth(Integer(Unary(depth + 1), location) == 0);
    if (lexer_.Accept('~')) return {kUnsigned, ~Integer(Unary(depth + 1), location)};
    if (lexer_.Accept('-')) {
      const Constant c = Unary(depth + 1);
      return {c.kind,
              c.is_integer() ? -c.bits : c.bits ^ uint64_t{1} << (c.kind == kSingle ? 31 : 63)};
    }
    if (!lexer_.Accept('(')) return ParseLiteral(lexer_);
    if (lexer_.Is(".s64") || lexer_.Is(".u64")) {
      const Constant::Kind kind = lexer_.Take().text == ".s64" ? kSigned : kUnsigned;
      lexer_.Expect(')');
      return {kind, Integer(Unary(depth + 1), location)};
    }
    const Constant inner = Conditional(depth + 1);
    lexer_.Expect(')');
    return inner;
  }

  Lexer& lexer_;
};

}  // namespace

Constant ParseConstant(Lexer& lexer) { return Evaluator(lexer).Conditional(0); }

uint64_t ParseInteger(Lexer& lexer) {
  const Location location = lexer.location();
  return Evaluator(lexer).Integer(ParseConstant(lexer), location);
}

uint64_t ParseIntegerLiteral(Lexer& lexer) {
  const Location location = lexer.location();
  return Evaluator(lexer).Integer(ParseLiteral(lexer), location);
}

std::optional<uint64_t> BitsAs(Constant constant, Type type) {
  if (constant.is_integer()) {
    if (type == Type::kPred) return constant.bits != 0;
    // It could mean the number or the bits. Narrower floats have no literals but their bits.
    if ((type == Type::kF32 || type == Type::kF64) && constant.bits != 0) return std::nullopt;
    return Bits(type) >= 64 ? constant.bits : constant.bits & ((uint64_t{1} << Bits(type)) - 1);
  }
  const bool is_single = constant.kind == kSingle;
  if (type == Type::kF32 || type == Type::kTf32) {
    return is_single ? constant.bits
                     : std::bit_cast<uint32_t>(static_cast<float>(ToDouble(constant)));
  }
  // By the manual, a `0f` literal keeps its value as a double. In ptxas it keeps its bits.
  if (type == Type::kF64 && (!is_single || constant.bits == 0)) return constant.bits;
  if (type == (is_single ? Type::kB32 : Type::kB64)) return constant.bits;
  return std::nullopt;
}

}  // namespace ptxd::ptx
