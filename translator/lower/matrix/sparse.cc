// mma.sp: A is spread out with zeros, and the product is then a dense one, or two.
#include "translator/lower/matrix/portable.h"
#include "translator/lower/matrix/product.h"
#include "translator/lower/matrix/words.h"
#include "translator/lower/warp/primitives.h"

namespace ptxd::lower {
namespace matrix {
namespace {

using llvm::Value;
using ptx::Type;

// Where the stored elements of a word of the dense A go.
struct Placement {
  Value* stored;
  // Two indices of two bits.
  Value* indices;
};

// A stored word stands for two dense words, so lane t's of chunk j is in lane t / 2 + 2j of its
// quad. An index picks a half of those two words if elements are wide, and else a byte of one.
Placement Locate(Emitter& e, bool is_wide, const Values& a, Value* metadata, unsigned selector,
                 unsigned tile, unsigned chunk) {
  Value* lane = LaneId(e);
  Value* quad = e.CreateAnd(lane, 28);
  Value* own = e.CreateOr(e.CreateAnd(lane, 3), 4 * (chunk % 2));
  Value* stored = ReadLane(e, a[chunk / 2 * 2 + tile], e.CreateOr(quad, e.CreateLShr(own, 1)));
  // The selector counts in groups of as many lanes as the indices of two rows need.
  const unsigned holders = a.size() / (is_wide ? 2 : 1);
  const unsigned holder = selector * holders + (is_wide ? chunk / 2 : chunk / 2 * 2 + tile);
  Value* group = is_wide ? e.CreateOr(e.CreateLShr(own, 1), 4 * tile) : own;
  return {stored, e.CreateLShr(Swizzle(e, metadata, 28, holder, 0), e.CreateShl(group, 2))};
}

Value* Spread(Emitter& e, bool is_wide, const Placement& place) {
  Value* half = e.CreateAnd(LaneId(e), 1);
  Value* word = e.getInt32(0);
  for (const unsigned i : {0, 1}) {
    Value* index = e.CreateAnd(e.CreateLShr(place.indices, 2 * i), 3);
    if (is_wide) {
      Value* element = e.CreateAnd(e.CreateLShr(place.stored, 16 * i), 0xffff);
      element = e.CreateShl(element, e.CreateShl(e.CreateAnd(index, 1), 4));
      word = e.CreateSelect(e.CreateICmpEQ(e.CreateLShr(index, 1), half), e.CreateOr(word, element),
                            word);
    } else {
      Value* byte = e.CreateLShr(place.stored, e.CreateOr(e.CreateShl(half, 4), 8 * i));
      word = e.CreateOr(word, e.CreateShl(e.CreateAnd(byte, 0xff), e.CreateShl(index, 3)));
    }
  }
  return word;
}

// Two chunks at a time. Sums are rounded to f16, or saturate, only at the end.
template <typename Multiplier>
Values MultiplyInSteps(Emitter& e, const Product& product, llvm::ArrayRef<Value*> a,
                       llvm::ArrayRef<Value*> b, const Values& c, Multiplier multiply) {
  if (b.size() == 2) return multiply(e, product, Values(a), Values(b), c);
  const bool saturates = product.mode == Product::Mode::kSaturate;
  Product first = product;
  if (saturates) first.mode = Product::Mode::kPlain;
  Product second = first;
  if (product.d == Type::kF16) first.d = second.c = Type::kF32;
  Values d = multiply(e, first, Values(a.take_front(4)), Values(b.take_front(2)),
                      saturates ? Values(c.size(), e.getInt32(0)) : c);
  d = multiply(e, second, Values(a.drop_front(4)), Values(b.drop_front(2)), d);
  for (size_t i = 0; saturates && i < d.size(); ++i)
    d[i] = e.CreateBinaryIntrinsic(llvm::Intrinsic::sadd_sat, d[i], c[i]);
  return d;
}

// Compares the masked bits of each element in the word.
Value* ElementsEqual(Emitter& e, Value* word, Type type, uint32_t mask, uint32_t wanted) {
  Value* elements = Reinterpret(e, word, e.getIntNTy(ptx::Bits(type)));
  return e.CreateICmpEQ(e.CreateAnd(elements, mask),
                        llvm::ConstantInt::get(elements->getType(), wanted));
}

Value* AnyIsNotFinite(Emitter& e, Type type, const Values& words) {
  const uint32_t mask = type == Type::kF16    ? 0x7c00
                        : type == Type::kBf16 ? 0x7f80
                        : type == Type::kTf32 ? 0x7f800000
                        : type == Type::kE5m2 ? 0x7c
                                              : 0x7f;
  return e.CreateIsNotNull(
      Ballot(e, e.CreateOrReduce(ElementsEqual(e, Join(e, words), type, mask, mask))));
}

// Makes every zero positive, and every gap -0.
Value* MarkGaps(Emitter& e, Type type, Value* word, Value* filled) {
  const uint32_t sign = 1U << (ptx::Bits(type) - 1);
  Value* elements = Reinterpret(e, word, e.getIntNTy(ptx::Bits(type)));
  Value* is_zero = ElementsEqual(e, word, type, type == Type::kTf32 ? 0x7fffe000 : sign - 1, 0);
  elements = e.CreateSelect(is_zero, llvm::Constant::getNullValue(elements->getType()), elements);
  Value* is_gap = ElementsEqual(e, filled, type, sign, 0);
  return e.CreateBitCast(
      e.CreateSelect(is_gap, llvm::ConstantInt::get(elements->getType(), sign), elements),
      e.getInt32Ty());
}

}  // namespace
}  // namespace matrix

void LowerSparseMma(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"sp", "sp::ordered_metadata", "sync", "aligned", "row", "col"});
  e.StartingWith("m");
  matrix::Product product = matrix::ConsumeProduct(e, in);
  const Values a = matrix::ReadFragment(e, in[1]);
  const Values b = matrix::ReadFragment(e, in[2]);
  const Values c = matrix::ReadFragment(e, in[3]);
  const bool is_wide = ptx::Bits(product.a) >= 16;
  llvm::SmallVector<matrix::Placement, 8> places;
  Values dense;
  for (unsigned i = 0; i < 2 * a.size(); ++i) {
    places.push_back(matrix::Locate(e, is_wide, a, e.ReadBits(in[4]), in[5].value, i % 2, i / 2));
    dense.push_back(matrix::Spread(e, is_wide, places.back()));
  }
  e.WriteElements(in[0], matrix::MultiplyInSteps(e, product, dense, b, c, matrix::Multiply));
  if (product.d == ptx::Type::kS32) return;

  // A gap times an infinity or a NaN is nothing, where a zero would give NaN.
  e.If(matrix::AnyIsNotFinite(e, product.b, b), [&] {
    for (auto [word, place] : llvm::zip(dense, places)) {
      word = matrix::MarkGaps(e, product.a, word,
                              matrix::Spread(e, is_wide, {e.getInt32(~0U), place.indices}));
    }
    product.mode = matrix::Product::Mode::kSkipGaps;
    product.chunks = 2;
    e.WriteElements(in[0],
                    matrix::MultiplyInSteps(e, product, dense, b, c, matrix::MultiplyPortably));
  });
}

}  // namespace ptxd::lower
