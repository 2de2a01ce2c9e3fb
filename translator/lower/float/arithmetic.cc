// Correctly rounded arithmetic: add, sub, mul, fma, div, rcp and sqrt.
#include <llvm/IR/Operator.h>

#include "translator/lower/emitter.h"
#include "translator/lower/float/rounding.h"
#include "translator/lower/float/values.h"

namespace ptxd::lower {

using llvm::Value;

namespace {

// The sources and result of one instruction. bf16 is computed in f32, which has over twice its
// precision, so rounding a sum or product twice is harmless.
class Arithmetic {
 public:
  Arithmetic(Emitter& e, const ptx::Instruction& in)
      : e_(e), in_(in), ftz_(e.Has("ftz")), rounding_(ConsumeRounding(e)) {}

  Rounding rounding() const { return rounding_; }

  Value* Source(size_t i) const {
    Value* value = ReadFloat(e_, in_[i], ftz_);
    return in_[i].type == in_.type() ? value : WidenFloat(e_, value);
  }

  // Only an instruction with no rounding modifier may be fused with another.
  Value* MayFuse(Value* value) const {
    auto* operation = llvm::dyn_cast<llvm::BinaryOperator>(value);
    if (operation && rounding_ == Rounding::kNearest && !in_.Mentions("rn")) {
      operation->setHasAllowContract(true);
    }
    return value;
  }

  Value* Twice(Value* value) const { return e_.CreateFAdd(value, value); }

  // `is_tiny` is for FlushIf, where rounding may reach the least normal number from below.
  void Finish(Value* value, llvm::function_ref<Value*()> is_tiny = nullptr) const {
    if (IsBf16(in_.type())) value = RoundTo(e_, value, in_.type(), rounding_);
    if (ftz_ && is_tiny && value->getType()->getScalarType()->isFloatTy()) {
      value = FlushIf(e_, is_tiny(), value);
    } else if (ftz_) {
      value = FlushDenormal(e_, value);
    }
    if (e_.Has("sat")) value = SaturateFloat(e_, value);
    if (e_.Has("relu")) value = Relu(e_, value);
    WriteFloat(e_, in_[0], value);
  }

 private:
  Emitter& e_;
  const ptx::Instruction& in_;
  bool ftz_;
  Rounding rounding_;
};

// No quotient lies so near the least normal number that the way of rounding matters.
void Divide(Emitter& e, const Arithmetic& op, Value* a, Value* b) {
  Value* quotient = RoundedDiv(e, a, b, op.rounding());
  op.Finish(quotient, [&] {
    Value* scaled = e.CreateFMul(FloatAbs(e, a), FloatLike(a, 0x1p126));
    return e.CreateFCmpOLT(scaled, FloatAbs(e, b));
  });
}

}  // namespace

void LowerFloatAdd(Emitter& e, const ptx::Instruction& in) {
  const Arithmetic op(e, in);
  Value* a = op.Source(1);
  op.Finish(op.MayFuse(RoundedAdd(e, a, op.Source(2), op.rounding())));
}

void LowerFloatSub(Emitter& e, const ptx::Instruction& in) {
  const Arithmetic op(e, in);
  Value* a = op.Source(1);
  Value* b = op.Source(2);
  op.Finish(op.rounding() == Rounding::kNearest ? op.MayFuse(e.CreateFSub(a, b))
                                                : RoundedAdd(e, a, e.CreateFNeg(b), op.rounding()));
}

void LowerFloatMul(Emitter& e, const ptx::Instruction& in) {
  const Arithmetic op(e, in);
  Value* a = op.Source(1);
  Value* b = op.Source(2);
  Value* product = op.MayFuse(RoundedMul(e, a, b, op.rounding()));
  if (e.unit().flushes_f32) return op.Finish(product);
  op.Finish(product, [&] { return IsTiny(e, RoundedMul(e, op.Twice(a), b, op.rounding())); });
}

void LowerFma(Emitter& e, const ptx::Instruction& in) {
  const Arithmetic op(e, in);
  Value* a = op.Source(1);
  Value* b = op.Source(2);
  Value* c = op.Source(3);
  if (IsBf16(in.type()) && op.rounding() == Rounding::kNearest)
    return op.Finish(FmaForBf16(e, a, b, c));
  Value* result = RoundedFma(e, a, b, c, op.rounding());
  if (e.unit().flushes_f32) return op.Finish(result);
  op.Finish(result,
            [&] { return IsTiny(e, RoundedFma(e, op.Twice(a), b, op.Twice(c), op.rounding())); });
}

void LowerFloatDiv(Emitter& e, const ptx::Instruction& in) {
  const Arithmetic op(e, in);
  Value* a = op.Source(1);
  Divide(e, op, a, op.Source(2));
}

void LowerRcp(Emitter& e, const ptx::Instruction& in) {
  const Arithmetic op(e, in);
  Value* a = op.Source(1);
  Divide(e, op, FloatLike(a, 1), a);
}

void LowerSqrt(Emitter& e, const ptx::Instruction& in) {
  const Arithmetic op(e, in);
  op.Finish(RoundedSqrt(e, op.Source(1), op.rounding()));
}

}  // namespace ptxd::lower
