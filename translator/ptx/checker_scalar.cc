// Operands that are one value: constants, registers, special registers and addresses of names.
#include <algorithm>
#include <utility>

#include "translator/ptx/checker.h"
#include "translator/ptx/initializer.h"
#include "translator/ptx/table.h"
#include "translator/ptx/text.h"

namespace ptxd::ptx {
namespace {

bool IsInteger(Type type) { return IsSigned(type) || IsUnsigned(type); }

// Lists are checked by size alone, as are narrow and packed floats, which live in any register.
bool Fits(Type held, const Pattern& pattern, bool in_list) {
  const Type wanted = pattern.type;
  if (held == wanted) return true;
  if (held == Type::kPred || wanted == Type::kPred) return false;
  if (Bits(held) != Bits(wanted)) {
    return pattern.may_be_wider && Bits(held) > Bits(wanted) &&
           (!IsFloat(held) || IsUntyped(wanted));
  }
  if (in_list) return true;
  if (wanted == Type::kF32 || wanted == Type::kF64) return !IsInteger(held);
  return !(IsInteger(wanted) && IsFloat(held));
}

std::string Describe(const Pattern& pattern) {
  if (pattern.kind == Pattern::Kind::kConstant) {
    const size_t open = pattern.text.find('(');
    if (open == std::string_view::npos) return "an integer constant";
    return Concat(
        {"an integer constant ", pattern.text.substr(open, pattern.text.find(')') + 1 - open)});
  }
  if (pattern.type == Type::kPred)
    return pattern.is_destination ? "a predicate register" : "a predicate";
  return Concat({"a .", Name(pattern.type), pattern.is_destination ? " register" : " value"});
}

std::optional<uint32_t> FindLane(std::string_view suffix) {
  if (suffix.size() != 1) return std::nullopt;
  for (const std::string_view names : {"xyzw4567", "rgba"}) {
    if (const size_t lane = names.find(suffix[0]); lane != names.npos) return lane;
  }
  return std::nullopt;
}

// Each lowering checks which of these its instruction allows.
bool IsSelector(std::string_view suffix) {
  const bool of_bytes = suffix[0] == 'b';
  return (of_bytes || suffix[0] == 'h') && suffix.size() > 1 &&
         suffix.size() <= (of_bytes ? 5 : 3) &&
         suffix.find_first_not_of(of_bytes ? "01234567" : "0123", 1) == suffix.npos;
}

}  // namespace

bool Checker::FailUndeclared(const Term& term) {
  return Fail({term.location, Quote(term.name) + " is not declared", "", "undeclared name"});
}

const Symbol* Checker::Lookup(const Term& term) {
  const Symbol* symbol = context_.scopes.Find(term.name).symbol;
  if (symbol && symbol->kind != Symbol::Kind::kRefused) return symbol;
  if (symbol) {
    Fail(*symbol->refusal);
    failure_.location = term.location;
  } else {
    FailUndeclared(term);
  }
  return nullptr;
}

bool Checker::BindScalar(const Pattern& pattern, const Term& term, Operand& operand) {
  operand.type = pattern.type;
  if (term.is_list() || term.in_brackets) return FailOperand(term, Describe(pattern));
  if (term.kind == Term::Kind::kConstant) return BindConstant(pattern, term, operand);
  if (pattern.kind == Pattern::Kind::kConstant) return FailOperand(term, Describe(pattern));
  if (term.sign && (pattern.is_destination ||
                    !(term.sign == '!' ? pattern.type == Type::kPred : pattern.takes_selector))) {
    return FailOperand(term, Describe(pattern), "with a sign");
  }
  operand.negated = term.sign != 0;
  if (term.name == "_") {
    return pattern.is_destination || (pattern.takes_sink && in_list_) ||
           FailOperand(term, Describe(pattern));
  }

  const Scopes::Found found = context_.scopes.Find(term.name);
  if (!found.symbol) return BindSpecialRegister(pattern, term, operand);
  if (found.symbol->kind == Symbol::Kind::kRegister)
    return BindRegister(pattern, term, found, operand);
  return Lookup(term) && BindAddressOf(pattern, term, *found.symbol, operand);
}

bool Checker::BindConstant(const Pattern& pattern, const Term& term, Operand& operand) {
  const std::optional<uint64_t> bits = BitsAs(term.constant, pattern.type);
  const auto value = static_cast<int64_t>(term.constant.bits);
  const auto holds = [&](auto range) { return value >= range.first && value <= range.second; };
  if (pattern.is_destination || !bits ||
      !(pattern.ranges.empty() || std::ranges::any_of(pattern.ranges, holds))) {
    return FailOperand(term, Describe(pattern));
  }
  operand = {.kind = Operand::Kind::kImmediate, .type = pattern.type, .value = *bits};
  return true;
}

bool Checker::BindRegister(const Pattern& pattern, const Term& term, Scopes::Found found,
                           Operand& operand) {
  const Symbol& symbol = *found.symbol;
  uint32_t lane = 0;
  if (symbol.lanes > 1) {
    lane = FindLane(term.suffix).value_or(symbol.lanes);
    if (lane >= symbol.lanes) {
      return FailOperand(term, "one component of the vector",
                         Concat({"of ", std::to_string(symbol.lanes), " components"}));
    }
  } else if (!term.suffix.empty()) {
    if (!pattern.takes_selector || !IsSelector(term.suffix)) {
      return FailOperand(term, Describe(pattern), "with " + Quote(Concat({".", term.suffix})));
    }
    operand.selector = context_.Save(term.suffix).data();
  }
  if (!Fits(symbol.type, pattern, in_list_)) {
    return FailOperand(term, Describe(pattern), Concat({"of type .", Name(symbol.type)}));
  }
  if (term.is_indexed ||
      (term.constant.bits != 0 &&
       (pattern.is_destination || IsFloat(pattern.type) || pattern.type == Type::kPred))) {
    return FailOperand(term, Describe(pattern), "with an offset");
  }
  if (symbol.is_outside_functions) LoadOuter(term, found, lane, pattern.is_destination);
  operand.kind = Operand::Kind::kRegister;
  operand.index = builder_.RegisterIndex(found, lane);
  operand.value = term.constant.bits;
  return true;
}

bool Checker::BindSpecialRegister(const Pattern& pattern, const Term& term, Operand& operand) {
  if (term.name[0] != '%') return FailUndeclared(term);
  const std::string_view stem = term.name.substr(1);
  const std::optional<uint32_t> lane = FindLane(term.suffix);
  // The fourth component of `%tid` and its kin is always zero.
  const std::optional<uint32_t> index =
      term.suffix.empty() ? FindSpecialRegister(stem)
      : lane && *lane < 4
          ? FindSpecialRegister(Concat({stem, ".", std::string_view("xyzx").substr(*lane, 1)}))
          : std::nullopt;
  if (!index) {
    if (const Refusal* refusal = FindRefusal(Refusal::Kind::kSpecialRegister, stem)) {
      return Fail(Refuse(*refusal, term.name, term.location));
    }
    if (!FindSpecialRegister(Concat({stem, ".x"}))) return FailUndeclared(term);
    return FailOperand(term, "the component .x, .y or .z");
  }
  if (pattern.is_destination || term.is_indexed || term.constant.bits != 0) {
    return FailOperand(term, Describe(pattern), "(a special register)");
  }
  // Older PTX reads the low part of those that have since grown.
  Pattern relaxed{.type = pattern.type,
                  .may_be_wider = pattern.may_be_wider || lane || stem == "gridid"};
  const Type type = SpecialRegisters()[*index].type;
  if (!Fits(type, relaxed, false))
    return FailOperand(term, Describe(pattern), Concat({"of type .", Name(type)}));
  operand.kind = lane == 3 ? Operand::Kind::kImmediate : Operand::Kind::kSpecialRegister;
  operand.index = lane == 3 ? 0 : *index;
  return true;
}

bool Checker::BindAddressOf(const Pattern& pattern, const Term& term, const Symbol& symbol,
                            Operand& operand) {
  const bool is_function = symbol.kind == Symbol::Kind::kFunction;
  const unsigned bits = Bits(pattern.type);
  if ((!is_function && symbol.kind != Symbol::Kind::kVariable) || pattern.is_destination ||
      term.sign || IsFloat(pattern.type) || bits < 16 || bits > 64) {
    return FailOperand(term, Describe(pattern), "(not a register)");
  }
  if (is_function) {
    if (!term.suffix.empty() || term.is_indexed || term.constant.bits != 0) {
      return FailOperand(term, "a function's name alone", "with an offset");
    }
    if (bits < 64) return Fail(NarrowAddress(term.location, Quote(term.name)));
    operand.kind = Operand::Kind::kFunction;
    builder_.Refer({symbol.entity, term.location, &operand});
    return true;
  }
  const Variable& variable = *symbol.variable;
  if (bits < 64 && (variable.space == Space::kGlobal || variable.space == Space::kConst ||
                    variable.is_kernel_parameter)) {
    if (bits < 32 || variable.space == Space::kGlobal) {
      return Fail(NarrowAddress(term.location, Quote(term.name)));
    }
    context_.module.has_short_pointers = true;
  }
  const Space named = match_->space;
  const bool is_on_stack = variable.space == Space::kParam && !variable.is_kernel_parameter;
  if (match_->spelling.opcode.starts_with("cvta") && named != variable.space &&
      !(is_on_stack && named == Space::kLocal)) {
    return FailOperand(term, Concat({"a ", Name(named), " variable"}),
                       Concat({"in ", Name(variable.space)}));
  }
  return BindVariable(term, symbol, operand);
}

bool Checker::BindVariable(const Term& term, const Symbol& symbol, Operand& operand) {
  if (!term.suffix.empty())
    return FailOperand(term, "a variable", "with " + Quote(Concat({".", term.suffix})));
  operand.value = term.constant.bits;
  if (term.is_indexed) {
    const Term& index = terms_.elements(term)[0];
    if (!index.constant.is_integer()) return FailOperand(index, "an integer index");
    operand.value = index.constant.bits * symbol.element_size;
    if (index.kind == Term::Kind::kName) return BindElement(term, symbol, operand);
  }
  operand.kind = Operand::Kind::kVariable;
  operand.variable = symbol.variable;
  if (symbol.entity) builder_.Refer({symbol.entity, term.location, &operand});
  return true;
}

// `a[i+1]` becomes a register that an instruction of its own sets to `i * size + (a + size)`.
bool Checker::BindElement(const Term& term, const Symbol& symbol, Operand& operand) {
  Term index = terms_.elements(term)[0];
  index.constant = {};
  const Symbol* held = Lookup(index);
  if (!held) return false;
  const bool is_wide = Bits(held->type) == 64;
  const Type type = is_wide ? Type::kS64 : IsUnsigned(held->type) ? Type::kU32 : Type::kS32;
  const std::span<Operand> operands = context_.Allocate<Operand>(4);
  if (!BindScalar({.type = type}, index, operands[1])) return false;
  const Type wide = type == Type::kU32 ? Type::kU64 : Type::kS64;
  operands[0] = {
      .kind = Operand::Kind::kRegister, .type = wide, .index = builder_.NewRegister(Type::kB64)};
  operands[2] = {.kind = Operand::Kind::kImmediate, .type = type, .value = symbol.element_size};
  operands[3] = {.kind = Operand::Kind::kVariable, .type = wide, .value = operand.value};
  operands[3].variable = symbol.variable;
  if (symbol.entity) builder_.Refer({symbol.entity, term.location, &operands[3]});
  AddImplied(is_wide              ? "mad.lo.s64"
             : type == Type::kU32 ? "mad.wide.u32"
                                  : "mad.wide.s32",
             operands);
  operand = {.kind = Operand::Kind::kRegister, .type = operand.type, .index = operands[0].index};
  return true;
}

}  // namespace ptxd::ptx
