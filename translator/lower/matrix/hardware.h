// Products of 16 rows on AMD's matrix instructions: MFMA on CDNA, and WMMA on RDNA 3 and 4. They
// compute the transposed product, so that a lane has one row of A and gets some columns of it.
#pragma once

#include "translator/lower/matrix/layout.h"
#include "translator/lower/matrix/product.h"

namespace ptxd::lower::matrix {

bool HardwareTakes(const Target& target, ptx::Type factor);

class Hardware {
 public:
  // MFMA reaches its full rate only in shapes that spread a product over all 64 lanes. Unless all
  // are known to be active, it gets the 4x4 ones, in which each warp keeps to its half.
  Hardware(Emitter& e, bool has_whole_waves) : e_(e), spreads_(has_whole_waves) {}

  // With 16 columns it can do two products that have the same A. Their Bs are then two tiles.
  bool TakesTwo() const { return spreads_ || e_.target().has_wmma(); }

  // With two tiles. They may name kChunk even if there is only one.
  Layout LayoutOfA(unsigned chunks) const;
  Layout LayoutOfB(unsigned chunks) const;
  Layout LayoutOfSums() const;

  // In those layouts. `c` has a vector of words for each tile of B, and so has the result. Whatever
  // EXEC says, this overwrites registers in every lane of the wave.
  Values Multiply(const Product& product, const Values& a, const Values& b, const Values& c) const;

 private:
  Values MultiplySpread(const Product& product, const Values& a, const Values& b,
                        const Values& starts) const;

  Emitter& e_;
  bool spreads_;
};

}  // namespace ptxd::lower::matrix
