// How device functions pass values: every parameter and result is a run of 32-bit words, whatever
// its declared type. So a call through a pointer fits any function whose sizes match the prototype.
// The results come back as one array. If unit.functions_exit, its last word says that the thread
// has ended.
#pragma once

#include <span>

#include "translator/lower/emitter.h"

namespace ptxd::lower {

llvm::FunctionType* DeviceFunctionType(const UnitContext& unit,
                                       std::span<const ptx::Operand> parameters,
                                       std::span<const ptx::Operand> results);

Values ReadWords(Emitter& e, std::span<const ptx::Operand> operands);
void WriteWords(Emitter& e, std::span<const ptx::Operand> operands,
                llvm::ArrayRef<llvm::Value*> words);

// The kernel holds the unit's thread variables in one block. If there are any, a device function's
// last argument is the address of the first.
void BindThreadVariables(Emitter& e, llvm::Function& code);

}  // namespace ptxd::lower
