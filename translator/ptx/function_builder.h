// Collects one function's registers, labels, instructions and diagnostics.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "translator/ptx/context.h"
#include "translator/ptx/flat_map.h"
#include "translator/ptx/module.h"

namespace ptxd::ptx {

class FunctionBuilder {
 public:
  // Replaces what the function held, and opens a scope with its parameters.
  FunctionBuilder(Context& context, Entity& entity, const FunctionHeader& header);

  Context& context() const { return context_; }
  Function& function() const { return function_; }
  // Fails the kernels that reach the function.
  void Report(const Diagnostic& diagnostic);
  void ReportDuplicate(std::string_view name, Location location);

  void OpenScope();
  // Resolves the uses of the scope's labels. The last one completes the function.
  void CloseScope();

  // Of registers, or of one local or parameter variable.
  void Declare(const Declaration& declaration);
  uint32_t RegisterIndex(Scopes::Found found, uint32_t lane);
  uint32_t NewRegister(Type type);
  // Grows a parameter variable to the size, unless it has been passed before. False if it differs.
  bool Pass(Variable& variable, uint64_t size);

  void DefineLabel(std::string_view name, Location location);
  // Makes the operand that label, once it is known. It must not move.
  void UseLabel(std::string_view name, Location location, Operand& operand);
  void Refer(const Entity::Reference& reference) { entity_.references.push_back(reference); }
  void Add(const Instruction& instruction) { context_.body.push_back(instruction); }

 private:
  struct LabelUse {
    std::string_view name;
    Location location;
    Operand* operand;
  };
  struct Scope {
    // One more than the index of the instruction that follows.
    FlatMap<NameKey, uint32_t> labels;
    size_t first_use;
  };

  void DeclareFormals(const std::vector<Declaration>& declarations, std::vector<Operand>& operands,
                      uint64_t& bytes);
  Symbol MakeSymbol(const Declaration& declaration);
  void Finish();

  Context& context_;
  Entity& entity_;
  Function& function_;
  // One more than each register's index, in pages that are made when first used. The map gives
  // where a page ends, by its declaration, lane and number.
  std::vector<uint32_t> register_slots_;
  FlatMap<uint64_t, size_t> register_pages_;
  FlatMap<const Variable*, bool> passed_;
  std::vector<Scope> scopes_;
  std::vector<LabelUse> open_uses_;
  // Until Finish, each holds the index of an instruction.
  std::vector<Operand*> resolved_uses_;
  uint64_t local_bytes_ = 0;
  uint64_t parameter_bytes_ = 0;
};

// A variable of the module with the declaration's name, space, size and alignment.
Variable& NewVariable(Context& context, const Declaration& declaration);
// The same, for one that all functions of a thread share.
Variable& NewThreadVariable(Context& context, const Declaration& declaration);
Symbol RegisterSymbol(const Declaration& declaration);
// The symbol for a declaration that cannot be used.
Symbol RefusedSymbol(Context& context, const Diagnostic& why);

}  // namespace ptxd::ptx
