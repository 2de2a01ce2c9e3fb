// The ISA leaves the layout of wmma's fragments open. Programs rely on that of sm_80, in which they
// are fragments of `mma` one after the other.
#include <charconv>
#include <utility>

#include "translator/lower/address.h"
#include "translator/lower/matrix/product.h"
#include "translator/lower/matrix/words.h"
#include "translator/lower/warp/primitives.h"

namespace ptxd::lower {
namespace {

using llvm::Value;

struct Shape {
  unsigned m = 0;
  unsigned n = 0;
  unsigned k = 0;

  // m8n32k16 is m32n8k16 transposed, with B in the place of A.
  bool is_transposed() const { return n == 32; }
};

Shape ConsumeShape(Emitter& e) {
  e.Ignore({"sync", "aligned"});
  const std::string_view word = e.StartingWith("m");
  Shape shape;
  const char* next = word.data();
  for (unsigned* extent : {&shape.m, &shape.n, &shape.k}) {
    next = std::from_chars(next + 1, word.data() + word.size(), *extent).ptr;
  }
  return shape;
}

// In the terms of layout.h. A piece is what a lane has of one tile: a register of A or B, or two
// sums.
class Fragment {
 public:
  Fragment(const Shape& shape, char matrix, ptx::Type type) : bits_(ptx::Bits(type)) {
    const bool is_sums = matrix != 'a' && matrix != 'b';
    lines_are_rows_ = is_sums ? !shape.is_transposed() : matrix == 'a';
    lines_ = lines_are_rows_ ? shape.m : shape.n;
    length_ = !is_sums ? shape.k : lines_are_rows_ ? shape.n : shape.m;
    run_ = is_sums ? 2 : std::max(32 / bits_, 1U);
    is_narrow_factor_ = !is_sums && (matrix == 'a') == shape.is_transposed();
  }

  unsigned tiles() const { return lines_ / 8; }
  unsigned chunks() const { return length_ / (4 * run_); }
  unsigned register_bits() const { return std::max(bits_, 32U); }
  // An f16 factor has eight registers, which repeat these if they are fewer.
  unsigned registers() const { return lines_ * length_ * bits_ / 32 / register_bits(); }

  unsigned PieceIndex(unsigned tile, unsigned chunk) const {
    const unsigned together = is_narrow_factor_ ? 1 : std::min(tiles(), 2U);
    return (tile / together * chunks() + chunk) * together + tile % together;
  }

  // Visits each run of the lane's elements that is contiguous in memory, with its index among the
  // runs of the registers. Consumes the layout and the state space.
  using Access = llvm::function_ref<void(unsigned index, Value* pointer, llvm::Type* type)>;
  void ForEachRun(Emitter& e, const ptx::Operand& address, const ptx::Operand& stride,
                  Access access) const {
    const bool is_contiguous = (e.OneOf({"row", "col"}) == "row") == lines_are_rows_;
    Value* base = Pointer(e, address, ConsumeSpace(e));
    llvm::Type* offset = e.unit().module.getDataLayout().getIndexType(base->getType());
    const auto bytes = [&](Value* elements) {
      elements = e.CreateZExt(elements, offset);
      return bits_ < 8 ? e.CreateUDiv(elements, llvm::ConstantInt::get(offset, 8 / bits_))
                       : e.CreateMul(elements, llvm::ConstantInt::get(offset, bits_ / 8));
    };
    Value* pitch =
        bytes(stride.is_present() ? e.Read(stride) : e.getInt32(is_contiguous ? length_ : lines_));
    const auto advance = [&](Value* pointer, Value* line, Value* place) {
      if (!is_contiguous) std::swap(line, place);
      pointer = e.CreatePtrAdd(pointer, e.CreateMul(e.CreateZExt(line, offset), pitch));
      return e.CreatePtrAdd(pointer, bytes(place));
    };
    Value* lane = LaneId(e);
    Value* line = e.CreateLShr(lane, 2);
    base = advance(base, line, e.CreateMul(e.CreateAnd(lane, 3), e.getInt32(run_)));
    const unsigned step = is_contiguous ? run_ : 1;
    for (unsigned tile = 0; tile < tiles(); ++tile) {
      for (unsigned chunk = 0; chunk < chunks(); ++chunk) {
        for (unsigned i = 0; i < run_; i += step) {
          access((PieceIndex(tile, chunk) * run_ + i) / step,
                 advance(base, e.getInt32(8 * tile), e.getInt32(4 * run_ * chunk + i)),
                 e.getIntNTy(step * bits_));
        }
      }
    }
  }

 private:
  unsigned bits_;
  bool lines_are_rows_;
  // Whether it is the B of an `mma`, which has one tile where A, C and D have two.
  bool is_narrow_factor_;
  unsigned lines_;
  unsigned length_;
  // The elements in a piece.
  unsigned run_;
};

llvm::Align NaturalAlignment(const llvm::Type* type) {
  return llvm::Align(type->getIntegerBitWidth() / 8);
}

}  // namespace

void LowerWmmaLoad(Emitter& e, const ptx::Instruction& in) {
  const Shape shape = ConsumeShape(e);
  const Fragment fragment(shape, e.OneOf({"a", "b", "c"})[0], in.type());
  SyncWarp(e);
  Values runs;
  fragment.ForEachRun(e, in[1], in[2], [&](unsigned index, Value* pointer, llvm::Type* type) {
    if (index >= runs.size()) runs.resize(index + 1);
    runs[index] = e.CreateAlignedLoad(type, pointer, NaturalAlignment(type));
  });
  SyncWarp(e);
  llvm::Type* type = e.getIntNTy(fragment.register_bits());
  Values words = matrix::Split(e, matrix::Reinterpret(e, matrix::Join(e, runs), type));
  while (words.size() < in[0].elements().size()) words.append(Values(words));
  e.WriteElements(in[0], words);
}

void LowerWmmaStore(Emitter& e, const ptx::Instruction& in) {
  const Fragment fragment(ConsumeShape(e), 'd', in.type());
  Value* words = matrix::Join(e, matrix::ReadFragment(e, in[1]));
  SyncWarp(e);
  fragment.ForEachRun(e, in[0], in[2], [&](unsigned index, Value* pointer, llvm::Type* type) {
    Value* run = e.CreateExtractElement(matrix::Reinterpret(e, words, type), index);
    e.CreateAlignedStore(run, pointer, NaturalAlignment(type));
  });
  SyncWarp(e);
}

void LowerWmmaMma(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"row", "col"});
  const Shape shape = ConsumeShape(e);
  const matrix::Product product = matrix::ConsumeProduct(e, in);
  const bool swaps = shape.is_transposed();
  const Fragment wide(shape, swaps ? 'b' : 'a', product.a);
  const Fragment narrow(shape, swaps ? 'a' : 'b', product.a);
  const Values a = matrix::ReadFragment(e, in[swaps ? 2 : 1]);
  const Values b = matrix::ReadFragment(e, in[swaps ? 1 : 2]);
  const Values c = matrix::ReadFragment(e, in[3]);
  const auto part = [](llvm::ArrayRef<Value*> words, size_t size, size_t count, size_t index) {
    return Values(words.slice(size / count * index, size / count));
  };
  const unsigned down = (wide.tiles() + 1) / 2;
  const unsigned across = narrow.tiles();
  Values d;
  for (unsigned i = 0; i < down * across; ++i) {
    d.append(matrix::Multiply(e, product, part(a, wide.registers(), down, i / across),
                              part(b, narrow.registers(), across, i % across),
                              part(c, c.size(), down * across, i)));
  }
  e.WriteElements(in[0], d);
}

}  // namespace ptxd::lower
