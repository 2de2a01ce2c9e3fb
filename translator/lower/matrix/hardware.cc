#include "translator/lower/matrix/hardware.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include <utility>

#include "translator/lower/matrix/words.h"

namespace ptxd::lower::matrix {
namespace {

namespace intrinsic = llvm::Intrinsic;
using llvm::Value;
using ptx::Type;
using Matrices = Target::Matrices;

// An instruction, and what a lane gives it of each factor.
struct Step {
  intrinsic::ID id;
  Type element;
  unsigned words;
};

Step MfmaFor(const Target& target, Type type) {
  if (type == Type::kF16) return {intrinsic::amdgcn_mfma_f32_4x4x4f16, Type::kF16, 2};
  if (type == Type::kTf32) return {intrinsic::amdgcn_mfma_f32_4x4x1f32, Type::kF32, 1};
  if (type != Type::kBf16) return {intrinsic::amdgcn_mfma_i32_4x4x4i8, Type::kB32, 1};
  if (target.matrices == Matrices::kFirstMfma)
    return {intrinsic::amdgcn_mfma_f32_4x4x2bf16, Type::kB16, 1};
  return {intrinsic::amdgcn_mfma_f32_4x4x4bf16_1k, Type::kB16, 2};
}

Step WmmaFor(const Target& target, Type first, Type second) {
  const bool is_rdna3 = target.matrices == Matrices::kFirstWmma;
  const unsigned words = ptx::Bits(first) / (is_rdna3 ? 2 : 4);
  switch (first) {
    case Type::kF16:
      return {intrinsic::amdgcn_wmma_f32_16x16x16_f16, Type::kF16, words};
    case Type::kBf16:
      return {intrinsic::amdgcn_wmma_f32_16x16x16_bf16, Type::kB16, words};
    case Type::kE4m3:
      return {second == first ? intrinsic::amdgcn_wmma_f32_16x16x16_fp8_fp8
                              : intrinsic::amdgcn_wmma_f32_16x16x16_fp8_bf8,
              Type::kB32, words};
    case Type::kE5m2:
      return {second == first ? intrinsic::amdgcn_wmma_f32_16x16x16_bf8_bf8
                              : intrinsic::amdgcn_wmma_f32_16x16x16_bf8_fp8,
              Type::kB32, words};
    case Type::kS8:
    case Type::kU8:
      return {intrinsic::amdgcn_wmma_i32_16x16x16_iu8, Type::kB32, words};
    default:
      return {is_rdna3 ? intrinsic::amdgcn_wmma_i32_16x16x16_iu4
                       : intrinsic::amdgcn_wmma_i32_16x16x32_iu4,
              Type::kB32, 2};
  }
}

// Words past the factor's end are zero.
Value* Slice(Emitter& e, const Step& step, const Factor& factor, size_t first) {
  Values words(llvm::ArrayRef(factor.words).drop_front(first).take_front(step.words));
  words.resize(step.words, e.getInt32(0));
  llvm::Type* element = e.TypeOf(step.element);
  if (step.words == 1 && ptx::Bits(step.element) == 32) return e.CreateBitCast(words[0], element);
  return Reinterpret(e, Join(e, words), element);
}

// Each quad multiplies four rows of A by four columns of B. Nothing is broadcast, since AMD's
// manual has two readings of `cbsz` for a part of the wave.
Value* Mfma(Emitter& e, const Factor& a, const Factor& b, Value* sums) {
  const Step step = MfmaFor(e.target(), a.type);
  Value* zero = e.getInt32(0);
  for (size_t k = 0; k < a.words.size(); k += step.words) {
    sums = e.CreateIntrinsic(step.id, {},
                             {Slice(e, step, b, k), Slice(e, step, a, k), sums, zero, zero, zero});
  }
  return sums;
}

// MFMA's bytes are signed. An unsigned byte is itself with the top bit flipped, less -128.
Value* MfmaOfAnySign(Emitter& e, const Factor& a, const Factor& b, Value* sums) {
  if (a.type != Type::kU8 && b.type != Type::kU8) return Mfma(e, a, b, sums);
  const auto with = [&](const Factor& part, Value* addends) {
    return a.type == Type::kU8 ? MfmaOfAnySign(e, part, b, addends) : Mfma(e, a, part, addends);
  };
  Factor flipped{Type::kS8, (a.type == Type::kU8 ? a : b).words};
  const Factor bias{Type::kS8, Values(flipped.words.size(), e.getInt32(0x80808080))};
  for (Value*& word : flipped.words) word = e.CreateXor(word, bias.words[0]);
  sums = with(flipped, sums);
  return e.CreateSub(sums, with(bias, llvm::Constant::getNullValue(sums->getType())));
}

Value* Wmma(Emitter& e, Factor a, Factor b, Value* sums) {
  if (ptx::IsFloat(a.type) && e.target().matrices == Matrices::kFirstWmma) {
    a = Widen(e, a);
    b = Widen(e, b);
  }
  const Step step = WmmaFor(e.target(), b.type, a.type);
  for (size_t k = 0; k < a.words.size(); k += step.words) {
    Value* columns = Slice(e, step, b, k);
    Value* rows = Slice(e, step, a, k);
    const Values arguments = ptx::IsFloat(a.type) ? Values{columns, rows, sums}
                                                  : Values{e.getInt1(ptx::IsSigned(b.type)),
                                                           columns,
                                                           e.getInt1(ptx::IsSigned(a.type)),
                                                           rows,
                                                           sums,
                                                           e.getFalse()};
    sums = e.CreateIntrinsic(step.id, {sums->getType(), rows->getType()}, arguments);
  }
  return sums;
}

}  // namespace

bool HardwareTakes(const Target& target, Type factor) {
  if (factor == Type::kB1 || factor == Type::kF64) return false;
  return target.has_wmma() ? factor != Type::kTf32 : target.matrices != Matrices::kNone;
}

Layout HardwareLayoutOfA(const Target& target) {
  if (target.matrices == Matrices::kWmma) {
    return {{kLine0, kLine1, kLine2, kTile, kWord1}, {kWord0, kChunk}};
  }
  return {{kLine0, kLine1, kLine2, kTile, kCopy}, {kWord0, kWord1, kChunk}};
}

Layout HardwareLayoutOfB(const Target& target) {
  if (!target.has_wmma()) return {{kLine0, kLine1, kCopy, kCopy, kLine2}, {kWord0, kWord1, kChunk}};
  if (target.matrices == Matrices::kFirstWmma) {
    return {{kLine2, kLine0, kLine1, kTile, kCopy}, {kWord0, kWord1, kChunk}};
  }
  return {{kLine0, kLine1, kTile, kLine2, kWord1}, {kWord0, kChunk}};
}

Layout HardwareLayoutOfSums() {
  return {{kLine0, kLine1, kLine2, kTile, kWord1}, {kChunk, kWord0}};
}

Values MultiplyInHardware(Emitter& e, const Product& product, const Values& a, const Values& b,
                          const Values& c) {
  // WMMA's own clamp would act after each instruction, and PTX's acts on the whole sum.
  const bool saturates = product.mode == Product::Mode::kSaturate;
  Values starts;
  for (Value* words : c) {
    starts.push_back(saturates ? llvm::Constant::getNullValue(words->getType())
                               : UnpackSums(e, words, product.c));
  }
  Values d;
  if (e.target().has_wmma()) {
    starts.resize(2, llvm::PoisonValue::get(starts[0]->getType()));
    Value* sums = Wmma(e, {product.a, a}, {product.b, b}, llvm::concatenateVectors(e, starts));
    for (size_t i = 0; i < c.size(); ++i) {
      d.push_back(e.CreateShuffleVector(sums, llvm::createSequentialMask(4 * i, 4, 0)));
    }
  } else {
    const Factor rows = Widen(e, {product.a, a});
    d.push_back(MfmaOfAnySign(e, rows, Widen(e, {product.b, b}), starts[0]));
  }
  for (auto [sums, addends] : llvm::zip(d, c)) {
    sums = saturates ? e.CreateBinaryIntrinsic(intrinsic::sadd_sat, sums, addends)
                     : PackSums(e, sums, product.d);
  }
  return d;
}

}  // namespace ptxd::lower::matrix
