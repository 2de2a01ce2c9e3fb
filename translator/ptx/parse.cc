#include "translator/ptx/parse.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "translator/ptx/constant.h"
#include "translator/ptx/context.h"
#include "translator/ptx/define.h"
#include "translator/ptx/input_kind.h"
#include "translator/ptx/limits.h"
#include "translator/ptx/link.h"
#include "translator/ptx/members.h"
#include "translator/ptx/text.h"
#include "translator/ptx/units.h"

namespace ptxd::ptx {
namespace {

using enum Token::Kind;

// Zero if the text starts with none.
uint16_t LeadingNumber(std::string_view text) {
  uint16_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

void ParseVersion(Context& context) {
  Lexer& lexer = context.lexer;
  if (!lexer.Accept(".version")) lexer.FailExpected("'.version' at the start of the module");
  const size_t dot = lexer.token().text.find('.');
  if (!lexer.Is(kNumber) || dot == std::string_view::npos)
    return lexer.FailExpected("a version such as 8.0");
  const std::string_view text = lexer.Take().text;
  context.dialect = {.version = LeadingNumber(text) * 10U + LeadingNumber(text.substr(dot + 1))};
  context.module.ptx_version = std::max(context.module.ptx_version, context.dialect.version);
}

void ParseTarget(Context& context) {
  Lexer& lexer = context.lexer;
  Module& module = context.module;
  context.dialect.maps_f64_to_f32 = false;
  context.spelt_out = {};
  do {
    const std::string_view name = lexer.ExpectName("a target such as sm_80").text;
    context.dialect.maps_f64_to_f32 |= name == "map_f64_to_f32";
    if (name.starts_with("sm_") || name.starts_with("compute_")) {
      context.dialect.sm = LeadingNumber(name.substr(name.find('_') + 1));
      module.sm_version = std::max(module.sm_version, context.dialect.sm);
    }
  } while (lexer.Accept(','));
}

void ParseAddressSize(Lexer& lexer) {
  const Location location = lexer.location();
  const uint64_t bits = ParseIntegerLiteral(lexer);
  if (bits == 32) {
    lexer.Fail({location, "'.address_size 32' is not supported",
                "Build the module for a 64-bit host.", ".address_size 32"});
  } else if (bits != 64) {
    lexer.FailSyntax(location, "expected an address size of 32 or 64");
  }
}

// A whole module, or one part of a linked source.
void ParsePart(Context& context) {
  Lexer& lexer = context.lexer;
  ParseVersion(context);
  if (!lexer.Is(".target")) lexer.FailExpected("'.target'");
  context.scopes.Open();
  while (!lexer.AtEnd() && !(context.is_linked && lexer.Is(kLinkDirective))) {
    if (lexer.Accept(".target")) {
      ParseTarget(context);
    } else if (lexer.Accept(".address_size")) {
      ParseAddressSize(lexer);
    } else if (lexer.Accept(".alias")) {
      ParseAlias(context);
    } else if (lexer.Is(".version")) {
      lexer.FailSyntax(lexer.location(), "a second '.version' starts another module",
                       "Give each module a file of its own.");
    } else if (!lexer.Accept(';') && !SkipAnnotation(lexer)) {
      ParseDefinition(context, nullptr);
    }
  }
  context.scopes.Close();
}

void ParseParts(Context& context, std::string_view source) {
  Lexer& lexer = context.lexer;
  const auto parse_next = [&] {
    lexer.Advance();
    lexer.Expect(kString, "the module's name");
    const bool is_member = lexer.Accept(kMemberDirective);
    const size_t first = context.entities.size();
    ParsePart(context);
    for (size_t i = first; i < context.entities.size(); ++i) {
      context.entities[i].is_in_archive = is_member;
    }
  };
  if (source.find(kMemberDirective) == source.npos) {
    while (!lexer.AtEnd()) parse_next();
    return;
  }
  for (const Location start : ChooseParts(source)) {
    if (!lexer.ok()) return;
    lexer.Rewind(start);
    parse_next();
  }
}

std::vector<const Variable*> ParseAndLink(std::string_view source, Module& module) {
  Context context(module, source);
  Lexer& lexer = context.lexer;
  context.is_linked = lexer.Is(kLinkDirective);
  if (!context.is_linked && !lexer.Is(".version")) {
    if (const std::optional<Diagnostic> other = IdentifyOtherInput(source)) {
      module.diagnostics = {*other};
      return {};
    }
  }
  context.is_linked ? ParseParts(context, source) : ParsePart(context);
  if (lexer.ok()) return Link(context);
  module.diagnostics = {*lexer.error()};
  return {};
}

}  // namespace

std::unique_ptr<Module> Parse(std::string_view source) {
  auto module = std::make_unique<Module>();
  if (source.size() > kMaxSourceBytes) {
    module->diagnostics.emplace_back(OverLimit(0, kMaxSourceBytes, "bytes of PTX"))
        .location.reset();
    return module;
  }
  const std::vector<const Variable*> definitions = ParseAndLink(source, *module);
  if (module->diagnostics.empty()) DivideIntoUnits(*module, definitions);
  if (!module->diagnostics.empty()) {
    module->kernels.clear();
    module->units.clear();
  }
  return module;
}

}  // namespace ptxd::ptx
