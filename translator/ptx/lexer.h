// PTX text as tokens, and the first error that fails the module.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "translator/ptx/module.h"

namespace ptxd::ptx {

// Starts each part of a source that is made of several modules.
inline constexpr std::string_view kLinkDirective = ".ptxd_link";
// Follows it and its name, in a member of an archive.
inline constexpr std::string_view kMemberDirective = ".ptxd_member";
inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

struct Token {
  // A name takes in the dotted words that touch it: `ld.global.f32`, `%tid.x`. A directive is one
  // dotted word.
  enum class Kind : uint8_t { kEnd, kName, kDirective, kNumber, kString, kPunctuation };

  Kind kind = Kind::kEnd;
  // Of punctuation that is one character.
  char symbol = 0;
  // Of a name, the bytes before its first dot.
  uint32_t stem = 0;
  Location location = 0;
  std::string_view text;
};

// After an error every token is kEnd, so callers need to check only in their loops.
class Lexer {
 public:
  explicit Lexer(std::string_view source);

  const Token& token() const { return token_; }
  Location location() const { return token_.location; }
  bool Is(Token::Kind kind) const { return token_.kind == kind; }
  bool Is(char symbol) const { return token_.symbol == symbol; }
  bool Is(std::string_view text) const { return token_.text == text; }
  bool AtEnd() const { return Is(Token::Kind::kEnd); }

  void Advance();
  // Goes back to the token that starts there.
  void Rewind(Location location);
  Token Take() {
    const Token taken = token_;
    Advance();
    return taken;
  }
  template <typename What>
  bool Accept(What what) {
    if (!Is(what)) return false;
    Advance();
    return true;
  }
  void Expect(char symbol) {
    if (!Accept(symbol)) FailExpectedSymbol(symbol);
  }
  // `what` describes the token in the error. ExpectName takes no dots.
  Token Expect(Token::Kind kind, std::string_view what);
  Token ExpectName(std::string_view what);

  void Fail(Diagnostic diagnostic);
  void FailSyntax(Location location, std::string message, std::string hint = "");
  void FailExpected(std::string_view what);
  const std::optional<Diagnostic>& error() const { return error_; }
  bool ok() const { return !error_; }

 private:
  char At(size_t position) const { return position < source_.size() ? source_[position] : '\0'; }
  [[gnu::noinline]] void AdvanceSlowly();
  size_t SkipWord(size_t position) const;
  size_t SkipDottedWord(size_t position) const;
  size_t SkipNumber(size_t position) const;
  size_t SkipLine(size_t position) const;
  // Moves past a comment or the like, or fails. False if a token starts here.
  bool SkipUnusual();
  void SkipPreprocessorLine();
  void FailCharacter();
  void FailExpectedSymbol(char symbol);

  std::string_view source_;
  size_t position_ = 0;
  // Of the last semicolon. Before it, no run of spaces or letters can pass the end of the text.
  size_t last_stop_ = 0;
  // Where the token before this one ended.
  size_t previous_end_ = 0;
  Token token_;
  std::optional<Diagnostic> error_;
};

}  // namespace ptxd::ptx
