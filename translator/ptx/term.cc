#include "translator/ptx/term.h"

#include "translator/ptx/limits.h"
#include "translator/ptx/text.h"

namespace ptxd::ptx {
namespace {

bool AtName(const Lexer& lexer) { return lexer.Is(Token::Kind::kName) && !lexer.Is(kWarpSizeName); }

// A constant, or a name with an offset.
void ParseScalar(Lexer& lexer, Term& term) {
  term.location = lexer.location();
  if (lexer.Is('!') || lexer.Is('-')) {
    const char sign = lexer.Take().symbol;
    if (AtName(lexer)) {
      term.sign = sign;
    } else {
      lexer.Rewind(term.location);
    }
  }
  if (!AtName(lexer)) {
    const bool may_start =
        lexer.Is(Token::Kind::kNumber) || lexer.Is(kWarpSizeName) ||
        std::string_view("(+-!~").find(lexer.token().symbol) != std::string_view::npos;
    if (!may_start) lexer.FailExpected("an operand");
    term.kind = Term::Kind::kConstant;
    term.constant = ParseConstant(lexer);
    return;
  }
  const Token& name = lexer.token();
  term.name = name.text.substr(0, name.stem);
  if (name.stem < name.text.size()) term.suffix = name.text.substr(name.stem + 1);
  lexer.Advance();
  if (lexer.Is('+') || lexer.Is('-')) term.constant.bits = ParseInteger(lexer);
}

}  // namespace

void Terms::Parse(Lexer& lexer, Syntax syntax) {
  operands_.clear();
  elements_.clear();
  if (lexer.Is(';') || lexer.Is('}')) return;
  bool in_brackets = false;
  do {
    if (operands_.size() == kMaxOperands)
      lexer.Fail(OverLimit(lexer.location(), kMaxOperands, "operands"));
    if (syntax == Syntax::kTexture && !in_brackets) in_brackets = lexer.Accept('[');
    Term& term = operands_.emplace_back();
    ParseOperand(lexer, syntax == Syntax::kCall, term);
    if (!term.in_brackets && !term.is_indexed && lexer.Accept('|')) {
      Term bar;
      ParseElement(lexer, bar);
      term.predicate = bar.first_element;
    }
    if (in_brackets && lexer.Accept(']')) in_brackets = false;
  } while (lexer.Accept(','));
  if (in_brackets) lexer.Expect(']');
}

void Terms::ParseElement(Lexer& lexer, Term& parent) {
  if (elements_.size() == kMaxOperands)
    lexer.Fail(OverLimit(lexer.location(), kMaxOperands, "operands"));
  if (parent.element_count++ == 0) parent.first_element = elements_.size();
  ParseScalar(lexer, elements_.emplace_back());
}

void Terms::ParseOperand(Lexer& lexer, bool is_call, Term& term) {
  if (lexer.Is('{') || (is_call && lexer.Is('('))) {
    const char close = lexer.Is('{') ? '}' : ')';
    term.kind = lexer.Is('{') ? Term::Kind::kBraces : Term::Kind::kParentheses;
    term.location = lexer.Take().location;
    if (lexer.Accept(close)) return;
    do {
      ParseElement(lexer, term);
    } while (lexer.Accept(','));
    return lexer.Expect(close);
  }
  term.in_brackets = lexer.Accept('[');
  ParseScalar(lexer, term);
  if (term.kind == Term::Kind::kName && term.constant.bits == 0 && lexer.Accept('[')) {
    term.is_indexed = true;
    ParseElement(lexer, term);
    lexer.Expect(']');
  }
  if (term.in_brackets) {
    lexer.Expect(']');
    lexer.Accept(".unified");
  }
}

}  // namespace ptxd::ptx
