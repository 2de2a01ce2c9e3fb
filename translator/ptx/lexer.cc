#include "translator/ptx/lexer.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <utility>

#include "translator/ptx/limits.h"
#include "translator/ptx/text.h"

namespace ptxd::ptx {
namespace {

using namespace std::string_view_literals;

// kPlain is punctuation that always stands alone.
enum Class : uint8_t { kOther, kSpace, kPlain, kDigit, kLetter };

constexpr std::array<Class, 256> kClasses = [] {
  std::array<Class, 256> classes{};
  for (const char c : " \t\n\r\v\f"sv) classes[c] = kSpace;
  for (const char c : ",;:()[]{}+-*~^?"sv) classes[c] = kPlain;
  for (char c = '0'; c <= '9'; ++c) classes[c] = kDigit;
  for (char c = 'a'; c <= 'z'; ++c) classes[c] = classes[c - 'a' + 'A'] = kLetter;
  classes['_'] = classes['$'] = kLetter;
  return classes;
}();

Class ClassOf(char c) { return kClasses[static_cast<uint8_t>(c)]; }
bool IsWord(char c) { return ClassOf(c) >= kDigit; }
bool IsOneOf(char c, std::string_view set) { return set.find(c) != set.npos; }

// What may trail a module: the NULs of a C string or a fatbin, and DOS's end-of-file mark.
constexpr std::string_view kPadding = "\0\x1A \t\r\n"sv;

}  // namespace

Lexer::Lexer(std::string_view source) : source_(source) {
  if (const size_t last = source.rfind(';'); last != source.npos) last_stop_ = last;
  Advance();
}

size_t Lexer::SkipWord(size_t position) const {
  while (position < source_.size() && IsWord(source_[position])) ++position;
  return position;
}

size_t Lexer::SkipDottedWord(size_t position) const {
  position = SkipWord(position + 1);
  while (At(position) == ':' && At(position + 1) == ':') position = SkipWord(position + 2);
  return position;
}

size_t Lexer::SkipNumber(size_t position) const {
  while (ClassOf(At(position)) == kDigit) ++position;
  // In `.align 4.b8`, the dot starts a directive.
  if (At(position) == '.' &&
      (ClassOf(At(position + 1)) != kLetter || IsOneOf(At(position + 1), "eE"))) {
    for (++position; ClassOf(At(position)) == kDigit;) ++position;
  }
  if ((At(position) | 0x20) == 'e' && IsOneOf(At(position + 1), "+-")) position += 2;
  return SkipWord(position);
}

size_t Lexer::SkipLine(size_t position) const {
  while (position < source_.size() && source_[position] != '\n' && source_[position] != '\r') {
    ++position;
  }
  return position;
}

// Most tokens are names or plain punctuation, far from the end of the text.
void Lexer::Advance() {
  previous_end_ = position_;
  const char* const first = source_.data();
  const char* start = first + position_;
  if (position_ < last_stop_) {
    while (ClassOf(*start) == kSpace) ++start;
    const char* end = start + 1;
    if (ClassOf(*start) == kPlain) {
      token_ = {
          Token::Kind::kPunctuation, *start, 0, static_cast<Location>(start - first), {start, 1}};
      position_ = end - first;
      return;
    }
    if (ClassOf(*start) == kLetter || (*start == '%' && IsWord(*end))) {
      while (IsWord(*end)) ++end;
      const auto stem = static_cast<uint32_t>(end - start);
      while (*end == '.' && IsWord(end[1])) {
        for (end += 2; IsWord(*end);) ++end;
      }
      if (*end != ':' && end - start <= kMaxNameBytes) {
        token_ = {Token::Kind::kName, 0, stem, static_cast<Location>(start - first), {start, end}};
        position_ = end - first;
        return;
      }
    }
  }
  position_ = start - first;
  AdvanceSlowly();
}

void Lexer::AdvanceSlowly() {
  size_t start = 0;
  char c = 0;
  do {
    for (start = position_; ClassOf(c = At(start)) == kSpace;) ++start;
    position_ = start;
    if (start >= source_.size()) {
      token_ = {.location = static_cast<Location>(previous_end_)};
      return;
    }
  } while (ClassOf(c) == kOther && c != '%' && SkipUnusual());

  using enum Token::Kind;
  size_t end = start + 1;
  token_.symbol = 0;
  if (ClassOf(c) == kPlain) {
    token_.kind = kPunctuation;
    token_.symbol = c;
  } else if (ClassOf(c) == kLetter || (c == '%' && IsWord(At(end)))) {
    token_.kind = kName;
    end = SkipWord(end);
    token_.stem = end - start;
    while (At(end) == '.' && IsWord(At(end + 1))) end = SkipDottedWord(end);
  } else if (ClassOf(c) == kDigit || (c == '.' && ClassOf(At(end)) == kDigit)) {
    token_.kind = kNumber;
    end = SkipNumber(start);
  } else if (c == '.') {
    token_.kind = kDirective;
    end = SkipDottedWord(start);
  } else if (c == '"') {
    token_.kind = kString;
    end = source_.find_first_of("\"\r\n", end);
    if (At(end++) != '"') return FailSyntax(start, "this string has no closing quote");
  } else {
    token_.kind = kPunctuation;
    const bool is_pair =
        (At(end) == c && IsOneOf(c, "<>&|")) || (At(end) == '=' && IsOneOf(c, "<>=!"));
    token_.symbol = is_pair ? '\0' : c;
    end += is_pair;
  }
  token_.location = start;
  token_.text = {source_.data() + start, end - start};
  position_ = end;
  if (end - start > kMaxNameBytes) Fail(OverLimit(start, kMaxNameBytes, "bytes in a token"));
}

bool Lexer::SkipUnusual() {
  const std::string_view rest = source_.substr(position_);
  if (rest.starts_with("//") || rest.starts_with("@@DWARF")) {
    position_ = SkipLine(position_);
  } else if (rest.starts_with("/*")) {
    const size_t end = rest.find("*/", 2);
    if (end == rest.npos) {
      FailSyntax(position_, "this comment has no closing '*/'");
    } else {
      position_ += end + 2;
    }
  } else if (rest[0] == '.' ? IsWord(At(position_ + 1)) : IsOneOf(rest[0], "@!|&<>=/\"")) {
    return false;
  } else if (rest.starts_with(kByteOrderMark)) {
    position_ += kByteOrderMark.size();
  } else if (rest[0] == '#') {
    SkipPreprocessorLine();
  } else if (const size_t end = std::min(rest.find_first_not_of(kPadding), rest.size());
             end == rest.size() || (end > 0 && rest.substr(end).starts_with(kLinkDirective))) {
    position_ += end;
  } else {
    FailCharacter();
  }
  return true;
}

// The line markers that a preprocessor leaves behind mean nothing here.
void Lexer::SkipPreprocessorLine() {
  size_t start = position_ + 1;
  while (At(start) == ' ' || At(start) == '\t') ++start;
  const std::string_view word = source_.substr(start, SkipWord(start) - start);
  if (word == "line" || ClassOf(At(start)) == kDigit) {
    position_ = SkipLine(start);
    return;
  }
  Fail({static_cast<Location>(position_),
        Quote(Concat({"#", word})) +
            " is a preprocessor directive, and PTX is not preprocessed here",
        "Run the file through a C preprocessor first, such as 'cpp -P'.",
        "preprocessor directive"});
}

void Lexer::FailCharacter() {
  const std::string_view rest = source_.substr(position_);
  const size_t length = CharacterLength(rest);
  const auto byte = static_cast<uint8_t>(rest[0]);
  const std::string only_ascii = "Outside comments and strings, PTX is plain ASCII.";
  if (byte == 0) {
    FailSyntax(position_, "unexpected NUL byte before the end of the text");
  } else if (rest.starts_with("\xC2\xA0")) {
    FailSyntax(position_, "unexpected no-break space (U+00A0)", only_ascii);
  } else if (length > 1) {
    FailSyntax(position_, "unexpected non-ASCII character " + Quote(rest.substr(0, length)),
               only_ascii);
  } else if (byte > ' ' && byte < 0x7F) {
    FailSyntax(position_, "unexpected character " + Quote(rest.substr(0, 1)));
  } else {
    char hex[8];
    std::snprintf(hex, sizeof hex, "0x%02X", byte);
    FailSyntax(position_, Concat({"unexpected byte ", hex}), only_ascii);
  }
}

void Lexer::Rewind(Location location) {
  if (!ok()) return;
  position_ = location;
  Advance();
}

Token Lexer::Expect(Token::Kind kind, std::string_view what) {
  if (!Is(kind)) FailExpected(what);
  return Take();
}

Token Lexer::ExpectName(std::string_view what) {
  if (token_.stem != token_.text.size()) FailExpected(what);
  return Expect(Token::Kind::kName, what);
}

void Lexer::Fail(Diagnostic diagnostic) {
  if (ok()) error_ = std::move(diagnostic);
  position_ = source_.size();
  token_ = {};
}

void Lexer::FailSyntax(Location location, std::string message, std::string hint) {
  Fail({location, std::move(message), std::move(hint), "syntax error"});
}

void Lexer::FailExpected(std::string_view what) {
  if (!ok()) return;
  const std::string found = AtEnd() ? "the end of the file" : Quote(token_.text);
  FailSyntax(location(), Concat({"expected ", what, ", found ", found}),
             AtEnd() ? "The file may have been cut short." : "");
}

void Lexer::FailExpectedSymbol(char symbol) {
  // A missing semicolon belongs to the line that it should have ended.
  if (symbol == ';' && SkipLine(previous_end_) < location()) token_.location = previous_end_;
  FailExpected(Quote({&symbol, 1}));
}

}  // namespace ptxd::ptx
