// Products made of ordinary instructions. Each kind is a function of the module, so that a kernel
// with thousands of them stays small. Fragments are in the PTX layout.
#pragma once

#include "translator/lower/matrix/product.h"

namespace ptxd::lower::matrix {

Values MultiplyPortably(Emitter& e, const Product& product, const Values& a, const Values& b,
                        const Values& c);

// The four products of `mma.m8n8k4` with f16, whose layouts are like no other's.
Values MultiplyByQuadPairs(Emitter& e, const Product& product, bool a_by_rows, bool b_by_columns,
                           const Values& a, const Values& b, const Values& c);

}  // namespace ptxd::lower::matrix
