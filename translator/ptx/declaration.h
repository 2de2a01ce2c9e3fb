// The syntax of declarations: variables, registers, and the parameters of functions.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "translator/ptx/lexer.h"
#include "translator/ptx/module.h"

namespace ptxd::ptx {

enum class Linkage : uint8_t { kPrivate, kExtern, kWeak, kCommon, kVisible };

struct Declaration {
  // Absent for registers.
  std::optional<Space> space;
  Type type = Type::kB8;
  uint32_t lanes = 1;
  // Zero if none is written.
  uint32_t alignment = 0;
  bool is_managed = false;
  // Of an opaque type such as `.texref`, the tag of its descriptor. Otherwise zero.
  uint32_t opaque_tag = 0;

  std::string_view name;
  Location location = 0;
  // The N of `name<N>`.
  std::optional<uint64_t> count;
  // The first is zero if it is left out.
  std::vector<uint64_t> dimensions;
  bool is_unsized = false;

  uint32_t element_size() const;
  uint64_t size() const;
};

// What a call must fit. A vector register counts as that many scalars.
struct Signature {
  struct Formal {
    // b8 for an array or vector in the parameter space.
    Type type = Type::kB8;
    uint64_t size = 0;
    bool is_unsized = false;
  };

  std::vector<Formal> results;
  std::vector<Formal> parameters;
};

bool Agree(const Signature& a, const Signature& b);

// `(results) name (parameters)` and the directives after it.
struct FunctionHeader {
  Token name;
  std::vector<Declaration> results;
  std::vector<Declaration> parameters;
  std::array<uint32_t, 3> max_block{};
  std::array<uint32_t, 3> required_block{};
  std::vector<Diagnostic> diagnostics;

  Signature signature() const;
};

Linkage ParseLinkage(Lexer& lexer);
bool StartsDeclaration(const Token& token);
// All that comes before the first name.
Declaration ParseSpecifiers(Lexer& lexer);
// A name with its count or dimensions, in place of the declaration's last.
void ParseDeclarator(Lexer& lexer, Declaration& declaration);
FunctionHeader ParseFunctionHeader(Lexer& lexer);

// The `[2]` of `.const[2]`, up to ISA 2.1. All banks are one here.
void SkipConstantBank(Lexer& lexer);

// Skips a directive that does not shape the code, such as `.loc`. False if there is none.
bool SkipAnnotation(Lexer& lexer);

}  // namespace ptxd::ptx
