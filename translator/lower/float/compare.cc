// testp, and the forms of setp, set and slct that compare floats.
#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/Constants.h>

#include "translator/lower/emitter.h"
#include "translator/lower/float/values.h"

namespace ptxd::lower {

using llvm::Value;

namespace {

// Compares operand `first` with the next, lane by lane.
Value* Compare(Emitter& e, const ptx::Instruction& in, size_t first) {
  using llvm::CmpInst;
  const CmpInst::Predicate predicate =
      llvm::StringSwitch<CmpInst::Predicate>(
          e.OneOf({"eq", "ne", "lt", "le", "gt", "ge", "equ", "neu", "ltu", "leu", "gtu", "geu",
                   "num", "nan"}))
          .Case("eq", CmpInst::FCMP_OEQ)
          .Case("ne", CmpInst::FCMP_ONE)
          .Case("lt", CmpInst::FCMP_OLT)
          .Case("le", CmpInst::FCMP_OLE)
          .Case("gt", CmpInst::FCMP_OGT)
          .Case("ge", CmpInst::FCMP_OGE)
          .Case("equ", CmpInst::FCMP_UEQ)
          .Case("neu", CmpInst::FCMP_UNE)
          .Case("ltu", CmpInst::FCMP_ULT)
          .Case("leu", CmpInst::FCMP_ULE)
          .Case("gtu", CmpInst::FCMP_UGT)
          .Case("geu", CmpInst::FCMP_UGE)
          .Case("num", CmpInst::FCMP_ORD)
          .Case("nan", CmpInst::FCMP_UNO);
  const bool ftz = e.Has("ftz");
  Value* a = ReadFloat(e, in[first], ftz);
  return e.CreateFCmp(predicate, a, ReadFloat(e, in[first + 1], ftz));
}

// Applies .and, .or or .xor with the last operand.
Value* Combine(Emitter& e, const ptx::Instruction& in, Value* outcome) {
  const bool is_and = e.Has("and");
  const bool is_or = e.Has("or");
  if (!is_and && !is_or && !e.Has("xor")) return outcome;
  Value* other = e.Read(in.operands.back());
  return MapLanes(e, outcome, [&](Value* lane) {
    if (is_and) return e.CreateAnd(lane, other);
    return is_or ? e.CreateOr(lane, other) : e.CreateXor(lane, other);
  });
}

}  // namespace

void LowerTestp(Emitter& e, const ptx::Instruction& in) {
  const llvm::FPClassTest classes =
      llvm::StringSwitch<llvm::FPClassTest>(
          e.OneOf({"finite", "infinite", "number", "notanumber", "normal", "subnormal"}))
          .Case("finite", llvm::fcFinite)
          .Case("infinite", llvm::fcInf)
          .Case("number", ~llvm::fcNan)
          .Case("notanumber", llvm::fcNan)
          .Case("normal", llvm::fcNormal | llvm::fcZero)
          .Case("subnormal", llvm::fcSubnormal);
  e.Write(in[0], e.createIsFPClass(e.Read(in[1]), classes));
}

// The second destination gets the upper lane of a packed type, and otherwise the complement.
void LowerFloatSetp(Emitter& e, const ptx::Instruction& in) {
  Value* outcome = Compare(e, in, 2);
  const bool packed = ptx::IsPacked(in.type());
  Value* first = Combine(e, in, packed ? e.CreateExtractElement(outcome, uint64_t{0}) : outcome);
  if (in[1].is_present()) {
    Value* second = packed ? e.CreateExtractElement(outcome, 1) : e.CreateNot(outcome);
    e.Write(in[1], Combine(e, in, second));
  }
  e.Write(in[0], first);
}

void LowerHalfSetp(Emitter& e, const ptx::Instruction& in) {
  e.Write(in[0], Combine(e, in, Compare(e, in, 1)));
}

void LowerFloatSet(Emitter& e, const ptx::Instruction& in) {
  Value* outcome = Combine(e, in, Compare(e, in, 1));
  const unsigned bits = ptx::IsPacked(in.type(1)) ? 16 : ptx::Bits(in.type());
  llvm::Type* type = outcome->getType()->getWithNewType(e.getIntNTy(bits));
  Value* mask = e.CreateSExt(outcome, type);
  const uint64_t one = IsBf16(in.type()) ? 0x3f80 : bits == 16 ? 0x3c00 : 0x3f800000;
  e.Write(in[0], ptx::IsFloat(in.type()) ? e.CreateAnd(mask, one) : mask);
}

void LowerFloatSlct(Emitter& e, const ptx::Instruction& in) {
  Value* a = e.Read(in[1]);
  Value* b = e.Read(in[2]);
  Value* c = ReadFloat(e, in[3], e.Has("ftz"));
  e.Write(in[0], e.CreateSelect(e.CreateFCmpOGE(c, FloatLike(c, 0)), a, b));
}

}  // namespace ptxd::lower
