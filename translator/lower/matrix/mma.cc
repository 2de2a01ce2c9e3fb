#include "translator/lower/matrix/portable.h"
#include "translator/lower/matrix/product.h"

namespace ptxd::lower {

void LowerMma(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"sync", "aligned"});
  const bool a_by_rows = e.OneOf({"row", "col"}) == "row";
  const bool b_by_columns = e.OneOf({"row", "col"}) == "col";
  const bool is_m8n8k4 = e.StartingWith("m") == "m8n8k4";
  const matrix::Product product = matrix::ConsumeProduct(e, in);
  const Values a = matrix::ReadFragment(e, in[1]);
  const Values b = matrix::ReadFragment(e, in[2]);
  const Values c = matrix::ReadFragment(e, in[3]);
  e.WriteElements(in[0], is_m8n8k4 && product.a == ptx::Type::kF16
                             ? MultiplyByQuadPairs(e, product, a_by_rows, b_by_columns, a, b, c)
                             : Multiply(e, product, a, b, c));
}

}  // namespace ptxd::lower
