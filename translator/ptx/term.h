// The syntax of operands, before names and types are checked.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "translator/ptx/constant.h"
#include "translator/ptx/lexer.h"

namespace ptxd::ptx {

struct Term {
  enum class Kind : uint8_t { kName, kConstant, kBraces, kParentheses };

  Kind kind = Kind::kName;
  // '!' or '-' before a name.
  char sign = 0;
  // Whether it is written `[a+4]`.
  bool in_brackets = false;
  // Whether it is written `a[i]`. Its one element is then the index.
  bool is_indexed = false;
  Location location = 0;
  std::string_view name;
  // What follows the name's first dot.
  std::string_view suffix;
  // After a name, its offset.
  Constant constant;
  // A list's elements.
  uint32_t first_element = 0;
  uint32_t element_count = 0;
  // The element that is the `p` of `d|p`.
  std::optional<uint16_t> predicate;

  bool is_list() const { return kind >= Kind::kBraces; }
  bool has_predicate() const { return predicate.has_value(); }
};

// The operands of one statement. It is reused, to spare allocations.
class Terms {
 public:
  // Only a call has lists in parentheses. A texture's `[a, b, c]` becomes three operands.
  enum class Syntax : uint8_t { kPlain, kCall, kTexture };

  // Stops at the semicolon.
  void Parse(Lexer& lexer, Syntax syntax);

  std::span<const Term> operands() const { return operands_; }
  std::span<const Term> elements(const Term& term) const {
    return std::span(elements_).subspan(term.first_element, term.element_count);
  }
  const Term& predicate(const Term& term) const { return elements_[term.predicate.value_or(0)]; }

 private:
  void ParseOperand(Lexer& lexer, bool is_call, Term& term);
  void ParseElement(Lexer& lexer, Term& parent);

  std::vector<Term> operands_;
  std::vector<Term> elements_;
};

}  // namespace ptxd::ptx
