#include "translator/lower/float/rounding.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Intrinsics.h>

#include <utility>

#include "translator/lower/float/values.h"

namespace ptxd::lower {

using llvm::Value;

namespace {

// Where the exact result lies, seen from the nearest one. Neither holds if that is exact or a NaN.
struct Side {
  Value* above;
  Value* below;
};

Side Compare(Emitter& e, Value* exact, Value* nearest) {
  return {e.CreateFCmpOGT(exact, nearest), e.CreateFCmpOLT(exact, nearest)};
}

Side SideOf(Emitter& e, Value* error) { return Compare(e, error, FloatLike(error, 0)); }

Value* IntegerLike(Value* like, int64_t value) {
  return llvm::ConstantInt::getSigned(like->getType(), value);
}

// Neighbouring floats have neighbouring bits, from zero up to infinity.
Value* Step(Emitter& e, Value* nearest, Side side, Rounding rounding) {
  Value* bits = FloatBits(e, nearest);
  Value* negative = e.CreateIsNeg(bits);
  const auto one_if = [&](Value* condition) { return e.CreateZExt(condition, bits->getType()); };
  if (rounding == Rounding::kUp || rounding == Rounding::kDown) {
    const int64_t step = rounding == Rounding::kUp ? 1 : -1;
    Value* next = e.CreateAdd(
        bits, e.CreateSelect(negative, IntegerLike(bits, -step), IntegerLike(bits, step)));
    bits = e.CreateSelect(rounding == Rounding::kUp ? side.above : side.below, next, bits);
  } else {
    bits = e.CreateSub(bits, one_if(e.CreateSelect(negative, side.above, side.below)));
    if (rounding == Rounding::kOdd) {
      bits = e.CreateOr(bits, one_if(e.CreateOr(side.above, side.below)));
    }
  }
  return e.CreateBitCast(bits, nearest->getType());
}

Value* Fma(Emitter& e, Value* a, Value* b, Value* c) {
  return e.CreateIntrinsic(llvm::Intrinsic::fma, {a->getType()}, {a, b, c});
}

// Errors are computed on mantissas, where they can neither overflow nor underflow.
struct Split {
  Value* mantissa;
  Value* exponent;
};

Split Frexp(Emitter& e, Value* value) {
  llvm::Type* type = value->getType();
  Value* parts = e.CreateIntrinsic(llvm::Intrinsic::frexp,
                                   {type, type->getWithNewType(e.getInt32Ty())}, {value});
  return {e.CreateExtractValue(parts, 0), e.CreateExtractValue(parts, 1)};
}

Value* Ldexp(Emitter& e, Value* value, Value* exponent) {
  return e.CreateIntrinsic(llvm::Intrinsic::ldexp, {value->getType(), exponent->getType()},
                           {value, exponent});
}

// The nearest sum and its exact error (Knuth).
std::pair<Value*, Value*> TwoSum(Emitter& e, Value* a, Value* b) {
  Value* sum = e.CreateFAdd(a, b);
  Value* b_part = e.CreateFSub(sum, a);
  Value* a_error = e.CreateFSub(a, e.CreateFSub(sum, b_part));
  return {sum, e.CreateFAdd(a_error, e.CreateFSub(b, b_part))};
}

// Has the sign of a * b + c - nearest (Boldo and Muller).
Value* FmaError(Emitter& e, Value* a, Value* b, Value* c, Value* nearest) {
  Value* product = e.CreateFMul(a, b);
  const auto [low, low_error] = TwoSum(e, c, Fma(e, a, b, e.CreateFNeg(product)));
  const auto [high, high_error] = TwoSum(e, product, low);
  return e.CreateFAdd(e.CreateFAdd(e.CreateFSub(high, nearest), high_error), low_error);
}

// Rounds a float to one whose last `dropped` bits are zero.
Value* DropBits(Emitter& e, Value* value, unsigned dropped, Rounding rounding) {
  Value* bits = FloatBits(e, value);
  const int64_t mask = (int64_t{1} << dropped) - 1;
  Value* bias = IntegerLike(bits, 0);
  if (rounding == Rounding::kNearest) {
    bias = e.CreateAdd(e.CreateAnd(e.CreateLShr(bits, dropped), 1), IntegerLike(bits, mask / 2));
  } else if (rounding == Rounding::kNearestAway) {
    bias = IntegerLike(bits, mask / 2 + 1);
  } else if (rounding != Rounding::kZero) {
    Value* away = rounding == Rounding::kUp ? e.CreateIsNotNeg(bits) : e.CreateIsNeg(bits);
    bias = e.CreateSelect(away, IntegerLike(bits, mask), bias);
  }
  bits = e.CreateSelect(IsNan(e, value), IntegerLike(bits, 0x7fffffff), e.CreateAdd(bits, bias));
  return e.CreateBitCast(e.CreateAnd(bits, IntegerLike(bits, ~mask)), value->getType());
}

Value* Truncate(Emitter& e, Value* value, llvm::Type* element, Rounding rounding) {
  Value* nearest = e.CreateFPTrunc(value, value->getType()->getWithNewType(element));
  if (rounding == Rounding::kNearest) return nearest;
  return Step(e, nearest, Compare(e, value, e.CreateFPExt(nearest, value->getType())), rounding);
}

}  // namespace

Rounding ConsumeRounding(Emitter& e) {
  const std::string_view word = e.OneOf({"rn", "rna", "rz", "rm", "rp"});
  if (word == "rna") return Rounding::kNearestAway;
  if (word == "rz") return Rounding::kZero;
  if (word == "rm") return Rounding::kDown;
  if (word == "rp") return Rounding::kUp;
  return Rounding::kNearest;
}

Value* RoundedAdd(Emitter& e, Value* a, Value* b, Rounding rounding) {
  // Mirrored, because terms that cancel must give -0.0.
  if (rounding == Rounding::kDown) {
    Value* minus_a = e.CreateFNeg(a);
    return e.CreateFNeg(RoundedAdd(e, minus_a, e.CreateFNeg(b), Rounding::kUp));
  }
  Value* sum = e.CreateFAdd(a, b);
  if (rounding == Rounding::kNearest) return sum;
  // One of the differences is exact, and rounding or flushing cannot turn the other's answer round.
  const Side by_a = Compare(e, a, e.CreateFSub(sum, b));
  const Side by_b = Compare(e, b, e.CreateFSub(sum, a));
  return Step(e, sum, {e.CreateOr(by_a.above, by_b.above), e.CreateOr(by_a.below, by_b.below)},
              rounding);
}

Value* RoundedMul(Emitter& e, Value* a, Value* b, Rounding rounding) {
  Value* product = e.CreateFMul(a, b);
  if (rounding == Rounding::kNearest) return product;
  const Split x = Frexp(e, a);
  const Split y = Frexp(e, b);
  Value* scaled = Ldexp(e, product, e.CreateNeg(e.CreateAdd(x.exponent, y.exponent)));
  Value* error = Fma(e, x.mantissa, y.mantissa, e.CreateFNeg(scaled));
  return Step(e, product, SideOf(e, error), rounding);
}

Value* RoundedFma(Emitter& e, Value* a, Value* b, Value* c, Rounding rounding) {
  if (rounding == Rounding::kDown) {
    Value* minus_a = e.CreateFNeg(a);
    return e.CreateFNeg(RoundedFma(e, minus_a, b, e.CreateFNeg(c), Rounding::kUp));
  }
  Value* result = Fma(e, a, b, c);
  if (rounding == Rounding::kNearest) return result;

  const Split x = Frexp(e, a);
  const Split y = Frexp(e, b);
  const Split z = Frexp(e, c);
  // A term that is zero takes the other's exponent. Of one that is further than `reach` below the
  // other only the sign matters, so it is moved up to there.
  const auto is_zero = [&](Value* v) { return e.CreateFCmpOEQ(v, FloatLike(v, 0)); };
  const auto max = [&](Value* p, Value* q) {
    return e.CreateBinaryIntrinsic(llvm::Intrinsic::smax, p, q);
  };
  Value* reach = IntegerLike(z.exponent, 2 * a->getType()->getFPMantissaWidth() + 8);
  Value* exponent = e.CreateAdd(x.exponent, y.exponent);
  exponent = e.CreateSelect(is_zero(e.CreateFMul(x.mantissa, y.mantissa)), z.exponent, exponent);
  Value* raised = max(exponent, e.CreateSub(z.exponent, reach));
  exponent = e.CreateSelect(is_zero(c), exponent, raised);
  Value* addend = Ldexp(e, z.mantissa, max(e.CreateSub(z.exponent, exponent), e.CreateNeg(reach)));

  // The two differ only where the result overflowed or is denormal.
  Value* scaled = Ldexp(e, result, e.CreateNeg(exponent));
  Value* unbounded = Fma(e, x.mantissa, y.mantissa, addend);
  Value* range_error = e.CreateFSub(unbounded, scaled);
  Value* rounding_error = FmaError(e, x.mantissa, y.mantissa, addend, unbounded);
  Value* error = e.CreateSelect(is_zero(range_error), rounding_error, range_error);
  return Step(e, result, SideOf(e, error), rounding);
}

Value* RoundedDiv(Emitter& e, Value* a, Value* b, Rounding rounding) {
  Value* quotient = e.CreateFDiv(a, b);
  if (rounding == Rounding::kNearest) return quotient;
  const Split x = Frexp(e, a);
  const Split y = Frexp(e, b);
  Value* scaled = Ldexp(e, quotient, e.CreateSub(y.exponent, x.exponent));
  Value* remainder = Fma(e, e.CreateFNeg(scaled), y.mantissa, x.mantissa);
  return Step(e, quotient, SideOf(e, e.CreateFMul(remainder, y.mantissa)), rounding);
}

Value* RoundedSqrt(Emitter& e, Value* a, Rounding rounding) {
  Value* root = e.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, a);
  if (rounding == Rounding::kNearest) return root;
  const Split r = Frexp(e, root);
  Value* scaled = Ldexp(e, a, e.CreateMul(r.exponent, IntegerLike(r.exponent, -2)));
  return Step(e, root, SideOf(e, Fma(e, e.CreateFNeg(r.mantissa), r.mantissa, scaled)), rounding);
}

Value* RoundedFromInteger(Emitter& e, Value* value, bool is_signed, llvm::Type* type,
                          Rounding rounding) {
  const int precision = type->getFPMantissaWidth();
  if (rounding == Rounding::kNearest ||
      std::cmp_less_equal(value->getType()->getIntegerBitWidth(), precision)) {
    return is_signed ? e.CreateSIToFP(value, type) : e.CreateUIToFP(value, type);
  }
  // The leading bits convert exactly, which rounds towards zero.
  Value* negative = is_signed ? e.CreateIsNeg(value) : e.getFalse();
  Value* magnitude = e.CreateSelect(negative, e.CreateNeg(value), value);
  Value* zeros =
      e.CreateBinaryIntrinsic(llvm::Intrinsic::ctlz, e.CreateOr(magnitude, 1), e.getFalse());
  Value* lost =
      e.CreateAnd(magnitude, e.CreateLShr(e.CreateLShr(IntegerLike(value, -1), precision), zeros));
  Value* kept = e.CreateUIToFP(e.CreateXor(magnitude, lost), type);
  Value* inexact = e.CreateIsNotNull(lost);
  return Step(e, e.CreateSelect(negative, e.CreateFNeg(kept), kept),
              {e.CreateAnd(inexact, e.CreateNot(negative)), e.CreateAnd(inexact, negative)},
              rounding);
}

Value* RoundTo(Emitter& e, Value* value, ptx::Type type, Rounding rounding) {
  if (type == ptx::Type::kF64) return WidenFloat(e, value, 64);
  const bool to_f32 = type == ptx::Type::kF32 || type == ptx::Type::kF32x2;
  const bool to_f16 = type == ptx::Type::kF16 || type == ptx::Type::kF16x2;
  if (to_f16 && value->getType()->getScalarType()->isHalfTy()) return value;
  value = value->getType()->isDoubleTy()
              ? Truncate(e, value, e.getFloatTy(), to_f32 ? rounding : Rounding::kOdd)
              : WidenFloat(e, value);
  if (to_f32) return value;
  if (to_f16) return Truncate(e, value, e.getHalfTy(), rounding);
  return DropBits(e, value, type == ptx::Type::kTf32 ? 13 : 16, rounding);
}

// Rounding twice goes wrong only if the float lands on a tie of bf16. There one of the two errors
// below is exact and the other has the same sign or is zero, unless it overflows, which happens
// only when nothing was lost. Moving the float towards the exact result breaks the tie.
Value* FmaForBf16(Emitter& e, Value* a, Value* b, Value* c) {
  Value* result = Fma(e, a, b, c);
  Value* product_error = Fma(e, a, b, e.CreateFSub(c, result));
  Value* addend_error = e.CreateFAdd(Fma(e, a, b, e.CreateFNeg(result)), c);
  Value* error = e.CreateFAdd(product_error, addend_error);
  const Side side = {e.createIsFPClass(error, llvm::fcPosNormal | llvm::fcPosSubnormal),
                     e.createIsFPClass(error, llvm::fcNegNormal | llvm::fcNegSubnormal)};
  return Step(e, result, side, Rounding::kOdd);
}

}  // namespace ptxd::lower
