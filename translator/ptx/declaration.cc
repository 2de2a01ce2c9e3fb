#include "translator/ptx/declaration.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "proto/texture.h"
#include "translator/ptx/constant.h"
#include "translator/ptx/limits.h"
#include "translator/ptx/match.h"
#include "translator/ptx/text.h"

namespace ptxd::ptx {
namespace {

using enum Token::Kind;

std::optional<Space> FindSpace(std::string_view directive) {
  using enum Space;
  for (const Space space : {kParam, kGlobal, kConst, kShared, kLocal}) {
    if (directive == Name(space)) return space;
  }
  return std::nullopt;
}

uint32_t OpaqueTag(std::string_view type) {
  if (type == "texref") return kTextureTag;
  if (type == "samplerref") return kSamplerTag;
  return type == "surfref" ? kSurfaceTag : 0;
}

uint32_t ParseAlignment(Lexer& lexer) {
  const Location location = lexer.location();
  const uint64_t alignment = ParseIntegerLiteral(lexer);
  if (!std::has_single_bit(alignment)) {
    lexer.FailSyntax(location, "an alignment must be a power of two");
  } else if (alignment > kMaxAlignment) {
    lexer.Fail(OverLimit(location, kMaxAlignment, "bytes of alignment"));
  }
  return alignment;
}

// After `.attribute`. Returns whether `.managed` is among them.
bool ParseAttributes(Lexer& lexer) {
  bool is_managed = false;
  lexer.Expect('(');
  do {
    if (lexer.Accept(".managed")) {
      is_managed = true;
    } else if (lexer.Accept(".unified")) {
      for (const char before : {'(', ','}) {
        lexer.Expect(before);
        ParseInteger(lexer);
      }
      lexer.Expect(')');
    } else {
      lexer.FailExpected("'.managed' or '.unified'");
    }
  } while (lexer.Accept(','));
  lexer.Expect(')');
  return is_managed;
}

std::vector<Declaration> ParseParameters(Lexer& lexer) {
  std::vector<Declaration> parameters;
  if (!lexer.Accept('(') || lexer.Accept(')')) return parameters;
  do {
    if (!lexer.Is(".param") && !lexer.Is(".reg")) lexer.FailExpected("'.param' or '.reg'");
    if (parameters.size() == kMaxOperands) {
      lexer.Fail(OverLimit(lexer.location(), kMaxOperands, "parameters"));
    }
    Declaration& parameter = parameters.emplace_back(ParseSpecifiers(lexer));
    ParseDeclarator(lexer, parameter);
    if (parameter.is_unsized && parameter.element_size() == 1 && parameter.dimensions.size() == 1) {
      parameter.dimensions[0] = kUnsizedParameterBytes;
    }
    if (parameter.count) lexer.FailSyntax(parameter.location, "a parameter cannot have '<N>'");
  } while (lexer.Accept(','));
  lexer.Expect(')');
  return parameters;
}

std::array<uint32_t, 3> ParseExtents(Lexer& lexer) {
  std::array<uint32_t, 3> extents = {1, 1, 1};
  for (size_t i = 0; i < extents.size() && (i == 0 || lexer.Accept(',')); ++i) {
    const Location location = lexer.location();
    const uint64_t extent = ParseInteger(lexer);
    if (extent == 0) lexer.FailSyntax(location, "a block's extent cannot be zero");
    // No block is this large, and the product of three cannot overflow.
    extents[i] = std::min<uint64_t>(extent, 1025);
  }
  return extents;
}

void ParseFunctionDirectives(Lexer& lexer, FunctionHeader& header) {
  constexpr std::string_view kHints[] = {
      ".maxnreg",  ".minnctapersm",   ".maxnctapersm", ".abi_preserve", ".abi_preserve_control",
      ".noreturn", ".maxclusterrank", ".local_maxnreg"};
  while (lexer.Is(kDirective)) {
    if (SkipAnnotation(lexer)) continue;
    if (StartsDeclaration(lexer.token()) || lexer.Is(".func") || lexer.Is(".entry") ||
        lexer.Is(".visible") || lexer.Is(".extern") || lexer.Is(".weak")) {
      return;
    }
    const Token directive = lexer.Take();
    if (directive.text == ".maxntid") {
      header.max_block = ParseExtents(lexer);
      continue;
    }
    if (directive.text == ".reqntid") {
      header.required_block = ParseExtents(lexer);
      continue;
    }
    if (const Refusal* refusal = FindRefusal(Refusal::Kind::kDirective, directive.text.substr(1))) {
      AddDiagnostic(header.diagnostics, Refuse(*refusal, directive.text, directive.location));
    } else if (std::ranges::find(kHints, directive.text) == std::end(kHints)) {
      AddDiagnostic(header.diagnostics,
                    {directive.location, "unknown directive " + Quote(directive.text), "",
                     Shorten(directive.text)});
    }
    while (lexer.Is(kNumber) || lexer.Is(kWarpSizeName) || lexer.Is('(') || lexer.Accept(',')) {
      ParseInteger(lexer);
    }
  }
}

std::vector<Signature::Formal> Formals(const std::vector<Declaration>& declarations) {
  std::vector<Signature::Formal> formals;
  for (const Declaration& d : declarations) {
    if (d.space) {
      const bool is_scalar = d.dimensions.empty() && d.lanes == 1;
      formals.push_back({is_scalar ? d.type : Type::kB8, d.size(), d.is_unsized});
    } else {
      formals.insert(formals.end(), d.lanes, {d.type, d.element_size() / d.lanes});
    }
  }
  return formals;
}

void SkipLoc(Lexer& lexer) {
  const auto skip_position = [&] {
    for (int i = 0; i < 3; ++i) lexer.Expect(kNumber, "a file index, a line and a column");
  };
  skip_position();
  while (lexer.Accept(',')) {
    if (lexer.Accept("inlined_at")) {
      skip_position();
    } else if (lexer.Accept("function_name")) {
      if (!lexer.Accept(kDirective)) lexer.Expect(kName, "a label");
      if (lexer.Accept('+')) lexer.Expect(kNumber, "an offset");
    } else {
      lexer.FailExpected("'function_name' or 'inlined_at'");
    }
  }
}

}  // namespace

uint32_t Declaration::element_size() const {
  return opaque_tag != 0 ? sizeof(TextureDescriptor) : lanes * ((Bits(type) + 7) / 8);
}

uint64_t Declaration::size() const {
  uint64_t bytes = element_size();
  for (const uint64_t dimension : dimensions) bytes *= dimension;
  return bytes;
}

bool Agree(const Signature& a, const Signature& b) {
  const auto same = [](const Signature::Formal& x, const Signature::Formal& y) {
    return x.size == y.size && (x.type == Type::kPred) == (y.type == Type::kPred);
  };
  return std::ranges::equal(a.results, b.results, same) &&
         std::ranges::equal(a.parameters, b.parameters, same);
}

Signature FunctionHeader::signature() const { return {Formals(results), Formals(parameters)}; }

Linkage ParseLinkage(Lexer& lexer) {
  if (lexer.Accept(".visible")) return Linkage::kVisible;
  if (lexer.Accept(".extern")) return Linkage::kExtern;
  if (lexer.Accept(".weak")) return Linkage::kWeak;
  if (lexer.Accept(".common")) return Linkage::kCommon;
  return Linkage::kPrivate;
}

bool StartsDeclaration(const Token& token) {
  return token.text == ".reg" || FindSpace(token.text) || token.text == ".tex";
}

Declaration ParseSpecifiers(Lexer& lexer) {
  Declaration d;
  // Before ISA 1.5, `.tex .u32` declared what is now a `.global .texref`.
  if (lexer.Is(".tex")) d.opaque_tag = kTextureTag;
  d.space = FindSpace(lexer.Take().text);
  if (d.opaque_tag != 0) d.space = Space::kGlobal;
  if (d.space == Space::kConst && lexer.Is('[')) SkipConstantBank(lexer);
  bool has_type = false;
  // After `.ptr`, a space and an alignment describe what is pointed to.
  bool is_pointer = false;
  while (lexer.Is(kDirective)) {
    const std::string_view word = lexer.token().text.substr(1);
    if (lexer.Accept(".align")) {
      const uint32_t alignment = ParseAlignment(lexer);
      if (!is_pointer) d.alignment = alignment;
      continue;
    }
    if (lexer.Accept(".attribute")) {
      d.is_managed |= ParseAttributes(lexer);
      continue;
    }
    if (const std::optional<Type> type = FindType(word);
        type && !has_type && (Bits(*type) >= 8 || (type == Type::kPred && !d.space))) {
      d.type = *type;
      has_type = true;
    } else if (word == "v2" || word == "v4" || word == "v8") {
      d.lanes = word[1] - '0';
    } else if (word == "ptr") {
      is_pointer = true;
    } else if (const uint32_t tag = OpaqueTag(word); tag != 0 && d.space) {
      d.opaque_tag = tag;
      has_type = true;
    } else if (!is_pointer || !FindSpace(lexer.token().text)) {
      break;
    }
    lexer.Advance();
  }
  if (!has_type) lexer.FailExpected("a type such as '.b32'");
  return d;
}

void ParseDeclarator(Lexer& lexer, Declaration& d) {
  const Token name = lexer.ExpectName("a name");
  d.name = name.text;
  d.location = name.location;
  d.count.reset();
  d.dimensions.clear();
  d.is_unsized = false;
  if (lexer.Accept('<')) {
    d.count = ParseIntegerLiteral(lexer);
    lexer.Expect('>');
    return;
  }
  if (lexer.Is('[') && !d.space) {
    lexer.FailSyntax(lexer.location(), "a register cannot be an array");
  }
  for (uint64_t size = d.element_size(); lexer.Accept('['); lexer.Expect(']')) {
    const Location location = lexer.location();
    const bool is_left_out = d.dimensions.empty() && lexer.Is(']');
    d.is_unsized |= is_left_out;
    const uint64_t dimension = d.dimensions.emplace_back(is_left_out ? 0 : ParseInteger(lexer));
    if (dimension > kMaxVariableBytes / size) {
      lexer.Fail(OverLimit(location, kMaxVariableBytes, "bytes in a variable"));
    } else if (d.dimensions.size() > kMaxNesting) {
      lexer.Fail(OverLimit(location, kMaxNesting, "dimensions"));
    } else if (dimension != 0) {
      size *= dimension;
    }
  }
}

FunctionHeader ParseFunctionHeader(Lexer& lexer) {
  FunctionHeader header;
  if (lexer.Accept(".attribute")) ParseAttributes(lexer);
  header.results = ParseParameters(lexer);
  header.name = lexer.ExpectName("the function's name");
  header.parameters = ParseParameters(lexer);
  ParseFunctionDirectives(lexer, header);
  return header;
}

void SkipConstantBank(Lexer& lexer) {
  lexer.Expect('[');
  ParseIntegerLiteral(lexer);
  lexer.Expect(']');
}

bool SkipAnnotation(Lexer& lexer) {
  if (lexer.Accept(".loc")) {
    SkipLoc(lexer);
  } else if (lexer.Accept(".pragma")) {
    do {
      lexer.Expect(kString, "a string");
    } while (lexer.Accept(','));
    lexer.Expect(';');
  } else if (lexer.Accept(".file")) {
    lexer.Expect(kNumber, "a file index");
    lexer.Expect(kString, "a file name");
    // LLVM may write the folder and the name apart.
    lexer.Accept(kString);
    while (lexer.Accept(',')) lexer.Expect(kNumber, "a time or a size");
  } else if (lexer.Accept(".section")) {
    if (!lexer.Accept(kDirective)) lexer.Expect(kName, "the section's name");
    lexer.Expect('{');
    while (!lexer.AtEnd() && !lexer.Is('}') && !lexer.Is('{')) lexer.Advance();
    lexer.Expect('}');
  } else {
    return false;
  }
  return true;
}

}  // namespace ptxd::ptx
