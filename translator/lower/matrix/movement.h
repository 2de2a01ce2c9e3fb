// ldmatrix, stmatrix and movmatrix.
#pragma once

#include <optional>

#include "translator/lower/matrix/layout.h"

namespace ptxd::lower::matrix {

// Stands for an ldmatrix until FinishMatrixCode.
struct PendingLoad {
  static std::optional<PendingLoad> Of(llvm::Value* value);

  bool transposed() const;

  llvm::CallInst* call;
};

}  // namespace ptxd::lower::matrix
