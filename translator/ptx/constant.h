// Literals and constant expressions.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "translator/ptx/lexer.h"
#include "translator/ptx/type.h"

namespace ptxd::ptx {

inline constexpr std::string_view kWarpSizeName = "WARP_SZ";

struct Constant {
  // kSingle is a `0f` literal, which keeps its 32 bits.
  enum class Kind : uint8_t { kSigned, kUnsigned, kSingle, kDouble };

  Kind kind = Kind::kSigned;
  uint64_t bits = 0;

  bool is_integer() const { return kind <= Kind::kUnsigned; }
};

// A whole expression.
Constant ParseConstant(Lexer& lexer);
uint64_t ParseInteger(Lexer& lexer);
// One literal, for where an operator would mean something else, as in `%r<4>`.
uint64_t ParseIntegerLiteral(Lexer& lexer);

// The constant's bits as a value of the type. Nothing if it cannot be one.
std::optional<uint64_t> BitsAs(Constant constant, Type type);

}  // namespace ptxd::ptx
