#include "translator/lower/matrix/portable.h"

#include <llvm/ADT/Twine.h>

#include <array>
#include <bit>
#include <string>

#include "translator/lower/integer/dot.h"
#include "translator/lower/matrix/words.h"
#include "translator/lower/warp/primitives.h"

namespace ptxd::lower::matrix {
namespace {

using llvm::Value;
using ptx::Type;
using Body = llvm::function_ref<Value*(const Values& a, const Values& b, Value* sums)>;

// Calls the function of that kind, after making it from `body` if the module has none yet.
Values CallOutlined(Emitter& e, const Product& product, const llvm::Twine& kind,
                    const std::array<Values, 3>& fragments, Body body) {
  const std::string name =
      ("ptxd." + kind + "." + llvm::Twine::utohexstr(std::bit_cast<uint64_t>(product))).str();
  Values arguments;
  llvm::SmallVector<llvm::Type*, 3> types;
  for (const Values& fragment : fragments) {
    types.push_back(arguments.emplace_back(Join(e, fragment))->getType());
  }
  llvm::Function* code = e.unit().module.getFunction(name);
  if (code == nullptr) {
    const unsigned words = fragments[2].size() * ptx::Bits(product.d) / ptx::Bits(product.c);
    auto* result = llvm::FixedVectorType::get(types[2]->getScalarType(), words);
    code = llvm::Function::Create(llvm::FunctionType::get(result, types, false),
                                  llvm::GlobalValue::InternalLinkage, name, e.unit().module);
    code->setConvergent();
    code->addFnAttr(llvm::Attribute::NoInline);
    const llvm::IRBuilderBase::InsertPointGuard guard(e);
    e.SetInsertPoint(llvm::BasicBlock::Create(e.getContext(), "", code));
    const Values a = Split(e, code->getArg(0));
    const Values b = Split(e, code->getArg(1));
    e.CreateRet(PackSums(e, body(a, b, UnpackSums(e, code->getArg(2), product.c)), product.d));
  }
  return Split(e, e.CreateCall(code, arguments));
}

// Applies a move between lanes to each word of an integer.
Value* MoveWords(Emitter& e, Value* value, llvm::function_ref<Value*(Value*)> move) {
  Values words = Split(e, Reinterpret(e, value, e.getInt32Ty()));
  for (Value*& word : words) word = move(word);
  return e.CreateBitCast(Join(e, words), value->getType());
}

Values FloatsOf(Emitter& e, Value* word, Type type) {
  if (type == Type::kBf16) {
    return {e.CreateBitCast(e.CreateShl(word, 16), e.getFloatTy()),
            e.CreateBitCast(e.CreateAnd(word, 0xffff0000), e.getFloatTy())};
  }
  return Split(e, UnpackSums(e, word, type == Type::kTf32 ? Type::kF32 : type));
}

Value* AddDotProduct(Emitter& e, const Product& product, const Factor& a, const Factor& b,
                     Value* sum) {
  for (const auto [x, y] : llvm::zip(a.words, b.words)) {
    if (a.type == Type::kB1) {
      Value* bits = product.mode == Product::Mode::kAnd ? e.CreateAnd(x, y) : e.CreateXor(x, y);
      sum = e.CreateAdd(sum, e.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, bits));
    } else if (!ptx::IsFloat(a.type)) {
      sum = integer::Dot4(e, {x, ptx::IsSigned(a.type)}, {y, ptx::IsSigned(b.type)}, sum);
    } else {
      const Values left = FloatsOf(e, x, a.type);
      const Values right = FloatsOf(e, y, b.type);
      for (const auto [p, q] : llvm::zip(left, right)) {
        Value* next = RoundedFma(e, p, q, sum, product.rounding);
        sum = product.mode == Product::Mode::kSkipGaps
                  ? e.CreateSelect(e.createIsFPClass(p, llvm::fcNegZero), sum, next)
                  : next;
      }
    }
  }
  return sum;
}

// A lane's sums are in the rows that its quad holds, and in the columns of two other quads.
Value* MultiplyTiles(Emitter& e, const Product& product, const Values& a, const Values& b,
                     Value* addends) {
  const bool saturates = product.mode == Product::Mode::kSaturate;
  Values sums = Split(e, saturates ? llvm::Constant::getNullValue(addends->getType()) : addends);
  Value* first_lane = e.CreateShl(e.CreateAnd(LaneId(e), 3), 3);
  for (unsigned k = 0; k < 4U * product.chunks; ++k) {
    llvm::SmallVector<Factor, 2> columns;
    for (const unsigned quad : {0, 4}) {
      Value* lane = e.CreateAdd(first_lane, e.getInt32(quad + k % 4));
      Value* word = MoveWords(e, b[k / 4], [&](Value* part) { return ReadLane(e, part, lane); });
      columns.push_back(Widen(e, {product.b, {word}}));
    }
    for (unsigned tile = 0; tile < product.tiles; ++tile) {
      Value* word = MoveWords(e, a[k / 4 * product.tiles + tile],
                              [&](Value* part) { return Swizzle(e, part, 28, k % 4, 0); });
      const Factor row = Widen(e, {product.a, {word}});
      for (const unsigned i : {2 * tile, 2 * tile + 1}) {
        sums[i] = AddDotProduct(e, product, row, columns[i % 2], sums[i]);
      }
    }
  }
  Value* result = Join(e, sums);
  return saturates ? e.CreateBinaryIntrinsic(llvm::Intrinsic::sadd_sat, result, addends) : result;
}

// Eight lanes share a product of m8n8k4: a quad of the low 16 and the same quad of the high 16.
class QuadPair {
 public:
  explicit QuadPair(Emitter& e) : e_(e), lane_(LaneId(e)) {}

  // Of sum i, when the sums are of that type.
  Value* Row(Type type, unsigned i) const {
    Value* high = e_.CreateLShr(e_.CreateAnd(lane_, 16), 2);
    if (type == Type::kF16) return e_.CreateOr(high, e_.CreateAnd(lane_, 3));
    return e_.CreateOr(e_.CreateOr(high, e_.CreateAnd(lane_, 1)), i & 2);
  }
  Value* Column(Type type, unsigned i) const {
    return type == Type::kF16 ? e_.getInt32(i) : e_.CreateOr(e_.CreateAnd(lane_, 2), i & 5);
  }

  // Element k of a row of A or a column of B. `whole` says that one lane holds all of that line.
  Value* Element(const Values& words, bool whole, Value* line, unsigned k) const {
    Value* quad = e_.CreateOr(e_.CreateAnd(lane_, 12), e_.CreateShl(e_.CreateAnd(line, 4), 2));
    Value* in_quad = e_.CreateAnd(line, 3);
    Value* lane = e_.CreateOr(quad, whole ? in_quad : e_.getInt32(k));
    Values theirs;
    for (Value* word : words) theirs.push_back(ReadLane(e_, word, lane));
    Value* halves = Reinterpret(e_, Join(e_, theirs), e_.getHalfTy());
    return e_.CreateFPExt(e_.CreateExtractElement(halves, whole ? e_.getInt32(k) : in_quad),
                          e_.getFloatTy());
  }

  // Sum i in the layout of f32, from the sums in that of f16.
  Value* Relay(const Values& sums, unsigned i) const {
    Value* lane = e_.CreateOr(e_.CreateAnd(lane_, ~2U), i & 2);
    Value* left = ReadLane(e_, sums[i & 5], lane);
    Value* right = ReadLane(e_, sums[i | 2], lane);
    return e_.CreateSelect(e_.CreateIsNull(e_.CreateAnd(lane_, 2)), left, right);
  }

 private:
  Emitter& e_;
  Value* lane_;
};

}  // namespace

Values MultiplyPortably(Emitter& e, const Product& product, const Values& a, const Values& b,
                        const Values& c) {
  return CallOutlined(e, product, "mma", {a, b, c},
                      [&](const Values& left, const Values& right, Value* addends) {
                        return MultiplyTiles(e, product, left, right, addends);
                      });
}

Values MultiplyByQuadPairs(Emitter& e, const Product& product, bool a_by_rows, bool b_by_columns,
                           const Values& a, const Values& b, const Values& c) {
  const auto body = [&](const Values& left, const Values& right, Value* vector) {
    const QuadPair pair(e);
    const Values addends = Split(e, vector);
    Values sums;
    for (unsigned i = 0; i < addends.size(); ++i) {
      Value* sum = product.c == product.d ? addends[i] : pair.Relay(addends, i);
      Value* row = pair.Row(product.d, i);
      Value* column = pair.Column(product.d, i);
      for (unsigned k = 0; k < 4; ++k) {
        Value* x = pair.Element(left, a_by_rows, row, k);
        sum = RoundedFma(e, x, pair.Element(right, b_by_columns, column, k), sum, product.rounding);
      }
      sums.push_back(sum);
    }
    return Join(e, sums);
  };
  const auto name = [](bool by_rows) { return by_rows ? ".row" : ".col"; };
  return CallOutlined(e, product, llvm::Twine("mma") + name(a_by_rows) + name(!b_by_columns),
                      {a, b, c}, body);
}

}  // namespace ptxd::lower::matrix
