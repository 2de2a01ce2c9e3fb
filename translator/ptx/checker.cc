#include "translator/ptx/checker.h"

#include <algorithm>
#include <utility>

#include "translator/ptx/initializer.h"
#include "translator/ptx/limits.h"
#include "translator/ptx/text.h"

namespace ptxd::ptx {
namespace {

// The names of a vector's components. Only a list can name the last four.
constexpr std::string_view kLanes = "xyzw4567";

bool IsPlainName(const Term& term) {
  return term.kind == Term::Kind::kName && !term.sign && !term.in_brackets && term.suffix.empty() &&
         term.constant.bits == 0 && term.element_count == 0;
}

}  // namespace

const KnownSpelling& InternSpelling(Context& context, std::string_view text, Location location) {
  const KnownSpelling*& slot = context.spelling_index[text];
  if (slot) return *slot;
  if (context.known_spellings.size() == kMaxSpellings) {
    context.lexer.Fail(OverLimit(location, kMaxSpellings, "different instructions"));
  }
  KnownSpelling& known = context.known_spellings.emplace_back(KnownSpelling{MatchSpelling(text)});
  if (const auto* match = std::get_if<Match>(&known.result)) {
    known.spelling = &context.module.spellings.emplace_back(match->spelling);
  }
  slot = &known;
  return known;
}

void Checker::Check(const KnownSpelling& known, Location location,
                    const std::optional<Term>& guard) {
  match_ = &std::get<Match>(known.result);
  location_ = location;
  if (context_.dialect.maps_f64_to_f32 &&
      std::ranges::count(known.spelling->types, Type::kF64) != 0) {
    return builder_.Report({location, "'.f64' is not supported under 'map_f64_to_f32'",
                            "Build for sm_13 or later.", "map_f64_to_f32"});
  }
  Instruction instruction{.spelling = known.spelling, .location = location};
  if (guard) {
    // Only a register can be a destination, and so pass as one.
    Operand predicate;
    Term name = *guard;
    name.sign = 0;
    if (!BindScalar({.type = Type::kPred, .is_destination = true}, name, predicate) ||
        !(predicate.is_present() || FailOperand(name, "a predicate register"))) {
      return builder_.Report(failure_);
    }
    instruction.guard = predicate.index;
    instruction.guard_negated = guard->sign != 0;
  }
  written_.clear();
  const std::span<Operand> operands = context_.Allocate<Operand>(match_->produced);
  const bool is_call = !operands.empty() && match_->operands[0].kind == Pattern::Kind::kCall;
  if (!(is_call ? BindCall(operands) : BindAll(*match_, operands)))
    return builder_.Report(failure_);
  instruction.operands = operands;
  builder_.Add(instruction);
  for (const OuterRegister& outer : written_) StoreOuter(outer);
}

void Checker::AddImplied(std::string_view spelling, std::span<const Operand> operands) {
  builder_.Add({.spelling = InternSpelling(context_, spelling, location_).spelling,
                .operands = operands,
                .location = location_});
}

void Checker::AddImplied(std::string_view spelling, std::initializer_list<Operand> operands) {
  const std::span<Operand> kept = context_.Allocate<Operand>(operands.size());
  std::ranges::copy(operands, kept.begin());
  AddImplied(spelling, kept);
}

bool Checker::Fail(Diagnostic diagnostic) {
  failure_ = std::move(diagnostic);
  return false;
}

bool Checker::FailOperand(const Term& term, std::string_view expected, std::string_view found) {
  std::string what =
      term.is_list()     ? "a list of " + std::to_string(term.element_count)
      : term.in_brackets ? "an address in brackets"
      : term.kind == Term::Kind::kConstant
          ? (term.constant.is_integer()
                 ? "the integer " + std::to_string(static_cast<int64_t>(term.constant.bits))
                 : "a floating-point constant")
          : Quote(term.name);
  if (!found.empty()) what += Concat({" ", found});
  return Fail({term.location, Concat({"expected ", expected, ", found ", what}), "",
               Concat({"bad operand of ", match_->spelling.opcode})});
}

bool Checker::BindAll(const Match& match, std::span<Operand> operands) {
  const std::span<const Term> terms = terms_.operands();
  const size_t most = match.operands.size();
  if (terms.size() < match.required || terms.size() > most) {
    std::string counts = std::to_string(match.required);
    if (most > match.required) counts += " to " + std::to_string(most);
    return Fail(
        {terms.size() > most ? terms[most].location : location_,
         Concat({"expected ", counts, counts == "1" ? " operand" : " operands", " for this ",
                 Quote(match.spelling.opcode), ", found ", std::to_string(terms.size())}),
         "", Concat({"bad operand of ", match.spelling.opcode})});
  }
  size_t to_leave_out = most - terms.size();
  size_t to_fill = terms.size() - match.required;
  const Term* term = terms.data();
  Operand* operand = operands.data();
  const Space* space = match.spaces.data();
  for (const Pattern& pattern : match.operands) {
    Operand& first = *operand++;
    Operand* predicate = pattern.takes_predicate ? operand++ : nullptr;
    if (predicate) predicate->type = Type::kPred;
    const Space own_space = pattern.kind == Pattern::Kind::kAddress ? *space++ : Space::kGeneric;
    if ((pattern.optional && to_fill == 0) || !Bind(pattern, *term, own_space, first)) {
      if (!pattern.optional || to_leave_out == 0) return false;
      --to_leave_out;
      first = {.type = pattern.type};
      continue;
    }
    if (term->has_predicate()) {
      const Term& after_bar = terms_.predicate(*term);
      if (!predicate) return FailOperand(after_bar, "no second destination");
      if (!BindScalar({.type = Type::kPred, .is_destination = true}, after_bar, *predicate))
        return false;
    }
    to_fill -= pattern.optional;
    ++term;
  }
  return true;
}

bool Checker::Bind(const Pattern& pattern, const Term& term, Space space, Operand& operand) {
  switch (pattern.kind) {
    case Pattern::Kind::kAddress:
      return BindAddress(term, space, operand);
    case Pattern::Kind::kHandle:
      return BindHandle(term, operand);
    case Pattern::Kind::kDepth:
      return BindScalar({.type = Type::kF32}, term, operand) &&
             Fail({term.location, "a depth compare is not supported",
                   "Fetch the depth, and compare it in the kernel.", "depth compare"});
    case Pattern::Kind::kLabels:
      return BindLabels(term, operand);
    case Pattern::Kind::kLabel:
      if (!IsPlainName(term)) return FailOperand(term, "a label");
      builder_.UseLabel(term.name, term.location, operand);
      return true;
    default:
      if (pattern.may_be_predicate && term.kind == Term::Kind::kName) {
        const Symbol* symbol = context_.scopes.Find(term.name).symbol;
        if (symbol && symbol->type == Type::kPred) {
          return BindScalar({.type = Type::kPred}, term, operand);
        }
      }
      return pattern.shape == Pattern::Shape::kScalar ? BindScalar(pattern, term, operand)
                                                      : BindList(pattern, term, operand);
  }
}

void Checker::Flatten(const Term& term, std::vector<Term>& scalars) const {
  if (term.kind == Term::Kind::kBraces) {
    const std::span<const Term> elements = terms_.elements(term);
    scalars.insert(scalars.end(), elements.begin(), elements.end());
    return;
  }
  uint32_t lanes = 1;
  if (IsPlainName(term)) {
    if (const Symbol* symbol = context_.scopes.Find(term.name).symbol) {
      lanes = symbol->lanes;
    } else if (FindSpecialRegister(Concat({term.name.substr(1), ".x"}))) {
      lanes = 4;
    }
  }
  for (uint32_t lane = 0; lane < lanes; ++lane) {
    Term& scalar = scalars.emplace_back(term);
    if (lanes > 1) scalar.suffix = kLanes.substr(lane, 1);
  }
}

bool Checker::BindList(const Pattern& pattern, const Term& term, Operand& operand) {
  const bool is_parts = pattern.shape == Pattern::Shape::kParts;
  // Only its braces tell a list that may be left out from the scalar after it.
  const bool takes_scalar = is_parts || (pattern.length == 1 && !pattern.optional);
  // Nearly always it is a scalar, so look for a vector register only if that fails.
  if (takes_scalar && !term.is_list() && BindScalar(pattern, term, operand)) return true;
  scalars_.clear();
  Flatten(term, scalars_);
  const size_t length = scalars_.size();
  if (takes_scalar && length == 1)
    return term.is_list() && BindScalar(pattern, scalars_[0], operand);

  Pattern element{.type = pattern.type,
                  .is_destination = pattern.is_destination,
                  .may_be_wider = pattern.may_be_wider,
                  .takes_sink = pattern.takes_sink};
  if (is_parts) {
    const std::optional<Type> part =
        length == 2 || length == 4 ? FindType("b" + std::to_string(Bits(pattern.type) / length))
                                   : std::nullopt;
    if (!part || Bits(*part) < 8) {
      return FailOperand(term,
                         Concat({"one .", Name(pattern.type), " value, or its two or four parts"}));
    }
    element.type = *part;
  } else if ((length == 1 && !term.is_list()) ||
             (length != pattern.length && !(pattern.may_be_longer && length > pattern.length &&
                                            (length == 2 || length == 4)))) {
    if (term.kind == Term::Kind::kName && !term.in_brackets && !Lookup(term)) return false;
    return FailOperand(term, Concat({"a list of ", std::to_string(pattern.length), " in braces"}));
  }
  const std::span<Operand> elements = context_.Allocate<Operand>(length);
  in_list_ = true;
  size_t bound = 0;
  while (bound < length && BindScalar(element, scalars_[bound], elements[bound])) ++bound;
  in_list_ = false;
  operand = {
      .kind = Operand::Kind::kList, .type = element.type, .index = static_cast<uint32_t>(length)};
  operand.first_element = elements.data();
  return bound == length;
}

bool Checker::BindAddress(const Term& term, Space space, Operand& operand) {
  if (!(term.in_brackets || term.is_indexed) || term.sign)
    return FailOperand(term, "an address in brackets");
  Term inner = term;
  inner.in_brackets = false;
  if (term.kind == Term::Kind::kConstant) return BindConstant({.type = Type::kU64}, inner, operand);

  const Scopes::Found found = context_.scopes.Find(term.name);
  const Symbol* symbol = found.symbol;
  if (!symbol || symbol->kind == Symbol::Kind::kRefused) return Lookup(term) != nullptr;
  if (symbol->kind == Symbol::Kind::kRegister) {
    const unsigned bits = Bits(symbol->type);
    if (bits < 16 || bits > 64 || IsFloat(symbol->type)) {
      return FailOperand(inner, "an integer register or a variable",
                         Concat({"of type .", Name(symbol->type)}));
    }
    if (bits < 64 && space != Space::kShared && space != Space::kLocal) {
      const bool is_short =
          space == Space::kConst || (space == Space::kParam && builder_.function().is_kernel);
      if (!is_short || bits < 32) {
        return Fail(NarrowAddress(term.location, Concat({Name(space), " memory"})));
      }
      context_.module.has_short_pointers = true;
    }
    if (!BindRegister({.type = symbol->type}, inner, found, operand)) return false;
    operand.type = Type::kU64;
    return true;
  }
  if (symbol->kind != Symbol::Kind::kVariable)
    return FailOperand(inner, "a register or a variable");
  const Variable& variable = *symbol->variable;
  // A device function's parameters are in local memory.
  const bool is_on_stack = variable.space == Space::kParam && !variable.is_kernel_parameter;
  if (space != Space::kGeneric && space != variable.space &&
      !(is_on_stack && space == Space::kLocal)) {
    return FailOperand(inner, Concat({"a ", Name(space), " variable"}),
                       Concat({"in ", Name(variable.space)}));
  }
  if (variable.is_kernel_parameter && match_->spelling.opcode == "st") {
    return FailOperand(inner, "memory that can be written", "among the kernel's parameters");
  }
  operand.type = Type::kU64;
  if (!BindVariable(inner, *symbol, operand)) return false;
  if (operand.kind == Operand::Kind::kVariable || space != Space::kGeneric) return true;
  // An element chosen by a register no longer shows its variable's space.
  const std::span<Operand> operands = context_.Allocate<Operand>(2);
  operands[0] = operands[1] = operand;
  const Space own = is_on_stack ? Space::kLocal : variable.space;
  AddImplied(context_.Save(Concat({"cvta", Name(own), ".u64"})), operands);
  return true;
}

bool Checker::BindHandle(const Term& term, Operand& operand) {
  constexpr std::string_view kExpected = "a texture, sampler or surface, or a .u64 register";
  if (term.kind != Term::Kind::kName || term.constant.bits != 0)
    return FailOperand(term, kExpected);
  const Symbol* symbol = Lookup(term);
  if (!symbol) return false;
  if (symbol->kind == Symbol::Kind::kVariable && !symbol->is_opaque) {
    return FailOperand(term, kExpected, "(an ordinary variable)");
  }
  return BindScalar({.type = Type::kU64}, term, operand);
}

bool Checker::BindLabels(const Term& term, Operand& operand) {
  const Symbol* symbol = IsPlainName(term) ? context_.scopes.Find(term.name).symbol : nullptr;
  if (!symbol || symbol->kind != Symbol::Kind::kLabels) {
    return FailOperand(term, "the name of an earlier '.branchtargets' list");
  }
  if ((context_.branch_targets += symbol->count) > kMaxBranchTargets) {
    context_.lexer.Fail(OverLimit(term.location, kMaxBranchTargets, "branch targets"));
  }
  operand = {.kind = Operand::Kind::kList, .index = symbol->count};
  operand.first_element = symbol->labels;
  return true;
}

}  // namespace ptxd::ptx
