#include "translator/lower/integer/dot.h"

#include <llvm/IR/IntrinsicsAMDGPU.h>

#include <utility>

#include "translator/lower/emitter.h"
#include "translator/lower/integer/operations.h"

namespace ptxd::lower {
namespace {

using integer::Packed;

Packed ReadPacked(Emitter& e, const ptx::Instruction& in, size_t source) {
  return {e.Read(in[1 + source]), ptx::IsSigned(in.type(source))};
}

// The `count` equal parts of `a`, times as many bytes of `b`.
llvm::Value* MultiplyParts(Emitter& e, Packed a, Packed b, llvm::Value* sum, unsigned count) {
  const unsigned bits = 32 / count;
  for (unsigned i = 0; i < count; ++i) {
    llvm::Value* x = integer::Field(e, a.word, i * bits, bits, a.is_signed, sum->getType());
    llvm::Value* y = integer::Field(e, b.word, i * 8, 8, b.is_signed, sum->getType());
    sum = e.CreateAdd(sum, e.CreateMul(x, y));
  }
  return sum;
}

// Both words have `count` parts, and the target has an instruction for that many.
llvm::Value* Dot(Emitter& e, Packed a, Packed b, llvm::Value* sum, unsigned count) {
  namespace id = llvm::Intrinsic;
  if (count == 4 && e.target().has_mixed_dot4 && (a.is_signed || b.is_signed)) {
    return e.CreateIntrinsic(id::amdgcn_sudot4, {},
                             {e.getInt1(a.is_signed), a.word, e.getInt1(b.is_signed), b.word, sum,
                              /*clamp=*/e.getFalse()});
  }
  if (a.is_signed != b.is_signed) {
    // An unsigned part is itself with the top bit flipped, read as signed, less the least value.
    if (a.is_signed) std::swap(a, b);
    llvm::Value* least = e.getInt32(count == 4 ? 0x80808080 : 0x80008000);
    sum = Dot(e, {e.CreateXor(a.word, least), true}, b, sum, count);
    return e.CreateSub(sum, Dot(e, {least, true}, b, e.getInt32(0), count));
  }
  const id::ID on_bytes = a.is_signed ? id::amdgcn_sdot4 : id::amdgcn_udot4;
  const id::ID on_halves = a.is_signed ? id::amdgcn_sdot2 : id::amdgcn_udot2;
  llvm::Type* type = e.TypeOf(count == 4 ? ptx::Type::kB32 : ptx::Type::kU16x2);
  return e.CreateIntrinsic(
      count == 4 ? on_bytes : on_halves, {},
      {e.CreateBitCast(a.word, type), e.CreateBitCast(b.word, type), sum, /*clamp=*/e.getFalse()});
}

// The two low bytes of the word, each extended to a half.
llvm::Value* Spread(Emitter& e, llvm::Value* word, bool is_signed) {
  llvm::Value* halves = llvm::PoisonValue::get(e.TypeOf(ptx::Type::kU16x2));
  for (unsigned i = 0; i < 2; ++i) {
    llvm::Value* byte = integer::Field(e, word, i * 8, 8, is_signed, e.getInt16Ty());
    halves = e.CreateInsertElement(halves, byte, i);
  }
  return e.CreateBitCast(halves, word->getType());
}

llvm::Value* HalvesByBytes(Emitter& e, Packed a, Packed b, llvm::Value* sum) {
  if (!e.target().has_dot4) return MultiplyParts(e, a, b, sum, 2);
  if (e.target().has_dot2) {
    return Dot(e, a, {Spread(e, b.word, b.is_signed), a.is_signed || b.is_signed}, sum, 2);
  }
  // A half is an unsigned low byte, plus 256 times a high byte that has the sign.
  llvm::Value* even = Spread(e, b.word, /*is_signed=*/false);
  llvm::Value* high = Dot(e, a, {e.CreateShl(even, 8), b.is_signed}, e.getInt32(0), 4);
  return e.CreateAdd(Dot(e, {a.word, false}, {even, b.is_signed}, sum, 4), e.CreateShl(high, 8));
}

}  // namespace

llvm::Value* integer::Dot4(Emitter& e, Packed a, Packed b, llvm::Value* sum) {
  return e.target().has_dot4 ? Dot(e, a, b, sum, 4) : MultiplyParts(e, a, b, sum, 4);
}

void LowerDp4a(Emitter& e, const ptx::Instruction& in) {
  const Packed a = ReadPacked(e, in, 0);
  const Packed b = ReadPacked(e, in, 1);
  e.Write(in[0], integer::Dot4(e, a, b, e.Read(in[3])));
}

void LowerDp2a(Emitter& e, const ptx::Instruction& in) {
  const Packed a = ReadPacked(e, in, 0);
  Packed b = ReadPacked(e, in, 1);
  if (e.OneOf({"lo", "hi"}) == "hi") b.word = e.CreateLShr(b.word, 16);
  e.Write(in[0], HalvesByBytes(e, a, b, e.Read(in[3])));
}

}  // namespace ptxd::lower
