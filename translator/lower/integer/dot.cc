#include "translator/lower/integer/dot.h"

#include <llvm/IR/IntrinsicsAMDGPU.h>

#include <utility>

#include "translator/lower/emitter.h"
#include "translator/lower/integer/operations.h"

namespace ptxd::lower {
namespace {

using integer::Packed;

bool HasDot4(const Target& target) { return target.name != "gfx1010" && target.name != "gfx1013"; }
bool HasMixedDot4(const Target& target) { return target.family >= Family::kRdna3; }
bool HasDot2(const Target& target) { return HasDot4(target) && target.family < Family::kRdna3; }

llvm::Value* Dot(Emitter& e, llvm::Intrinsic::ID id, llvm::Value* a, llvm::Value* b,
                 llvm::Value* sum) {
  return e.CreateIntrinsic(id, {}, {a, b, sum, /*clamp=*/e.getFalse()});
}

Packed ReadPacked(Emitter& e, const ptx::Instruction& in, size_t source) {
  return {e.Read(in[1 + source]), ptx::IsSigned(in.type(source))};
}

// The `count` equal parts of a, times as many bytes of b, plus the sum.
llvm::Value* MultiplyParts(Emitter& e, Packed a, Packed b, llvm::Value* sum, unsigned count,
                           unsigned first_byte) {
  const unsigned bits = 32 / count;
  for (unsigned i = 0; i < count; ++i) {
    llvm::Value* x = integer::Field(e, a.word, i * bits, bits, a.is_signed, sum->getType());
    llvm::Value* y =
        integer::Field(e, b.word, (first_byte + i) * 8, 8, b.is_signed, sum->getType());
    sum = e.CreateAdd(sum, e.CreateMul(x, y));
  }
  return sum;
}

llvm::Value* Dot2(Emitter& e, Packed a, Packed b, llvm::Value* sum) {
  const unsigned first_byte = e.OneOf({"lo", "hi"}) == "hi" ? 2 : 0;
  // Halves hold a byte of either kind, unless it is signed and they are not.
  if (!HasDot2(e.target()) || (b.is_signed && !a.is_signed)) {
    return MultiplyParts(e, a, b, sum, 2, first_byte);
  }
  llvm::Type* halves = e.TypeOf(ptx::Type::kU16x2);
  llvm::Value* bytes = llvm::PoisonValue::get(halves);
  for (unsigned i = 0; i < 2; ++i) {
    llvm::Value* byte =
        integer::Field(e, b.word, (first_byte + i) * 8, 8, b.is_signed, e.getInt16Ty());
    bytes = e.CreateInsertElement(bytes, byte, i);
  }
  return Dot(e, a.is_signed ? llvm::Intrinsic::amdgcn_sdot2 : llvm::Intrinsic::amdgcn_udot2,
             e.CreateBitCast(a.word, halves), bytes, sum);
}

}  // namespace

llvm::Value* integer::Dot4(Emitter& e, Packed a, Packed b, llvm::Value* sum) {
  if (!HasDot4(e.target())) return MultiplyParts(e, a, b, sum, 4, 0);
  if (!a.is_signed && !b.is_signed)
    return Dot(e, llvm::Intrinsic::amdgcn_udot4, a.word, b.word, sum);
  if (HasMixedDot4(e.target())) {
    return e.CreateIntrinsic(
        llvm::Intrinsic::amdgcn_sudot4, {},
        {e.getInt1(a.is_signed), a.word, e.getInt1(b.is_signed), b.word, sum, e.getFalse()});
  }
  if (a.is_signed && b.is_signed) return Dot(e, llvm::Intrinsic::amdgcn_sdot4, a.word, b.word, sum);
  // An unsigned byte is itself with the top bit flipped, read as signed, less -128.
  if (a.is_signed) std::swap(a, b);
  llvm::Value* bias = e.getInt32(0x80808080);
  sum = Dot(e, llvm::Intrinsic::amdgcn_sdot4, e.CreateXor(a.word, bias), b.word, sum);
  return e.CreateSub(sum, Dot(e, llvm::Intrinsic::amdgcn_sdot4, bias, b.word, e.getInt32(0)));
}

void LowerDp4a(Emitter& e, const ptx::Instruction& in) {
  const Packed a = ReadPacked(e, in, 0);
  const Packed b = ReadPacked(e, in, 1);
  e.Write(in[0], integer::Dot4(e, a, b, e.Read(in[3])));
}

void LowerDp2a(Emitter& e, const ptx::Instruction& in) {
  const Packed a = ReadPacked(e, in, 0);
  const Packed b = ReadPacked(e, in, 1);
  e.Write(in[0], Dot2(e, a, b, e.Read(in[3])));
}

}  // namespace ptxd::lower
