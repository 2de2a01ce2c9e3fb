// Instructions that never round: abs, neg, copysign, min and max.
#include <llvm/IR/Intrinsics.h>

#include "translator/lower/emitter.h"
#include "translator/lower/float/values.h"

namespace ptxd::lower {

using llvm::Value;

namespace {

uint64_t Bf16SignBits(ptx::Type type) { return ptx::IsPacked(type) ? 0x80008000 : 0x8000; }

// AMD's instructions order -0.0 below +0.0, as PTX does.
void LowerExtreme(Emitter& e, const ptx::Instruction& in, llvm::Intrinsic::ID choose) {
  const bool ftz = e.Has("ftz");
  const bool by_magnitude = e.Has("abs");
  Values sources;
  Value* result = nullptr;
  for (const ptx::Operand& operand : in.operands.subspan(1)) {
    if (!operand.is_present()) continue;
    // Flushing may lose a NaN's sign, which .xorsign reads.
    Value* value = sources.emplace_back(ReadFloat(e, operand));
    if (ftz) value = FlushDenormal(e, value);
    if (by_magnitude) value = FloatAbs(e, value);
    // A signaling NaN would win. LLVM quiets it, but not when it joins two steps into v_min3.
    value = e.CreateUnaryIntrinsic(llvm::Intrinsic::canonicalize, value);
    result = result ? e.CreateBinaryIntrinsic(choose, result, value) : value;
  }
  if (ftz) result = FlushDenormal(e, result);
  if (e.Has("xorsign")) {
    Value* first = FloatBits(e, sources[0]);
    Value* signs = e.CreateXor(first, FloatBits(e, sources[1]));
    result = e.CreateCopySign(result, e.CreateBitCast(signs, result->getType()));
  }
  if (e.Has("NaN")) {
    Value* any_nan = e.CreateFCmpUNO(sources[0], sources[1]);
    if (sources.size() == 3) any_nan = e.CreateOr(any_nan, IsNan(e, sources[2]));
    result = e.CreateSelect(any_nan, CanonicalNanLike(result), result);
  }
  WriteFloat(e, in[0], result);
}

}  // namespace

void LowerFloatAbs(Emitter& e, const ptx::Instruction& in) {
  Value* value = e.Read(in[1]);
  if (IsBf16(in.type())) {
    Value* signs = e.CreateAnd(value, Bf16SignBits(in.type()));
    e.Write(in[0], e.CreateXor(value, signs));
  } else {
    WriteFloat(e, in[0], FloatAbs(e, value), e.Has("ftz"));
  }
}

void LowerFloatNeg(Emitter& e, const ptx::Instruction& in) {
  Value* value = e.Read(in[1]);
  if (IsBf16(in.type())) {
    e.Write(in[0], e.CreateXor(value, Bf16SignBits(in.type())));
  } else {
    WriteFloat(e, in[0], e.CreateFNeg(value), e.Has("ftz"));
  }
}

void LowerCopysign(Emitter& e, const ptx::Instruction& in) {
  Value* sign = e.Read(in[1]);
  e.Write(in[0], e.CreateCopySign(e.Read(in[2]), sign));
}

void LowerFloatMin(Emitter& e, const ptx::Instruction& in) {
  LowerExtreme(e, in, llvm::Intrinsic::minnum);
}

void LowerFloatMax(Emitter& e, const ptx::Instruction& in) {
  LowerExtreme(e, in, llvm::Intrinsic::maxnum);
}

}  // namespace ptxd::lower
