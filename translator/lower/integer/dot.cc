#include <llvm/IR/IntrinsicsAMDGPU.h>

#include <utility>

#include "translator/lower/emitter.h"
#include "translator/lower/integer/operations.h"

namespace ptxd::lower {
namespace {

bool HasDot4(const Target& target) { return target.name != "gfx1010" && target.name != "gfx1013"; }
bool HasMixedDot4(const Target& target) { return target.family >= Family::kRdna3; }
bool HasDot2(const Target& target) { return HasDot4(target) && target.family < Family::kRdna3; }

llvm::Value* Dot(Emitter& e, llvm::Intrinsic::ID id, llvm::Value* a, llvm::Value* b,
                 llvm::Value* sum) {
  return e.CreateIntrinsic(id, {}, {a, b, sum, /*clamp=*/e.getFalse()});
}

// The `count` equal parts of operand 1, times as many bytes of operand 2, plus operand 3.
llvm::Value* MultiplyParts(Emitter& e, const ptx::Instruction& in, unsigned count,
                           unsigned first_byte) {
  llvm::Value* a = e.Read(in[1]);
  llvm::Value* b = e.Read(in[2]);
  llvm::Value* sum = e.Read(in[3]);
  const unsigned bits = 32 / count;
  for (unsigned i = 0; i < count; ++i) {
    llvm::Value* x = integer::Field(e, a, i * bits, bits, ptx::IsSigned(in.type(0)), a->getType());
    llvm::Value* y =
        integer::Field(e, b, (first_byte + i) * 8, 8, ptx::IsSigned(in.type(1)), a->getType());
    sum = e.CreateAdd(sum, e.CreateMul(x, y));
  }
  return sum;
}

llvm::Value* Dot4(Emitter& e, const ptx::Instruction& in) {
  if (!HasDot4(e.target())) return MultiplyParts(e, in, 4, 0);
  llvm::Value* a = e.Read(in[1]);
  llvm::Value* b = e.Read(in[2]);
  llvm::Value* sum = e.Read(in[3]);
  const bool a_signed = ptx::IsSigned(in.type(0));
  const bool b_signed = ptx::IsSigned(in.type(1));
  if (!a_signed && !b_signed) return Dot(e, llvm::Intrinsic::amdgcn_udot4, a, b, sum);
  if (HasMixedDot4(e.target())) {
    return e.CreateIntrinsic(llvm::Intrinsic::amdgcn_sudot4, {},
                             {e.getInt1(a_signed), a, e.getInt1(b_signed), b, sum, e.getFalse()});
  }
  if (a_signed && b_signed) return Dot(e, llvm::Intrinsic::amdgcn_sdot4, a, b, sum);
  // An unsigned byte is itself with the top bit flipped, read as signed, less -128.
  if (a_signed) std::swap(a, b);
  llvm::Value* bias = e.getInt32(0x80808080);
  sum = Dot(e, llvm::Intrinsic::amdgcn_sdot4, e.CreateXor(a, bias), b, sum);
  return e.CreateSub(sum, Dot(e, llvm::Intrinsic::amdgcn_sdot4, bias, b, e.getInt32(0)));
}

llvm::Value* Dot2(Emitter& e, const ptx::Instruction& in) {
  const unsigned first_byte = e.OneOf({"lo", "hi"}) == "hi" ? 2 : 0;
  const bool a_signed = ptx::IsSigned(in.type(0));
  const bool b_signed = ptx::IsSigned(in.type(1));
  // Halves hold a byte of either kind, unless it is signed and they are not.
  if (!HasDot2(e.target()) || (b_signed && !a_signed)) return MultiplyParts(e, in, 2, first_byte);
  llvm::Type* halves = e.TypeOf(ptx::Type::kU16x2);
  llvm::Value* b = e.Read(in[2]);
  llvm::Value* bytes = llvm::PoisonValue::get(halves);
  for (unsigned i = 0; i < 2; ++i) {
    llvm::Value* byte = integer::Field(e, b, (first_byte + i) * 8, 8, b_signed, e.getInt16Ty());
    bytes = e.CreateInsertElement(bytes, byte, i);
  }
  return Dot(e, a_signed ? llvm::Intrinsic::amdgcn_sdot2 : llvm::Intrinsic::amdgcn_udot2,
             e.CreateBitCast(e.Read(in[1]), halves), bytes, e.Read(in[3]));
}

}  // namespace

void LowerDp4a(Emitter& e, const ptx::Instruction& in) { e.Write(in[0], Dot4(e, in)); }

void LowerDp2a(Emitter& e, const ptx::Instruction& in) { e.Write(in[0], Dot2(e, in)); }

}  // namespace ptxd::lower
