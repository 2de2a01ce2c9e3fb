#include "translator/ptx/body.h"

#include <optional>
#include <string>
#include <vector>

#include "translator/ptx/checker.h"
#include "translator/ptx/define.h"
#include "translator/ptx/limits.h"
#include "translator/ptx/term.h"
#include "translator/ptx/text.h"

namespace ptxd::ptx {
namespace {

using enum Token::Kind;

Terms::Syntax SyntaxOf(const Match& match) {
  if (match.has_handle) return Terms::Syntax::kTexture;
  const bool is_call = !match.operands.empty() && match.operands[0].kind == Pattern::Kind::kCall;
  return is_call ? Terms::Syntax::kCall : Terms::Syntax::kPlain;
}

class BodyParser {
 public:
  explicit BodyParser(FunctionBuilder& builder)
      : builder_(builder),
        context_(builder.context()),
        lexer_(context_.lexer),
        checker_(builder, terms_) {}

  void Parse() {
    uint32_t depth = 0;
    do {
      if (lexer_.Is(kName) || lexer_.Is('@')) {
        ParseInstructionOrLabel();
      } else if (lexer_.Is('{')) {
        if (++depth > kMaxNesting)
          lexer_.Fail(OverLimit(lexer_.location(), kMaxNesting, "nested blocks"));
        lexer_.Advance();
        builder_.OpenScope();
      } else if (lexer_.Accept('}') || !lexer_.ok()) {
        --depth;
        builder_.CloseScope();
      } else if (!lexer_.Accept(';') && !SkipAnnotation(lexer_)) {
        ParseDefinition(context_, &builder_);
      }
    } while (depth > 0);
    builder_.function().body = context_.body;
    context_.body.clear();
  }

 private:
  void ParseInstructionOrLabel() {
    std::optional<Term> guard;
    if (lexer_.Accept('@')) {
      const char sign = lexer_.Accept('!') ? '!' : '\0';
      const Token name = lexer_.ExpectName("a predicate");
      guard = Term{.sign = sign, .location = name.location, .name = name.text};
    }
    const Token opcode = lexer_.Expect(kName, "an instruction");
    if (!guard && opcode.stem == opcode.text.size() && lexer_.Accept(':'))
      return ParseLabelled(opcode);
    if (lexer_.Is('[') && opcode.text == "ld.const") SkipConstantBank(lexer_);
    std::string_view text = lexer_.Is(kDirective) ? JoinModifiers(opcode.text) : opcode.text;
    if (!lexer_.ok()) return;
    if (context_.dialect.implies_modifiers()) {
      std::string_view& full = context_.spelt_out[text];
      if (full.empty()) full = context_.Save(SpellOut(text, context_.dialect));
      text = full;
    }

    const KnownSpelling& known = InternSpelling(context_, text, opcode.location);
    if (const auto* match = std::get_if<Match>(&known.result)) {
      terms_.Parse(lexer_, SyntaxOf(*match));
      lexer_.Expect(';');
      if (lexer_.ok()) checker_.Check(known, opcode.location, guard);
      return;
    }
    Diagnostic diagnostic = std::get<Diagnostic>(known.result);
    diagnostic.location =
        opcode.location + (text.size() == opcode.text.size() ? *diagnostic.location : 0);
    builder_.Report(diagnostic);
    SkipOperands();
  }

  // Modifiers may be set off by spaces.
  std::string_view JoinModifiers(std::string_view start) {
    std::string text(start);
    while (lexer_.Is(kDirective)) text += lexer_.Take().text;
    return context_.Save(text);
  }

  // An instruction that we do not know may have operands that we do not know either.
  void SkipOperands() {
    for (size_t braces = 0; !lexer_.AtEnd() && !lexer_.Is(';'); lexer_.Advance()) {
      if (lexer_.Is('{')) ++braces;
      if (lexer_.Is('}') && braces-- == 0) break;
    }
    lexer_.Expect(';');
  }

  void ParseLabelled(const Token& label) {
    Symbol symbol{.kind = Symbol::Kind::kSignature};
    if (lexer_.Accept(".branchtargets")) {
      symbol = ParseBranchTargets();
    } else if (lexer_.Accept(".calltargets")) {
      symbol.signature = ParseCallTargets();
    } else if (lexer_.Accept(".callprototype")) {
      if (context_.signatures.size() >= kMaxVariables) {
        lexer_.Fail(OverLimit(label.location, kMaxVariables, "prototypes"));
      }
      const FunctionHeader header = ParseFunctionHeader(lexer_);
      for (const Diagnostic& diagnostic : header.diagnostics) builder_.Report(diagnostic);
      symbol.signature = &context_.signatures.emplace_back(header.signature());
    } else {
      return builder_.DefineLabel(label.text, label.location);
    }
    lexer_.Expect(';');
    if (!context_.scopes.Declare(label.text, symbol))
      builder_.ReportDuplicate(label.text, label.location);
  }

  Symbol ParseBranchTargets() {
    std::vector<Token> names;
    do {
      Token name = lexer_.ExpectName("a label");
      const std::string_view prefix = name.text;
      const bool is_range = lexer_.Accept('<');
      const uint64_t count = is_range ? ParseIntegerLiteral(lexer_) : 1;
      if (is_range) lexer_.Expect('>');
      if (count == 0) lexer_.FailSyntax(name.location, "a range of labels cannot be empty");
      for (uint64_t i = 0; i < count && lexer_.ok(); ++i) {
        if (is_range) name.text = context_.SaveNumbered(prefix, i, name.location);
        names.push_back(name);
        if (++context_.branch_targets > kMaxBranchTargets) {
          lexer_.Fail(OverLimit(name.location, kMaxBranchTargets, "branch targets"));
        }
      }
    } while (lexer_.Accept(','));
    if (!lexer_.ok()) names.clear();
    const std::span<Operand> labels = context_.Allocate<Operand>(names.size());
    for (size_t i = 0; i < names.size(); ++i)
      builder_.UseLabel(names[i].text, names[i].location, labels[i]);
    Symbol symbol{.kind = Symbol::Kind::kLabels, .count = static_cast<uint32_t>(labels.size())};
    symbol.labels = labels.data();
    return symbol;
  }

  const Signature* ParseCallTargets() {
    const Signature* signature = nullptr;
    do {
      const Token name = lexer_.ExpectName("a function");
      if (!lexer_.ok()) break;
      const Symbol* symbol = context_.scopes.Find(name.text).symbol;
      if (!symbol || symbol->kind != Symbol::Kind::kFunction) {
        builder_.Report({name.location, Quote(name.text) + " is not a declared function", "",
                         "undeclared name"});
      } else if (!signature) {
        signature = symbol->entity->signature;
      } else if (!Agree(*signature, *symbol->entity->signature)) {
        builder_.Report(
            {name.location,
             Quote(name.text) + " differs in its parameters from the list's first function", "",
             "bad call"});
      }
    } while (lexer_.Accept(','));
    return signature ? signature : &context_.signatures.emplace_back();
  }

  FunctionBuilder& builder_;
  Context& context_;
  Lexer& lexer_;
  Terms terms_;
  Checker checker_;
};

}  // namespace

void ParseBody(FunctionBuilder& builder) { BodyParser(builder).Parse(); }

}  // namespace ptxd::ptx
