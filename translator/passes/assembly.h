// Empty assembly, which costs no instruction and which LLVM cannot see through.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <cstdint>

namespace ptxd::passes {

enum class Hiding : uint8_t {
  kInVector,
  kInScalar,
  // Also, it is never moved or repeated.
  kInScalarOnce,
};

// The same value, in that kind of register, with nothing known about it.
llvm::Value* Hide(llvm::IRBuilderBase& b, llvm::Value* value, Hiding hiding = Hiding::kInVector);

// A statement that stays in its place. LLVM takes it to write anywhere, unless told otherwise.
llvm::CallInst* EmitObstacle(llvm::IRBuilderBase& b, llvm::StringRef clobbers = "");

}  // namespace ptxd::passes
