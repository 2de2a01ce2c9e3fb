// The words of fragments, as i32, and the elements that are packed in them.
#pragma once

#include <llvm/IR/Dominators.h>
#include <llvm/Support/ModRef.h>

#include "translator/lower/emitter.h"

namespace ptxd::lower::matrix {

// Of the names of the functions that stand for an instruction until FinishMatrixCode.
inline constexpr llvm::StringLiteral kPendingPrefix = "ptxd.pending.";
// Calls such a function. It returns a vector of words, each of which is extracted once.
Values CallPending(Emitter& e, const llvm::Twine& name, unsigned words,
                   llvm::ArrayRef<llvm::Value*> arguments, llvm::MemoryEffects effects);
// Null unless the value is a call of such a function, whose name starts with this one.
llvm::CallInst* AsPending(llvm::Value* value, llvm::StringRef name);
unsigned IndexOfWord(const llvm::Value* extracted);

// A word passes through registers of other types, and back.
llvm::Value* WithoutCasts(llvm::Value* word);
// The uses of a word and of its casts, less the casts themselves.
llvm::SmallVector<llvm::Use*, 4> UsesOf(llvm::Value* word);
// Where the value is needed: for a phi, at the end of the block that it comes from.
llvm::Instruction* PlaceOf(const llvm::Use& use);
Values AsWords(Emitter& e, Values values);

// As LLVM's, which number a block anew after each insertion. These look nearby first.
bool ComesBefore(const llvm::Instruction* first, const llvm::Instruction* second);
bool Dominates(const llvm::DominatorTree& dominators, const llvm::Value* value,
               const llvm::Instruction* user);

llvm::Type* WordsType(Emitter& e, unsigned count);
// A vector of the values, and the elements of a vector.
llvm::Value* Join(Emitter& e, llvm::ArrayRef<llvm::Value*> values);
Values Split(Emitter& e, llvm::Value* vector);
// The vector's bits as a vector of another element type.
llvm::Value* Reinterpret(Emitter& e, llvm::Value* vector, llvm::Type* element);

// Between a vector of the words of C or D and one of the sums: i32, float or double.
llvm::Value* UnpackSums(Emitter& e, llvm::Value* words, ptx::Type type);
llvm::Value* PackSums(Emitter& e, llvm::Value* sums, ptx::Type type);

// Words of A or B.
struct Factor {
  ptx::Type type;
  Values words;
};

// The same numbers in a type that ordinary instructions take. 8-bit floats become f16 and 4-bit
// integers s8, so each word becomes two, in an order of k that is the same for A and B. A tf32
// loses the bits that do not count.
Factor Widen(Emitter& e, const Factor& factor);

}  // namespace ptxd::lower::matrix
