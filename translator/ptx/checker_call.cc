// The operands of a call.
#include "translator/ptx/checker.h"
#include "translator/ptx/initializer.h"
#include "translator/ptx/text.h"

namespace ptxd::ptx {

bool Checker::BindCall(std::span<Operand> operands) {
  std::span<const Term> rest = terms_.operands();
  const auto take = [&](Term::Kind kind) -> const Term* {
    if (rest.empty() || rest[0].kind != kind || rest[0].in_brackets || rest[0].has_predicate())
      return nullptr;
    const Term* taken = rest.data();
    rest = rest.subspan(1);
    return taken;
  };
  const Term* results = take(Term::Kind::kParentheses);
  const Term* callee = take(Term::Kind::kName);
  if (!callee) {
    return Fail({rest.empty() ? location_ : rest[0].location,
                 "expected a function, or a register that holds its address", "", "bad call"});
  }
  const Term* arguments = take(Term::Kind::kParentheses);
  const Term* prototype = take(Term::Kind::kName);
  if (!rest.empty()) return FailOperand(rest[0], "the end of the call");

  const Signature* signature = BindCallee(*callee, prototype, operands[1]);
  return signature && BindArguments(signature->results, results, *callee, true, operands[0]) &&
         BindArguments(signature->parameters, arguments, *callee, false, operands[2]);
}

const Signature* Checker::BindCallee(const Term& callee, const Term* prototype, Operand& operand) {
  const auto fail = [&](const Term& term, std::string_view expected) {
    FailOperand(term, expected);
    return nullptr;
  };
  const Symbol* symbol = Lookup(callee);
  if (!symbol) return nullptr;
  if (symbol->kind == Symbol::Kind::kFunction) {
    if (symbol->entity->function->is_kernel || callee.sign || !callee.suffix.empty() ||
        callee.is_indexed || callee.constant.bits != 0) {
      return fail(callee, "the name of a device function");
    }
    operand = {.kind = Operand::Kind::kFunction, .type = Type::kU64};
    builder_.Refer({symbol->entity, callee.location, &operand, true});
    return symbol->entity->signature;
  }
  if (symbol->kind != Symbol::Kind::kRegister) return fail(callee, "a function or a register");
  if (Bits(symbol->type) == 32) {
    Fail(NarrowAddress(callee.location, "a function"));
    return nullptr;
  }
  if (!BindScalar({.type = Type::kU64}, callee, operand)) return nullptr;
  if (!prototype) {
    Fail({callee.location, "a call through a register needs a prototype or a list of targets", "",
          "bad call"});
    return nullptr;
  }
  const Symbol* described = Lookup(*prototype);
  if (!described) return nullptr;
  if (described->kind == Symbol::Kind::kSignature) return described->signature;
  if (described->entity && described->entity->signature) return described->entity->signature;
  return fail(*prototype, "a '.callprototype', a '.calltargets' list or a table of functions");
}

bool Checker::BindArguments(std::span<const Signature::Formal> formals, const Term* list,
                            const Term& callee, bool are_results, Operand& operand) {
  scalars_.clear();
  if (list) {
    for (const Term& element : terms_.elements(*list)) Flatten(element, scalars_);
  }
  const bool omits_last =
      scalars_.size() + 1 == formals.size() && formals.back().is_unsized && !are_results;
  if (scalars_.size() + omits_last != formals.size()) {
    return Fail({list ? list->location : callee.location,
                 Concat({"expected ", std::to_string(formals.size()),
                         are_results ? " result" : " argument", formals.size() == 1 ? "" : "s",
                         " for ", Quote(callee.name), ", found ", std::to_string(scalars_.size())}),
                 "", "bad call"});
  }
  const std::span<Operand> elements = context_.Allocate<Operand>(formals.size());
  for (size_t i = 0; i < scalars_.size(); ++i) {
    if (!BindArgument(formals[i], scalars_[i], are_results, elements[i])) return false;
  }
  if (omits_last) {
    elements.back() = {.kind = Operand::Kind::kVariable, .type = Type::kB8};
    elements.back().variable = &NewVariable(
        context_,
        {.space = Space::kParam, .location = location_, .dimensions = {formals.back().size}});
  }
  operand = {.kind = Operand::Kind::kList, .index = static_cast<uint32_t>(elements.size())};
  operand.first_element = elements.data();
  return true;
}

bool Checker::BindArgument(const Signature::Formal& formal, const Term& term, bool is_result,
                           Operand& operand) {
  const auto fail = [&](std::string_view found) {
    return FailOperand(term,
                       Concat({"a .param variable of ", formal.is_unsized ? "at most " : "",
                               std::to_string(formal.size), " bytes"}),
                       found);
  };
  const bool is_name = term.kind == Term::Kind::kName;
  const Symbol* symbol = is_name ? context_.scopes.Find(term.name).symbol : nullptr;
  if (!symbol || symbol->kind != Symbol::Kind::kVariable) {
    if (formal.size == (Bits(formal.type) + 7) / 8) {
      return BindScalar({.type = formal.type, .is_destination = is_result}, term, operand);
    }
    return (!is_name || Lookup(term)) && fail("");
  }
  Variable& variable = *symbol->variable;
  if (variable.space != Space::kParam) return fail(Concat({"in ", Name(variable.space)}));
  if (is_result && variable.is_kernel_parameter) return fail("among the kernel's parameters");
  if (formal.type == Type::kPred) return FailOperand(term, "a predicate");
  if (term.sign || term.constant.bits != 0) return fail("with a sign or an offset");
  if ((variable.size != formal.size && !formal.is_unsized) ||
      !builder_.Pass(variable, formal.size)) {
    return fail(Concat({"of ", std::to_string(variable.size), " bytes"}));
  }
  operand.type = formal.type;
  return BindVariable(term, *symbol, operand);
}

}  // namespace ptxd::ptx
