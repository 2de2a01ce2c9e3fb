#include "translator/ptx/members.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "translator/ptx/lexer.h"

namespace ptxd::ptx {
namespace {

struct Symbols {
  Location start = 0;
  bool is_member = false;
  std::vector<std::string_view> defined, needed;
};

// Reads from a linkage directive to the end of its declaration, or to a function's body.
void ReadDeclaration(Lexer& lexer, Symbols& symbols) {
  const bool is_extern = lexer.Take().text == ".extern";
  bool is_function = false, wants_name = true, in_initializer = false;
  std::vector<std::string_view> names;
  for (int depth = 0; !lexer.AtEnd() && !lexer.Is(';') && !(is_function && lexer.Is('{'));
       lexer.Advance()) {
    is_function |= lexer.Is(".func") || lexer.Is(".entry");
    depth += lexer.Is('(') || lexer.Is('{') || lexer.Is('[');
    depth -= lexer.Is(')') || lexer.Is('}') || lexer.Is(']');
    if (depth != 0) continue;
    in_initializer = lexer.Is('=') || (in_initializer && !lexer.Is(','));
    wants_name |= lexer.Is(',') && !is_function;
    if (wants_name && !in_initializer && lexer.Is(Token::Kind::kName)) {
      names.push_back(lexer.token().text);
      wants_name = false;
    }
  }
  auto& list = is_extern || (is_function && lexer.Is(';')) ? symbols.needed : symbols.defined;
  list.insert(list.end(), names.begin(), names.end());
}

std::vector<Symbols> ReadSymbols(std::string_view source) {
  std::vector<Symbols> parts;
  for (Lexer lexer(source); !lexer.AtEnd();) {
    if (lexer.Is(kLinkDirective)) parts.push_back({.start = lexer.location()});
    if (lexer.Is(kMemberDirective)) parts.back().is_member = true;
    if (lexer.Is(".extern") || lexer.Is(".visible") || lexer.Is(".weak") || lexer.Is(".common")) {
      ReadDeclaration(lexer, parts.back());
    } else if (lexer.Accept(".alias")) {
      parts.back().defined.push_back(lexer.token().text);
    } else {
      lexer.Advance();
    }
    // The parser meets the same error, and reports it.
    if (!lexer.ok()) parts.back().is_member = false;
  }
  return parts;
}

}  // namespace

std::vector<Location> ChooseParts(std::string_view source) {
  const std::vector<Symbols> parts = ReadSymbols(source);
  std::unordered_map<std::string_view, const Symbols*> offered;
  std::unordered_set<std::string_view> defined;
  std::vector<const Symbols*> taken;
  const auto take = [&](const Symbols& symbols) {
    taken.push_back(&symbols);
    defined.insert(symbols.defined.begin(), symbols.defined.end());
  };
  for (const Symbols& symbols : parts) {
    if (!symbols.is_member) take(symbols);
    for (const std::string_view name : symbols.defined) offered.emplace(name, &symbols);
  }
  for (size_t i = 0; i < taken.size(); ++i) {
    for (const std::string_view name : taken[i]->needed) {
      if (!defined.contains(name) && offered.contains(name)) take(*offered[name]);
    }
  }
  std::ranges::sort(taken);
  std::vector<Location> chosen;
  chosen.reserve(taken.size());
  for (const Symbols* symbols : taken) chosen.push_back(symbols->start);
  return chosen;
}

}  // namespace ptxd::ptx
