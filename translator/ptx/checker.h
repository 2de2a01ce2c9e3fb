// Checks a statement's operands against its row, and adds the instruction to the function.
#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "translator/ptx/context.h"
#include "translator/ptx/function_builder.h"
#include "translator/ptx/term.h"

namespace ptxd::ptx {

// The Bind functions fill an operand from a term. They return false after a call of Fail.
class Checker {
 public:
  Checker(FunctionBuilder& builder, const Terms& terms)
      : builder_(builder), context_(builder.context()), terms_(terms) {}

  // Reports what is wrong, and then adds nothing.
  void Check(const KnownSpelling& known, Location location, const std::optional<Term>& guard);

 private:
  bool Fail(Diagnostic diagnostic);
  bool FailOperand(const Term& term, std::string_view expected, std::string_view found = "");

  // Adds an instruction that computes an operand of the one being checked.
  void AddImplied(std::string_view spelling, std::span<const Operand> operands);
  void AddImplied(std::string_view spelling, std::initializer_list<Operand> operands);

  // checker.cc: the operands as a whole, lists and addresses.
  bool BindAll(const Match& match, std::span<Operand> operands);
  bool Bind(const Pattern& pattern, const Term& term, Space space, Operand& operand);
  bool BindList(const Pattern& pattern, const Term& term, Operand& operand);
  bool BindAddress(const Term& term, Space space, Operand& operand);
  bool BindHandle(const Term& term, Operand& operand);
  bool BindLabels(const Term& term, Operand& operand);
  // The scalars of a list or a vector register, or else the term alone.
  void Flatten(const Term& term, std::vector<Term>& scalars) const;

  // checker_scalar.cc
  bool BindScalar(const Pattern& pattern, const Term& term, Operand& operand);
  bool BindConstant(const Pattern& pattern, const Term& term, Operand& operand);
  bool BindRegister(const Pattern& pattern, const Term& term, Scopes::Found found,
                    Operand& operand);
  bool BindSpecialRegister(const Pattern& pattern, const Term& term, Operand& operand);
  bool BindAddressOf(const Pattern& pattern, const Term& term, const Symbol& symbol,
                     Operand& operand);
  bool BindVariable(const Term& term, const Symbol& symbol, Operand& operand);
  bool BindElement(const Term& term, const Symbol& symbol, Operand& operand);
  // Null after a failure.
  const Symbol* Lookup(const Term& term);
  bool FailUndeclared(const Term& term);

  // checker_outer.cc: a register at module scope lives in memory. The function's own copy is loaded
  // before each instruction that names it, and stored after each that writes it.
  struct OuterRegister {
    Operand copy;
    const Variable* home;
  };
  void LoadOuter(const Term& term, Scopes::Found found, uint32_t lane, bool is_written);
  void StoreOuter(const OuterRegister& outer);

  // checker_call.cc
  bool BindCall(std::span<Operand> operands);
  const Signature* BindCallee(const Term& callee, const Term* prototype, Operand& operand);
  bool BindArguments(std::span<const Signature::Formal> formals, const Term* list,
                     const Term& callee, bool are_results, Operand& operand);
  bool BindArgument(const Signature::Formal& formal, const Term& term, bool is_result,
                    Operand& operand);

  FunctionBuilder& builder_;
  Context& context_;
  const Terms& terms_;
  // Of the statement that is being checked.
  const Match* match_ = nullptr;
  Location location_ = 0;
  bool in_list_ = false;
  Diagnostic failure_;
  std::vector<Term> scalars_;
  std::vector<OuterRegister> written_;
};

// Matches the text, the first time that the source has it. The text must outlive the context.
const KnownSpelling& InternSpelling(Context& context, std::string_view text, Location location);

}  // namespace ptxd::ptx
