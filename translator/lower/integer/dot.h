#pragma once

#include "translator/lower/emitter.h"

namespace ptxd::lower::integer {

// An i32 with several numbers in it.
struct Packed {
  llvm::Value* word;
  bool is_signed;
};

// The products of the four bytes of each, plus the sum.
llvm::Value* Dot4(Emitter& e, Packed a, Packed b, llvm::Value* sum);

}  // namespace ptxd::lower::integer
