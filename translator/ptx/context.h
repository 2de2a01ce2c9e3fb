// What the parts of the parser share while they read one source.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "translator/ptx/declaration.h"
#include "translator/ptx/dialect.h"
#include "translator/ptx/flat_map.h"
#include "translator/ptx/lexer.h"
#include "translator/ptx/limits.h"
#include "translator/ptx/match.h"
#include "translator/ptx/module.h"
#include "translator/ptx/scopes.h"
#include "translator/ptx/text.h"

namespace ptxd::ptx {

// A function, or a global, constant or shared variable, as one part of the source knows it.
struct Entity {
  // Where a function's code or a variable's initialiser names another entity.
  struct Reference {
    Entity* target = nullptr;
    Location location = 0;
    // In code. An initialiser's references are one for each of its addresses.
    Operand* operand = nullptr;
    bool is_callee = false;
  };

  // Exactly one is set.
  Function* function = nullptr;
  Variable* variable = nullptr;
  Linkage linkage = Linkage::kPrivate;
  bool is_defined = false;
  bool is_in_function = false;
  bool is_in_archive = false;
  // Of a function, or of the functions in a call table.
  const Signature* signature = nullptr;
  std::vector<Reference> references;
  // What the name stands for instead: from `.alias`, or from linking.
  Entity* replacement = nullptr;
  // Of a variable: why the code that names it fails.
  const Diagnostic* fault = nullptr;

  std::string& name() const { return function ? function->name : variable->name; }
  Location location() const { return function ? function->location : variable->location; }
};

// The outcome of matching one spelling. A diagnostic's location is an offset into the spelling.
struct KnownSpelling {
  std::variant<Match, Diagnostic> result;
  const Spelling* spelling = nullptr;
};

struct Context {
  Context(Module& target, std::string_view source) : module(target), lexer(source) {}

  // Value-initialised, and as long-lived as the module.
  template <typename T>
  std::span<T> Allocate(size_t count) {
    if (count == 0) return {};
    T* first = static_cast<T*>(module.arena.allocate(count * sizeof(T), alignof(T)));
    std::uninitialized_value_construct_n(first, count);
    return {first, count};
  }
  // With a NUL after it.
  std::string_view Save(std::string_view text) {
    char* copy = Allocate<char>(text.size() + 1).data();
    return {copy, text.copy(copy, text.size())};
  }
  // One of the names that `prefix<N>` stands for.
  std::string_view SaveNumbered(std::string_view prefix, uint64_t number, Location location) {
    if ((numbered_bytes += prefix.size()) > kMaxNumberedBytes) {
      lexer.Fail(OverLimit(location, kMaxNumberedBytes, "bytes in names made by '<N>'"));
    }
    return Save(Concat({prefix, std::to_string(number)}));
  }

  Module& module;
  Lexer lexer;
  Scopes scopes;
  // Whether the source is made of `.ptxd_link` parts.
  bool is_linked = false;
  // Of the part that is being read, and what SpellOut has made of its spellings.
  Dialect dialect;
  FlatMap<NameKey, std::string_view> spelt_out;
  // Where registers at module scope are kept, by declaration, lane and number.
  FlatMap<uint64_t, const Variable*> register_homes;
  std::deque<Entity> entities;
  std::deque<Signature> signatures;
  std::deque<Diagnostic> faults;
  std::deque<KnownSpelling> known_spellings;
  FlatMap<NameKey, const KnownSpelling*> spelling_index;
  // Of the function that is being read. It keeps its memory for the next.
  std::vector<Instruction> body;
  // Counted against the limits.
  uint64_t initial_bytes = 0;
  uint64_t initialized_bytes = 0;
  uint64_t branch_targets = 0;
  uint64_t numbered_bytes = 0;
  uint64_t thread_bytes = 0;
};

}  // namespace ptxd::ptx
