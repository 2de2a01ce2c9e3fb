#include "translator/lower/emitter.h"
#include "translator/lower/integer/operations.h"

namespace ptxd::lower {

void LowerIntegerCvt(Emitter& e, const ptx::Instruction& in) {
  const ptx::Type to = in.type(0);
  const bool is_signed = ptx::IsSigned(in.type(1));
  llvm::Value* value = e.Read(in[1]);
  if (e.Has("sat"))
    value = integer::Saturate(e, value, is_signed, ptx::Bits(to), ptx::IsSigned(to));
  e.Write(in[0], e.CreateIntCast(value, e.TypeOf(to), is_signed));
}

void LowerCvtPack(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"sat"});
  const unsigned bits = ptx::Bits(in.type(0));
  llvm::Value* packed = bits < 16 ? e.Read(in[3]) : e.getInt32(0);
  for (const ptx::Operand& source : {in[1], in[2]}) {
    llvm::Value* part = integer::Saturate(e, e.Read(source), true, bits, ptx::IsSigned(in.type(0)));
    packed = e.CreateOr(e.CreateShl(packed, bits), e.CreateAnd(part, (1U << bits) - 1));
  }
  e.Write(in[0], packed);
}

}  // namespace ptxd::lower
