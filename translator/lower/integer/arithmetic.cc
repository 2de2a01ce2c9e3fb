#include "translator/lower/emitter.h"
#include "translator/lower/integer/operations.h"

namespace ptxd::lower {
namespace {

llvm::Value* Sum(Emitter& e, llvm::Value* a, llvm::Value* b) {
  return e.Has("sat") ? e.CreateBinaryIntrinsic(llvm::Intrinsic::sadd_sat, a, b)
                      : e.CreateAdd(a, b);
}

llvm::Value* Product24(Emitter& e, const ptx::Instruction& in) {
  const bool high = e.OneOf({"lo", "hi"}) == "hi";
  llvm::Type* type = high ? e.getInt64Ty() : e.getInt32Ty();
  llvm::Value* a = integer::Field(e, e.Read(in[1]), 0, 24, ptx::IsSigned(in.type()), type);
  llvm::Value* b = integer::Field(e, e.Read(in[2]), 0, 24, ptx::IsSigned(in.type()), type);
  llvm::Value* product = e.CreateMul(a, b);
  return high ? e.CreateTrunc(e.CreateLShr(product, 16), e.getInt32Ty()) : product;
}

llvm::Value* Least(Emitter& e, ptx::Type type, llvm::Value* a, llvm::Value* b) {
  return e.CreateBinaryIntrinsic(
      ptx::IsSigned(type) ? llvm::Intrinsic::smin : llvm::Intrinsic::umin, a, b);
}

llvm::Value* Greatest(Emitter& e, ptx::Type type, llvm::Value* a, llvm::Value* b) {
  return e.CreateBinaryIntrinsic(
      ptx::IsSigned(type) ? llvm::Intrinsic::smax : llvm::Intrinsic::umax, a, b);
}

llvm::Value* Relu(Emitter& e, ptx::Type type, llvm::Value* value) {
  return e.Has("relu") ? Greatest(e, type, value, integer::Like(value, 0)) : value;
}

}  // namespace

void LowerIntegerAdd(Emitter& e, const ptx::Instruction& in) {
  e.Write(in[0], Sum(e, e.Read(in[1]), e.Read(in[2])));
}

void LowerIntegerSub(Emitter& e, const ptx::Instruction& in) {
  llvm::Value* a = e.Read(in[1]);
  llvm::Value* b = e.Read(in[2]);
  e.Write(in[0], e.Has("sat") ? e.CreateBinaryIntrinsic(llvm::Intrinsic::ssub_sat, a, b)
                              : e.CreateSub(a, b));
}

void LowerIntegerMul(Emitter& e, const ptx::Instruction& in) {
  e.Write(in[0], integer::Product(e, in));
}

void LowerIntegerMad(Emitter& e, const ptx::Instruction& in) {
  e.Write(in[0], Sum(e, integer::Product(e, in), e.Read(in[3])));
}

void LowerMul24(Emitter& e, const ptx::Instruction& in) { e.Write(in[0], Product24(e, in)); }

void LowerMad24(Emitter& e, const ptx::Instruction& in) {
  e.Write(in[0], Sum(e, Product24(e, in), e.Read(in[3])));
}

void LowerSad(Emitter& e, const ptx::Instruction& in) {
  llvm::Value* a = e.Read(in[1]);
  llvm::Value* b = e.Read(in[2]);
  llvm::Value* distance = e.CreateSub(Greatest(e, in.type(), a, b), Least(e, in.type(), a, b));
  e.Write(in[0], e.CreateAdd(distance, e.Read(in[3])));
}

void LowerIntegerAbs(Emitter& e, const ptx::Instruction& in) {
  e.Write(in[0], e.CreateBinaryIntrinsic(llvm::Intrinsic::abs, e.Read(in[1]), e.getFalse()));
}

void LowerIntegerNeg(Emitter& e, const ptx::Instruction& in) {
  e.Write(in[0], e.CreateNeg(e.Read(in[1])));
}

void LowerIntegerMin(Emitter& e, const ptx::Instruction& in) {
  e.Write(in[0], Relu(e, in.type(), Least(e, in.type(), e.Read(in[1]), e.Read(in[2]))));
}

void LowerIntegerMax(Emitter& e, const ptx::Instruction& in) {
  e.Write(in[0], Relu(e, in.type(), Greatest(e, in.type(), e.Read(in[1]), e.Read(in[2]))));
}

}  // namespace ptxd::lower
