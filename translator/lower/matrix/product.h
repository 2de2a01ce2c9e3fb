// D = A * B + C on fragments in the layout of `mma`, which `wmma` is made of too.
#pragma once

#include <cstdint>
#include <optional>

#include "translator/lower/emitter.h"
#include "translator/lower/float/rounding.h"

namespace ptxd::lower::matrix {

// B has 8 columns. See layout.h for tiles.
struct Product {
  // The last leaves out the terms in which A is -0. Only MultiplyPortably takes it.
  enum class Mode : uint8_t { kPlain, kSaturate, kAnd, kXor, kSkipGaps };

  ptx::Type d;
  ptx::Type a;
  ptx::Type b;
  ptx::Type c;
  // A has 8 rows for each tile, and 4 words of each row for each chunk.
  uint8_t tiles = 2;
  uint8_t chunks = 1;
  Mode mode = Mode::kPlain;
  Rounding rounding = Rounding::kNearest;

  bool operator==(const Product&) const = default;
};

// From the instruction's types. Consumes .satfinite, a rounding, and the operation on bits.
Product ConsumeProduct(Emitter& e, const ptx::Instruction& in);

// The registers of a fragment, as integers.
Values ReadFragment(Emitter& e, const ptx::Operand& operand);

// Takes the tiles and chunks from the sizes of the fragments.
Values Multiply(Emitter& e, Product product, Values a, const Values& b, Values c);

// Stands for a product of two tiles until FinishMatrixCode. C and D are vectors of words.
struct PendingProduct {
  static std::optional<PendingProduct> Of(llvm::Instruction& instruction);

  Values a() const;
  Values b() const;
  llvm::Use& c() const { return call->getArgOperandUse(1); }

  llvm::CallInst* call;
  Product product;
};

}  // namespace ptxd::lower::matrix
