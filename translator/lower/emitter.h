// What a lowering works with: an IRBuilder that also knows the operands of one PTX function.
//
// The row PTX_FORM(Shl, ...) is translated by
//   void ptxd::lower::LowerShl(Emitter& e, const ptx::Instruction& in);
// The guard predicate is already handled. A lowering may add blocks, and leaves the insertion point
// where execution goes on. It reads all sources before it writes a destination, and must ask about
// every modifier: one that it leaves unconsumed fails the kernel.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/IRBuilder.h>

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "translator/lower/constants.h"
#include "translator/lower/unit_context.h"
#include "translator/ptx/module.h"

namespace ptxd::lower {

using Values = llvm::SmallVector<llvm::Value*, 8>;

// As declared, or more: real PTX makes wide accesses to variables declared with less.
llvm::Align AlignmentOf(const ptx::Variable& variable);

class Emitter : public llvm::IRBuilder<> {
 public:
  // Starts the body of the function's declaration in `unit`.
  Emitter(UnitContext& unit, const ptx::Function& function);

  UnitContext& unit() const { return unit_; }
  const Target& target() const { return unit_.target; }
  const ptx::Function& function() const { return function_; }

  // pred is i1. f16, f32 and f64 are half, float and double. f16x2, f32x2, u16x2 and s16x2 are
  // vectors of two. Every other type, bf16 and tf32 included, is an integer of its width.
  llvm::Type* TypeOf(ptx::Type type);

  // The operand as TypeOf(operand.type). A wider register is cut, and `!p` is inverted. The
  // selector and sign of a video operand are left to the caller.
  llvm::Value* Read(const ptx::Operand& operand);
  // The same, as an integer.
  llvm::Value* ReadBits(const ptx::Operand& operand);
  // The same, as a constant if it is a register that always holds one.
  llvm::Value* ReadKnown(const ptx::Operand& operand);
  Values ReadElements(const ptx::Operand& operand);
  // The value is of any type as wide as operand.type. It is sign-extended into a wider register if
  // that type is signed, and otherwise zero-extended.
  void Write(const ptx::Operand& operand, llvm::Value* value);
  void WriteElements(const ptx::Operand& operand, llvm::ArrayRef<llvm::Value*> values);

  // The thread's one carry flag, as i1.
  llvm::Value* ReadCarry();
  void WriteCarry(llvm::Value* carry);

  // Whether the instruction has the modifier. This consumes it.
  bool Has(std::string_view modifier);
  // Consumes and returns the first unconsumed modifier that is in the list. Empty if there is none.
  std::string_view OneOf(std::initializer_list<std::string_view> modifiers);
  // The same, for a modifier that starts with the prefix.
  std::string_view StartingWith(std::string_view prefix);
  // Consumes modifiers that change nothing here.
  void Ignore(std::initializer_list<std::string_view> modifiers);
  // Fails the kernel at this instruction. `ptxctl check` cannot foresee it, so prefer the table.
  void Refuse(std::string reason, std::string hint = "");

  // The address of a variable, as a pointer into the AMDGPU address space where it lives.
  llvm::Value* AddressOf(const ptx::Variable& variable);
  // Makes a kernel parameter's address known.
  void Bind(const ptx::Variable& variable, llvm::Value* address) {
    addresses_[&variable] = address;
  }
  // Memory for one value, which becomes a register if it is only loaded and stored.
  llvm::AllocaInst* Temporary(llvm::Type* type);

  // What `alloca` draws on: a block of the frame, and the count of its bytes in use.
  struct Stack {
    llvm::AllocaInst* memory = nullptr;
    llvm::AllocaInst* used = nullptr;
  };
  Stack& stack() { return stack_; }

  // Calls a function of translator/runtime, or of the device libraries (`__ocml_*`, `__ockl_*`).
  llvm::Value* CallRuntime(std::string_view name, llvm::Type* result,
                           llvm::ArrayRef<llvm::Value*> arguments);

  llvm::BasicBlock* NewBlock();
  // Emits `body` to run only where the condition holds.
  void If(llvm::Value* condition, llvm::function_ref<void()> body);
  // Emits `body` to run again while the condition that it returns holds.
  void DoWhile(llvm::function_ref<llvm::Value*()> body);

  // Emits `body` as a new function, which returns a struct. It has registers of its own.
  llvm::Function* Outline(const llvm::Twine& name, llvm::ArrayRef<llvm::Type*> parameters,
                          llvm::function_ref<Values(const Values& arguments)> body);

  // For control flow. A label's block, and the blocks that `ret` and `exit` go to.
  llvm::BasicBlock* BlockOf(uint32_t label);
  llvm::BasicBlock* return_block() const { return return_block_; }
  llvm::BasicBlock* exit_block() const { return exit_block_; }
  // Ends the block with a branch. What is emitted next is unreachable.
  void Jump(llvm::BasicBlock* to);

  // For the function's driver: they bracket the lowering of each instruction.
  void BeginInstruction(const ptx::Instruction& instruction);
  void EndInstruction();
  llvm::Value* ReadRegister(uint32_t index);
  void WriteRegister(uint32_t index, llvm::Value* value);
  // Turns registers and temporaries into SSA values.
  void Finish();

 private:
  template <typename Predicate>
  std::string_view Consume(Predicate matches);
  llvm::AllocaInst* Register(uint32_t index);
  llvm::Value* ReadRaw(const ptx::Operand& operand);
  llvm::AllocaInst* Carry();
  llvm::AllocaInst* Allocate(llvm::Type* type);
  llvm::Value* ImportAddress(const ptx::Variable& variable);

  UnitContext& unit_;
  const ptx::Function& function_;
  llvm::Function* code_;
  llvm::BasicBlock* return_block_;
  llvm::BasicBlock* exit_block_;
  llvm::DenseMap<uint32_t, llvm::AllocaInst*> registers_;
  std::vector<llvm::AllocaInst*> temporaries_;
  llvm::AllocaInst* carry_ = nullptr;
  Stack stack_;
  std::optional<Constants> constants_;
  llvm::DenseMap<uint32_t, llvm::BasicBlock*> blocks_;
  llvm::DenseMap<const ptx::Variable*, llvm::Value*> addresses_;
  const ptx::Instruction* instruction_ = nullptr;
  // Bit i is for the instruction's modifier i.
  uint64_t consumed_ = 0;
};

}  // namespace ptxd::lower
