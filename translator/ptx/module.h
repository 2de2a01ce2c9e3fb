// A parsed and checked PTX module: all that a lowering sees. Names are resolved, scopes are gone,
// vector registers are split into scalars, and every instruction has matched a row of the table.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "translator/ptx/effects.h"
#include "translator/ptx/type.h"

namespace ptxd::ptx {

struct Function;
struct Variable;

// A byte offset into the source.
using Location = uint32_t;

struct Diagnostic {
  std::optional<Location> location;
  std::string message;
  std::string hint;
  // A short name to group equal failures by.
  std::string cause;
};

enum class Space : uint8_t { kGeneric, kGlobal, kConst, kShared, kLocal, kParam };

struct Variable {
  // Eight bytes of an initialiser, or one of them, that hold the address of a variable or function.
  struct Address {
    uint64_t offset = 0;
    // Exactly one is set. The variable is global or constant.
    const Variable* variable = nullptr;
    const Function* function = nullptr;
    int64_t addend = 0;
    // From a mask such as `0xFF00(x)`: which byte of the address goes at `offset`.
    std::optional<uint8_t> byte;
  };

  // Unique in the module for global and constant variables.
  std::string name;
  Space space = Space::kGlobal;
  uint64_t size = 0;
  uint32_t alignment = 1;
  // `.extern .shared` with no size. All such variables have the same address.
  bool is_dynamic_shared = false;
  bool is_kernel_parameter = false;
  bool is_managed = false;
  // A local variable or a register at module scope. All functions of a thread share it.
  bool is_outside_functions = false;
  // The first bytes. The rest is zero.
  std::string initial_bytes;
  // In order of offset.
  std::vector<Address> initial_addresses;
  Location location = 0;
};

struct Operand {
  enum class Kind : uint8_t {
    // An optional operand that was left out, or the sink `_`. Writing to it does nothing.
    kNone,
    kRegister,
    kImmediate,
    kSpecialRegister,
    // The address of `variable` in its own state space.
    kVariable,
    kFunction,
    kLabel,
    // `{a, b}`, a vector register, a call's `(a, b)`, or the labels of a `.branchtargets` list.
    kList,
  };

  Kind kind = Kind::kNone;
  // What the instruction reads or writes here, from the row. For a list, the type of its elements.
  // For an address in brackets, u64. In a call's lists, the formal parameter's type, or b8 for an
  // array.
  Type type = Type::kB32;
  // `!p`, or a video instruction's `-a`.
  bool negated = false;
  // Into Function::registers, Function::labels or SpecialRegisters(). For a list, its length.
  uint32_t index = 0;
  // For an immediate, its bits as `type`. For a register or variable, the offset that is added to
  // it, as in `[r+4]` and `table+8`. `[16]` is an immediate.
  uint64_t value = 0;
  union {
    const Variable* variable = nullptr;
    const Function* function;
    const Operand* first_element;
    // Of a register of a video instruction, without the dot: "b0", "h10", "b3210". Null if none.
    const char* selector;
  };

  bool is_present() const { return kind != Kind::kNone; }
  // Of a list. Any other operand is its own only element.
  std::span<const Operand> elements() const {
    return kind == Kind::kList ? std::span(first_element, index) : std::span(this, 1);
  }
};

// An opcode with its modifiers, as matched to a row. Equal spellings in a module share one.
struct Spelling {
  // Into Forms().
  uint32_t form = 0;
  // The row's opcode, such as "cp.async".
  std::string_view opcode;
  // In the order written.
  std::vector<Type> types;
  // The others, without dots, in the order of the row's groups.
  std::vector<std::string_view> modifiers;
  Effects effects = 0;
  // How many of the first operands it writes. For a call, the list of results.
  uint8_t destinations = 0;
};

struct Instruction {
  const Spelling* spelling = nullptr;
  // One for each operand of the row, so `d|p` is two. Those left out are kNone.
  std::span<const Operand> operands;
  // The register of `@p` or `@!p`.
  std::optional<uint32_t> guard;
  bool guard_negated = false;
  Location location = 0;

  std::string_view opcode() const { return spelling->opcode; }
  Type type(size_t i = 0) const { return spelling->types[i]; }
  const Operand& operator[](size_t i) const { return operands[i]; }
  std::span<const Operand> destinations() const { return operands.first(spelling->destinations); }
  bool Has(Effect effect) const { return (spelling->effects & BitOf(effect)) != 0; }
  // For analyses. A lowering asks its Emitter, which records that the modifier was consumed.
  bool Mentions(std::string_view modifier) const {
    for (const std::string_view present : spelling->modifiers) {
      if (present == modifier) return true;
    }
    return false;
  }
};

// Functions that the translator supplies when a module declares them `.extern`.
enum class Builtin : uint8_t { kNone, kVprintf, kAssertFail, kMalloc, kFree };

struct Function {
  std::string name;
  bool is_kernel = false;
  Builtin builtin = Builtin::kNone;
  // Each a kRegister or a kVariable in the parameter space. Empty for a builtin.
  std::vector<Operand> parameters;
  std::vector<Operand> results;

  // The declared types of the registers that are used, in order of first use.
  std::vector<Type> registers;
  // For each label, the instruction that follows it, which may be body.size().
  std::vector<uint32_t> labels;
  std::vector<Instruction> body;

  // From `.maxntid` and `.reqntid`. Zeros if absent, else no extent is zero.
  std::array<uint32_t, 3> max_block{};
  std::array<uint32_t, 3> required_block{};

  // What is wrong in this function itself. It fails the kernels that reach it, and no others.
  std::vector<Diagnostic> diagnostics;
  Location location = 0;
};

// The memory that a kernel and all that it reaches declare.
struct Footprint {
  uint64_t shared_bytes = 0;
  uint64_t constant_bytes = 0;
  // Whether it names dynamic shared memory, or reads its size.
  bool uses_dynamic_shared = false;
};

// A kernel with all that it reaches, or the resident unit (see proto/manifest.proto).
struct Unit {
  // None of them has or reaches a diagnostic.
  std::vector<const Function*> kernels;
  // One for each kernel.
  std::vector<Footprint> footprints;
  // Which forms it has of the kernels that use dynamic shared memory. One that overflows keeps what
  // LDS cannot hold in global memory. The resident unit has both.
  bool has_usual_forms = true;
  bool has_overflow_forms = false;
  // The other functions, less builtins, in order of first use. Only in the resident unit can one
  // have diagnostics: a variable holds its address, and no kernel calls it.
  std::vector<const Function*> functions;
  // The global and constant variables that the code names, in order of first use. If it has
  // `isspacep.const` or `isspacep.global`, every constant variable is among them.
  std::vector<const Variable*> imports;
  // The variables with is_outside_functions that the code names.
  std::vector<const Variable*> thread_variables;
  // Whether the module cuts addresses of constants or of a kernel's parameters to 32 bits. Every
  // constant variable is then among the imports.
  bool has_short_pointers = false;
  // In the resident unit, every global and constant variable.
  std::vector<const Variable*> definitions;
  // SHA-256 of all the above that shapes the code. It leaves out locations, and all names but those
  // of kernels and definitions. Of an import it covers only the space, size and alignment.
  std::array<uint8_t, 32> digest{};
};

struct Kernel {
  const Function* function = nullptr;
  // Into Module::units. Absent if there are diagnostics.
  std::optional<uint32_t> unit;
  // That of its form that overflows, if it has one.
  std::optional<uint32_t> overflow_unit;
  // The first occurrence of each cause that it reaches.
  std::vector<Diagnostic> diagnostics;
};

// Points into the source text, which must outlive it.
struct Module {
  // Errors that fail the whole module. If there are any, `kernels` and `units` are empty.
  std::vector<Diagnostic> diagnostics;
  // 88 for `.version 8.8`, and 80 for `.target sm_80`.
  uint32_t ptx_version = 0;
  uint32_t sm_version = 0;
  std::vector<Kernel> kernels;
  std::vector<Unit> units;
  std::optional<uint32_t> resident_unit;
  bool has_short_pointers = false;

  // Storage for what the fields above point to.
  std::deque<Function> functions;
  std::deque<Variable> variables;
  std::deque<Spelling> spellings;
  std::pmr::monotonic_buffer_resource arena;
};

}  // namespace ptxd::ptx
