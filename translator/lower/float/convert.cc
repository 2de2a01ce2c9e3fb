// cvt among integers and the floats of 16 bits or more.
#include <llvm/IR/Intrinsics.h>

#include "translator/lower/emitter.h"
#include "translator/lower/float/rounding.h"
#include "translator/lower/float/values.h"

namespace ptxd::lower {

using llvm::Value;
using ptx::Type;

namespace {

// Consumes .rni, .rzi, .rmi or .rpi, if there is one.
Value* RoundToIntegral(Emitter& e, Value* value) {
  if (e.Has("rni")) return e.CreateUnaryIntrinsic(llvm::Intrinsic::roundeven, value);
  if (e.Has("rzi")) return e.CreateUnaryIntrinsic(llvm::Intrinsic::trunc, value);
  if (e.Has("rmi")) return e.CreateUnaryIntrinsic(llvm::Intrinsic::floor, value);
  if (e.Has("rpi")) return e.CreateUnaryIntrinsic(llvm::Intrinsic::ceil, value);
  return value;
}

Value* ClampToFinite(Emitter& e, Value* value, Type type) {
  const double largest = IsBf16(type) ? 0x1.fep127 : type == Type::kTf32 ? 0x1.ffcp127 : 65504;
  Value* limit = FloatLike(value, largest);
  Value* beyond = e.CreateFCmpOGT(FloatAbs(e, value), limit);
  return e.CreateSelect(beyond, e.CreateCopySign(limit, value), value);
}

void WriteConverted(Emitter& e, const ptx::Instruction& in, Value* value) {
  WriteFloat(e, in[0], e.Has("sat") ? SaturateFloat(e, value) : value);
}

}  // namespace

void LowerCvtFloatToInteger(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"sat"});
  Value* source = ReadFloat(e, in[1], e.Has("ftz"));
  Value* integral = e.Has("rzi") ? source : RoundToIntegral(e, source);
  if (in.type(1) == Type::kF16) integral = WidenFloat(e, integral);
  llvm::Type* type = e.TypeOf(in.type());
  Value* result = e.CreateIntrinsic(
      ptx::IsSigned(in.type()) ? llvm::Intrinsic::fptosi_sat : llvm::Intrinsic::fptoui_sat,
      {type, integral->getType()}, {integral});
  const unsigned bits = ptx::Bits(in.type());
  if (bits == 64 || in.type(1) == Type::kF64) {
    result = e.CreateSelect(IsNan(e, source), e.getInt(llvm::APInt::getSignMask(bits)), result);
  }
  e.Write(in[0], result);
}

void LowerCvtIntegerToFloat(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"ftz"});
  const Rounding rounding = ConsumeRounding(e);
  // Rounding twice in one direction is harmless, and so is any rounding beyond the range of f16.
  const bool twice_to_nearest = in.type() == Type::kBf16 && rounding == Rounding::kNearest;
  Value* value = RoundedFromInteger(e, e.Read(in[1]), ptx::IsSigned(in.type(1)),
                                    in.type() == Type::kF64 ? e.getDoubleTy() : e.getFloatTy(),
                                    twice_to_nearest ? Rounding::kOdd : rounding);
  WriteConverted(e, in, RoundTo(e, value, in.type(), rounding));
}

void LowerCvtToIntegral(Emitter& e, const ptx::Instruction& in) {
  WriteConverted(e, in, RoundToIntegral(e, ReadFloat(e, in[1], e.Has("ftz"))));
}

// .ftz applies only to the side that is f32, and on an H200 not to a source that becomes f16.
void LowerCvtFloat(Emitter& e, const ptx::Instruction& in) {
  const bool ftz = e.Has("ftz");
  Value* value =
      ptx::IsPacked(in.type())
          ? ReadFloatPair(e, in)
          : ReadFloat(e, in[1], ftz && in.type(1) == Type::kF32 && in.type() != Type::kF16);
  if (e.Has("relu")) value = Relu(e, value);
  if (e.Has("satfinite")) value = ClampToFinite(e, value, in.type());
  const Rounding rounding = ConsumeRounding(e);
  Value* result = RoundTo(e, value, in.type(), rounding);
  if (rounding == Rounding::kNearestAway) {
    // An H200 just cuts a NaN's bits, even if that leaves infinity.
    Value* cut = e.CreateBitCast(e.CreateAnd(FloatBits(e, value), 0xffffe000), value->getType());
    result = e.CreateSelect(IsNan(e, value), cut, result);
  }
  if (in.Mentions("relu") && result->getType()->getScalarType()->isHalfTy()) {
    result = e.CreateSelect(IsNan(e, value), CanonicalNanLike(result), result);
  }
  if (ftz && in.type(1) == Type::kF64 && in.type() == Type::kF32) {
    result =
        FlushIf(e, IsTiny(e, RoundTo(e, e.CreateFAdd(value, value), in.type(), rounding)), result);
  } else if (ftz && in.type() == Type::kF32 && in.type(1) != Type::kF16) {
    result = FlushDenormal(e, result);
  }
  WriteConverted(e, in, result);
}

}  // namespace ptxd::lower
