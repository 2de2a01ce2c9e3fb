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

Step SpreadMfmaFor(const Target& target, Type type) {
  if (type == Type::kF16) return {intrinsic::amdgcn_mfma_f32_16x16x16f16, Type::kF16, 2};
  if (type == Type::kTf32) return {intrinsic::amdgcn_mfma_f32_16x16x4f32, Type::kF32, 1};
  if (type == Type::kBf16) {
    if (target.matrices == Matrices::kFirstMfma)
      return {intrinsic::amdgcn_mfma_f32_16x16x8bf16, Type::kB16, 1};
    return {intrinsic::amdgcn_mfma_f32_16x16x16bf16_1k, Type::kB16, 2};
  }
  if (target.matrices == Matrices::kMfma)
    return {intrinsic::amdgcn_mfma_i32_16x16x32_i8, Type::kB64, 2};
  return {intrinsic::amdgcn_mfma_i32_16x16x16i8, Type::kB32, 1};
}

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
  if (32 * step.words == ptx::Bits(step.element)) return e.CreateBitCast(Join(e, words), element);
  return Reinterpret(e, Join(e, words), element);
}

// Nothing is broadcast, since AMD's manual has two readings of `cbsz` for a part of the wave.
Value* Mfma(Emitter& e, bool spreads, const Factor& a, const Factor& b, Value* sums) {
  const Step step = (spreads ? SpreadMfmaFor : MfmaFor)(e.target(), a.type);
  Value* zero = e.getInt32(0);
  for (size_t k = 0; k < a.words.size(); k += step.words) {
    sums = e.CreateIntrinsic(step.id, {},
                             {Slice(e, step, b, k), Slice(e, step, a, k), sums, zero, zero, zero});
  }
  return sums;
}

// MFMA's bytes are signed. An unsigned byte is itself with the top bit flipped, less -128.
Value* MfmaOfAnySign(Emitter& e, bool spreads, const Factor& a, const Factor& b, Value* sums) {
  if (a.type != Type::kU8 && b.type != Type::kU8) return Mfma(e, spreads, a, b, sums);
  const auto with = [&](const Factor& part, Value* addends) {
    return a.type == Type::kU8 ? MfmaOfAnySign(e, spreads, part, b, addends)
                               : Mfma(e, spreads, a, part, addends);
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

Layout Hardware::LayoutOfA(unsigned chunks) const {
  if (spreads_ && chunks == 1) return {{kLine0, kLine1, kLine2, kTile, kWord1, kWord0}, {kWarp}};
  if (spreads_) return {{kLine0, kLine1, kLine2, kTile, kWord1, kChunk}, {kWord0, kWarp}};
  if (e_.target().matrices == Matrices::kWmma)
    return {{kLine0, kLine1, kLine2, kTile, kWord1, kWarp}, {kWord0, kChunk}};
  return {{kLine0, kLine1, kLine2, kTile, kCopy, kWarp}, {kWord0, kWord1, kChunk}};
}

Layout Hardware::LayoutOfB(unsigned chunks) const {
  if (spreads_ && chunks == 1) return {{kLine0, kTile, kLine2, kLine1, kWord1, kWord0}, {kWarp}};
  if (spreads_) return {{kLine0, kTile, kLine2, kLine1, kWord1, kChunk}, {kWord0, kWarp}};
  switch (e_.target().matrices) {
    case Matrices::kFirstWmma:
      return {{kLine2, kLine0, kLine1, kTile, kCopy, kWarp}, {kWord0, kWord1, kChunk}};
    case Matrices::kWmma:
      return {{kLine0, kLine1, kTile, kLine2, kWord1, kWarp}, {kWord0, kChunk}};
    default:
      return {{kLine0, kLine1, kCopy, kCopy, kLine2, kWarp}, {kWord0, kWord1, kChunk}};
  }
}

Layout Hardware::LayoutOfSums() const {
  if (spreads_) return {{kLine0, kLine1, kLine2, kTile, kWord1, kWord0}, {kChunk, kWarp}};
  return {{kLine0, kLine1, kLine2, kTile, kWord1, kWarp}, {kChunk, kWord0}};
}

// The wave works for one warp and then for the other. A twin has the first one's results.
Values Hardware::MultiplySpread(const Product& product, const Values& a, const Values& b,
                                const Values& starts) const {
  const bool has_twin = e_.unit().layout == WarpLayout::kSparse;
  Values sums;
  for (const int warp : {0, 1}) {
    const auto half = [&](Type type, llvm::ArrayRef<Value*> words) {
      return Widen(e_, {type, Values(words.slice(warp * words.size() / 2, words.size() / 2))});
    };
    if (warp == 1 && has_twin) {
      sums.push_back(sums[0]);
      break;
    }
    Value* start = e_.CreateShuffleVector(starts[0], starts[1],
                                          {2 * warp, 2 * warp + 1, 2 * warp + 4, 2 * warp + 5});
    const Factor rows = half(product.a, a);
    sums.push_back(MfmaOfAnySign(e_, true, rows, half(product.b, b), start));
  }
  Value* first = e_.CreateShuffleVector(sums[0], sums[1], {0, 1, 4, 5});
  return {first, e_.CreateShuffleVector(sums[0], sums[1], {2, 3, 6, 7})};
}

Values Hardware::Multiply(const Product& product, const Values& a, const Values& b,
                          const Values& c) const {
  // WMMA's own clamp would act after each instruction, and PTX's acts on the whole sum.
  const bool saturates = product.mode == Product::Mode::kSaturate;
  Values starts;
  for (Value* words : c) {
    starts.push_back(saturates ? llvm::Constant::getNullValue(words->getType())
                               : UnpackSums(e_, words, product.c));
  }
  starts.resize(2, llvm::PoisonValue::get(starts[0]->getType()));
  Values d;
  if (spreads_) {
    d = MultiplySpread(product, a, b, starts);
  } else if (e_.target().has_wmma()) {
    Value* sums = Wmma(e_, {product.a, a}, {product.b, b}, llvm::concatenateVectors(e_, starts));
    for (const unsigned first : {0, 4})
      d.push_back(e_.CreateShuffleVector(sums, llvm::createSequentialMask(first, 4, 0)));
  } else {
    const Factor rows = Widen(e_, {product.a, a});
    d.push_back(MfmaOfAnySign(e_, false, rows, Widen(e_, {product.b, b}), starts[0]));
  }
  d.resize(c.size());
  for (auto [sums, addends] : llvm::zip(d, c)) {
    sums = saturates ? e_.CreateBinaryIntrinsic(intrinsic::sadd_sat, sums, addends)
                     : PackSums(e_, sums, product.d);
  }
  return d;
}

}  // namespace ptxd::lower::matrix
