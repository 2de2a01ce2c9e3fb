#include "translator/ptx/define.h"

#include <algorithm>
#include <string>
#include <utility>

#include "translator/ptx/body.h"
#include "translator/ptx/initializer.h"
#include "translator/ptx/limits.h"
#include "translator/ptx/opaque.h"
#include "translator/ptx/text.h"

namespace ptxd::ptx {
namespace {

void FailConflict(Lexer& lexer, std::string_view name, Location location, std::string_view why) {
  lexer.Fail({location, Concat({Quote(name), " ", why}), "", "duplicate name"});
}

// A later `.extern` or bare declaration does not hide what an earlier one exported.
void MergeLinkage(Entity& entity, Linkage linkage, bool defines) {
  if (linkage > Linkage::kExtern || (defines && entity.linkage == Linkage::kExtern)) {
    entity.linkage = linkage;
  }
  entity.is_defined |= defines;
}

// Null after an error.
Entity* DeclareFunction(Context& context, const FunctionHeader& header, Linkage linkage,
                        bool is_kernel) {
  const Token& name = header.name;
  Signature signature = header.signature();
  if (const Symbol* earlier = context.scopes.FindInnermost(name.text).symbol) {
    if (earlier->kind == Symbol::Kind::kFunction &&
        earlier->entity->function->is_kernel == is_kernel &&
        Agree(*earlier->entity->signature, signature)) {
      return earlier->entity;
    }
    FailConflict(context.lexer, name.text, name.location,
                 "does not agree with its earlier declaration");
    return nullptr;
  }
  if (context.module.functions.size() == kMaxFunctions) {
    context.lexer.Fail(OverLimit(name.location, kMaxFunctions, "functions"));
    return nullptr;
  }
  Entity& entity = context.entities.emplace_back(Entity{
      .function = &context.module.functions.emplace_back(Function{.is_kernel = is_kernel}),
      .linkage = linkage,
      .signature = &context.signatures.emplace_back(std::move(signature)),
  });
  // A declaration inside a function names the one outside it.
  const Symbol* outer = context.scopes.Find(name.text).symbol;
  if (outer && outer->kind == Symbol::Kind::kFunction) entity.replacement = outer->entity;
  context.scopes.Declare(name.text, {.kind = Symbol::Kind::kFunction, .entity = &entity});
  return &entity;
}

void ParseFunction(Context& context, Linkage linkage, bool may_have_body) {
  Lexer& lexer = context.lexer;
  const bool is_kernel = lexer.Take().text == ".entry";
  const FunctionHeader header = ParseFunctionHeader(lexer);
  if (is_kernel && !header.results.empty()) {
    lexer.FailSyntax(header.results[0].location, "a kernel cannot return a value");
  }
  const bool has_body = may_have_body && lexer.Is('{');
  if (!has_body && !lexer.Accept(';')) lexer.FailExpected(may_have_body ? "'{' or ';'" : "';'");
  Entity* entity = lexer.ok() ? DeclareFunction(context, header, linkage, is_kernel) : nullptr;
  if (!entity) return;
  if (entity->is_defined || entity->replacement) {
    if (has_body) FailConflict(lexer, header.name.text, header.name.location, "is defined twice");
    if (!entity->function->name.empty()) return;
  }
  MergeLinkage(*entity, linkage, has_body);
  FunctionBuilder builder(context, *entity, header);
  if (has_body) ParseBody(builder);
  builder.CloseScope();
}

// Null after an error.
Entity* DeclareVariable(Context& context, const Declaration& d, Linkage linkage,
                        bool is_in_function) {
  const bool defines = linkage != Linkage::kExtern;
  Variable& variable = NewVariable(context, d);
  variable.is_dynamic_shared = d.space == Space::kShared && !defines && variable.size == 0;
  const Symbol* earlier = context.scopes.FindInnermost(d.name).symbol;
  if (!earlier) {
    Entity& entity = context.entities.emplace_back(Entity{.variable = &variable,
                                                          .linkage = linkage,
                                                          .is_defined = defines,
                                                          .is_in_function = is_in_function});
    const Symbol* outer = defines ? nullptr : context.scopes.Find(d.name).symbol;
    if (outer && outer->kind == Symbol::Kind::kVariable && !variable.is_dynamic_shared) {
      entity.replacement = outer->entity;
    }
    Symbol symbol{.kind = Symbol::Kind::kVariable,
                  .is_opaque = d.opaque_tag != 0,
                  .element_size = d.element_size(),
                  .entity = &entity};
    symbol.variable = &variable;
    context.scopes.Declare(d.name, symbol);
    return &entity;
  }
  Entity* entity = earlier->entity;
  if (earlier->kind != Symbol::Kind::kVariable || !entity || earlier->variable->space != d.space) {
    FailConflict(context.lexer, d.name, d.location, "does not agree with its earlier declaration");
    return nullptr;
  }
  if (defines && entity->is_defined) {
    FailConflict(context.lexer, d.name, d.location, "is defined twice");
    return nullptr;
  }
  const uint32_t alignment = std::max(variable.alignment, entity->variable->alignment);
  if (defines) *entity->variable = std::move(variable);
  entity->variable->alignment = alignment;
  context.module.variables.pop_back();
  MergeLinkage(*entity, linkage, defines);
  return entity;
}

// For a register, or a local or parameter variable, at module scope.
Symbol OuterSymbol(Context& context, const Declaration& d) {
  if (!d.space) {
    Symbol symbol = RegisterSymbol(d);
    symbol.is_outside_functions = true;
    return symbol;
  }
  if (d.space != Space::kLocal || d.is_unsized || d.opaque_tag != 0) {
    return RefusedSymbol(context,
                         {d.location, Quote(d.name) + " cannot be declared outside a function", "",
                          "bad declaration"});
  }
  Symbol symbol{.kind = Symbol::Kind::kVariable, .element_size = d.element_size()};
  symbol.variable = &NewThreadVariable(context, d);
  return symbol;
}

// One name, with its initialiser.
void DefineVariable(Context& context, const Declaration& d, Linkage linkage,
                    FunctionBuilder* enclosing) {
  Lexer& lexer = context.lexer;
  const bool is_static = d.space == Space::kGlobal || d.space == Space::kConst;
  if (lexer.Is('=') && (!is_static || linkage == Linkage::kExtern)) {
    return lexer.FailSyntax(
        lexer.location(),
        "only the definition of a global or constant variable can have an initial value");
  }
  if (is_static || d.space == Space::kShared) {
    Entity* entity = DeclareVariable(context, d, linkage, enclosing != nullptr);
    if (entity && d.opaque_tag != 0 && linkage != Linkage::kExtern && !d.is_unsized) {
      InitializeOpaque(context, d, *entity->variable);
    } else if (entity && d.opaque_tag == 0 && lexer.Accept('=')) {
      ParseInitializer(context, d, *entity);
    } else if (d.is_unsized && linkage != Linkage::kExtern) {
      lexer.FailSyntax(d.location, Quote(d.name) + " needs a size or an initial value");
    }
    return;
  }
  if (enclosing) return enclosing->Declare(d);
  if (!context.scopes.Declare(d.name, OuterSymbol(context, d))) {
    FailConflict(lexer, d.name, d.location, "is defined twice");
  }
}

void ParseVariables(Context& context, Linkage linkage, FunctionBuilder* enclosing) {
  Lexer& lexer = context.lexer;
  Declaration d = ParseSpecifiers(lexer);
  do {
    ParseDeclarator(lexer, d);
    if (!lexer.ok()) return;
    if (!d.count || !d.space) {
      DefineVariable(context, d, linkage, enclosing);
      continue;
    }
    const std::string_view prefix = d.name;
    const uint64_t count = *std::exchange(d.count, std::nullopt);
    for (uint64_t i = 0; i < count && lexer.ok(); ++i) {
      d.name = context.SaveNumbered(prefix, i, d.location);
      DefineVariable(context, d, linkage, enclosing);
    }
  } while (lexer.Accept(','));
  lexer.Expect(';');
}

}  // namespace

void ParseDefinition(Context& context, FunctionBuilder* enclosing) {
  Lexer& lexer = context.lexer;
  const Linkage linkage = ParseLinkage(lexer);
  if (StartsDeclaration(lexer.token())) {
    ParseVariables(context, linkage, enclosing);
  } else if (lexer.Is(".func") || (lexer.Is(".entry") && !enclosing)) {
    ParseFunction(context, linkage, !enclosing);
  } else {
    lexer.FailExpected(enclosing ? "an instruction, a declaration or '}'"
                                 : "a declaration such as '.entry', '.func' or '.global'");
  }
}

void ParseAlias(Context& context) {
  Lexer& lexer = context.lexer;
  const auto parse_function = [&](bool is_defined, char after) -> Entity* {
    const Symbol* symbol =
        lexer.Is(Token::Kind::kName) ? context.scopes.Find(lexer.token().text).symbol : nullptr;
    if (!symbol || symbol->kind != Symbol::Kind::kFunction || symbol->entity->function->is_kernel ||
        (!is_defined && (symbol->entity->is_defined || symbol->entity->replacement))) {
      lexer.FailExpected(is_defined ? "a declared device function"
                                    : "a device function with no body");
      return nullptr;
    }
    lexer.Advance();
    lexer.Expect(after);
    return symbol->entity;
  };
  const Location location = lexer.location();
  Entity* alias = parse_function(false, ',');
  Entity* target = parse_function(true, ';');
  if (!alias || !target) return;
  if (target == alias || target->replacement) {
    return lexer.FailSyntax(location, "an alias cannot stand for an alias");
  }
  alias->replacement = target;
}

}  // namespace ptxd::ptx
