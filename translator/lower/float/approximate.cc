// The .approx and .full instructions. AMD's f32 transcendental instructions are good to one unit in
// the last place, but flush denormals in every mode, so forms without .ftz scale around them.
#include <llvm/IR/Intrinsics.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include <numbers>

#include "translator/lower/emitter.h"
#include "translator/lower/float/rounding.h"
#include "translator/lower/float/values.h"

namespace ptxd::lower {

using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

namespace {

constexpr double kSmallestNormal = 0x1p-126;
// Makes every denormal normal.
constexpr double kLift = 0x1p24;

Value* IsSmallerThan(Emitter& e, Value* value, double bound) {
  return e.CreateFCmpOLT(FloatAbs(e, value), FloatLike(value, bound));
}

Value* Choose(Emitter& e, Value* condition, double if_true, double if_false) {
  return e.CreateSelect(condition, llvm::ConstantFP::get(e.getFloatTy(), if_true),
                        llvm::ConstantFP::get(e.getFloatTy(), if_false));
}

// `compute` gets each lane of the source, and whether denormals may be dropped.
void LowerFunction(Emitter& e, const ptx::Instruction& in,
                   llvm::function_ref<Value*(Value*, bool)> compute) {
  e.Ignore({"approx"});
  const bool ftz = e.Has("ftz");
  Value* result = MapLanes(e, ReadFloat(e, in[1], ftz), [&](Value* x) { return compute(x, ftz); });
  WriteFloat(e, in[0], RoundTo(e, result, in.type(), Rounding::kNearest), ftz);
}

// For a function where f(x * kLift) * `undo` is f(x).
void LowerPower(Emitter& e, const ptx::Instruction& in, intrinsic::ID function, double undo) {
  LowerFunction(e, in, [&](Value* x, bool ftz) -> Value* {
    if (ftz) return e.CreateUnaryIntrinsic(function, x);
    Value* tiny = IsSmallerThan(e, x, kSmallestNormal);
    Value* y = e.CreateUnaryIntrinsic(function, e.CreateFMul(x, Choose(e, tiny, kLift, 1)));
    return e.CreateFMul(y, Choose(e, tiny, undo, 1));
  });
}

// A factor that makes both the divisor and its reciprocal normal.
Value* DivisorScale(Emitter& e, Value* divisor, bool ftz) {
  Value* scale = Choose(e, IsSmallerThan(e, divisor, 1 / kSmallestNormal), 1, 0.25);
  if (ftz) return scale;
  return e.CreateSelect(IsSmallerThan(e, divisor, kSmallestNormal), FloatLike(divisor, kLift),
                        scale);
}

Value* Reciprocal(Emitter& e, Value* value) {
  return e.CreateUnaryIntrinsic(intrinsic::amdgcn_rcp, value);
}

// The hardware takes whole turns, and before RDNA no more than 256 of them.
Value* Turns(Emitter& e, Value* radians) {
  Value* turns = e.CreateFMul(radians, FloatLike(radians, std::numbers::inv_pi / 2));
  if (e.target().has_wide_sine) return turns;
  return e.CreateFSub(turns, e.CreateUnaryIntrinsic(intrinsic::roundeven, turns));
}

// The f64 forms that read and write only the upper word.
void LowerOnUpperWord(Emitter& e, const ptx::Instruction& in, intrinsic::ID function) {
  constexpr uint64_t kUpperWord = 0xffffffff00000000;
  e.Ignore({"approx", "ftz"});
  Value* x = e.CreateBitCast(e.CreateAnd(e.ReadBits(in[1]), kUpperWord), e.getDoubleTy());
  Value* y = e.CreateUnaryIntrinsic(function, FlushDenormal(e, x));
  Value* rounded = e.CreateAnd(e.CreateAdd(FloatBits(e, y), e.getInt64(0x80000000)), kUpperWord);
  Value* bits = e.CreateSelect(IsNan(e, y), e.getInt64(0x7fffffff00000000), rounded);
  WriteFloat(e, in[0], e.CreateBitCast(bits, e.getDoubleTy()), /*ftz=*/true);
}

}  // namespace

// PTX wants zero from a divisor above 2^126, even where LLVM folds the reciprocal.
void LowerDivApprox(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"approx"});
  const bool ftz = e.Has("ftz");
  Value* a = ReadFloat(e, in[1], ftz);
  Value* b = ReadFloat(e, in[2], ftz);
  if (!ftz) {
    Value* scale = Choose(e, IsSmallerThan(e, b, kSmallestNormal), kLift, 1);
    a = e.CreateFMul(a, scale);
    b = e.CreateFMul(b, scale);
  }
  WriteFloat(e, in[0], e.CreateFMul(a, FlushDenormal(e, Reciprocal(e, b))), ftz);
}

void LowerDivFull(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"full"});
  const bool ftz = e.Has("ftz");
  Value* a = ReadFloat(e, in[1], ftz);
  Value* b = ReadFloat(e, in[2], ftz);
  Value* scale = DivisorScale(e, b, ftz);
  Value* reciprocal = Reciprocal(e, e.CreateFMul(b, scale));
  WriteFloat(e, in[0], e.CreateFMul(e.CreateFMul(a, scale), reciprocal), ftz);
}

void LowerRcpApprox(Emitter& e, const ptx::Instruction& in) {
  LowerFunction(e, in, [&](Value* x, bool ftz) {
    if (ftz) return Reciprocal(e, x);
    Value* scale = DivisorScale(e, x, ftz);
    return e.CreateFMul(Reciprocal(e, e.CreateFMul(x, scale)), scale);
  });
}

void LowerRcpUpperWord(Emitter& e, const ptx::Instruction& in) {
  LowerOnUpperWord(e, in, intrinsic::amdgcn_rcp);
}

void LowerSqrtApprox(Emitter& e, const ptx::Instruction& in) {
  LowerPower(e, in, intrinsic::amdgcn_sqrt, 0x1p-12);
}

void LowerRsqrt(Emitter& e, const ptx::Instruction& in) {
  LowerPower(e, in, intrinsic::amdgcn_rsq, 0x1p12);
}

void LowerRsqrtF64(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"approx"});
  e.Write(in[0], e.CallRuntime("__ocml_rsqrt_f64", e.getDoubleTy(), {e.Read(in[1])}));
}

void LowerRsqrtUpperWord(Emitter& e, const ptx::Instruction& in) {
  LowerOnUpperWord(e, in, intrinsic::amdgcn_rsq);
}

// A small angle is its own sine, which also keeps the sign of zero.
void LowerSin(Emitter& e, const ptx::Instruction& in) {
  LowerFunction(e, in, [&](Value* x, bool) {
    Value* sine = e.CreateUnaryIntrinsic(intrinsic::amdgcn_sin, Turns(e, x));
    return e.CreateSelect(IsSmallerThan(e, x, 0x1p-12), x, sine);
  });
}

void LowerCos(Emitter& e, const ptx::Instruction& in) {
  LowerFunction(e, in, [&](Value* x, bool) {
    return e.CreateUnaryIntrinsic(intrinsic::amdgcn_cos, Turns(e, x));
  });
}

// LLVM's own log2 and exp2 do the scaling.
void LowerLg2(Emitter& e, const ptx::Instruction& in) {
  LowerFunction(e, in, [&](Value* x, bool ftz) {
    return e.CreateUnaryIntrinsic(ftz ? intrinsic::ID{intrinsic::amdgcn_log} : intrinsic::log2, x);
  });
}

// The hardware's flushes its result in every mode, and gives 1 for a denormal anyway.
void LowerEx2(Emitter& e, const ptx::Instruction& in) {
  if (in.type() == ptx::Type::kF32 && e.Has("ftz")) {
    e.Ignore({"approx"});
    e.Write(in[0], e.CreateUnaryIntrinsic(intrinsic::amdgcn_exp2, e.Read(in[1])));
    return;
  }
  LowerFunction(e, in, [&](Value* x, bool ftz) {
    return e.CreateUnaryIntrinsic(ftz ? intrinsic::ID{intrinsic::amdgcn_exp2} : intrinsic::exp2, x);
  });
}

// 1 - 2 / (e^2|x| + 1) cancels near zero, where x itself is nearer. They meet at an error of 2^-15.
void LowerTanh(Emitter& e, const ptx::Instruction& in) {
  LowerFunction(e, in, [&](Value* source, bool) {
    Value* x = WidenFloat(e, source);
    Value* one = FloatLike(x, 1);
    Value* exponent = e.CreateFMul(FloatAbs(e, x), FloatLike(x, 2 * std::numbers::log2e));
    Value* power = e.CreateUnaryIntrinsic(intrinsic::amdgcn_exp2, exponent);
    Value* magnitude =
        e.CreateIntrinsic(intrinsic::fma, {x->getType()},
                          {Reciprocal(e, e.CreateFAdd(power, one)), FloatLike(x, -2), one});
    Value* result = e.CreateCopySign(magnitude, x);
    return e.CreateSelect(IsSmallerThan(e, x, 0x1p-7), x, result);
  });
}

}  // namespace ptxd::lower
