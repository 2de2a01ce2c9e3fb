// Products of 16 rows on AMD's matrix instructions: MFMA on CDNA, and WMMA on RDNA 3 and 4.
//
// They compute the transposed product, so that a lane has one row of A and gets four columns of it.
// Of MFMA's shapes only 4x4 is used. In all others the halves of a wave feed each other's sums, and
// the other half may be idle, or a warp with matrices of its own.
#pragma once

#include "translator/lower/matrix/layout.h"
#include "translator/lower/matrix/product.h"

namespace ptxd::lower::matrix {

bool HardwareTakes(const Target& target, ptx::Type factor);
// WMMA has 16 columns, so it can do two products that have the same A. Their Bs are then two tiles.
inline bool HardwareTakesTwo(const Target& target) { return target.has_wmma(); }

// With two tiles and two chunks.
Layout HardwareLayoutOfA(const Target& target);
Layout HardwareLayoutOfB(const Target& target);
Layout HardwareLayoutOfSums();

// In those layouts. `c` has a vector of words for each tile of B, and so has the result. Whatever
// EXEC says, this overwrites registers in every lane of the wave.
Values MultiplyInHardware(Emitter& e, const Product& product, const Values& a, const Values& b,
                          const Values& c);

}  // namespace ptxd::lower::matrix
