#include "translator/lower/matrix/words.h"

#include "translator/lower/float/minifloat.h"

namespace ptxd::lower::matrix {
namespace {

using llvm::Value;
using ptx::Type;

Value* WidenNibbles(Emitter& e, Value* word, bool is_signed) {
  Value* bytes = e.CreateAnd(word, 0x0f0f0f0f);
  if (!is_signed) return bytes;
  return e.CreateOr(bytes, e.CreateMul(e.CreateAnd(word, 0x08080808), e.getInt32(0xf0 / 8)));
}

Value* WidenMinifloats(Emitter& e, Value* word, Type type) {
  Value* codes = e.CreateBitCast(e.CreateAnd(word, 0x00ff00ff), e.TypeOf(Type::kU16x2));
  Value* halves = DecodeMinifloats(e, codes, type == Type::kE4m3 ? Type::kE4m3x2 : Type::kE5m2x2);
  return e.CreateBitCast(halves, e.getInt32Ty());
}

}  // namespace

Values CallPending(Emitter& e, const llvm::Twine& name, unsigned words,
                   llvm::ArrayRef<Value*> arguments, llvm::MemoryEffects effects) {
  Value* call = e.CallRuntime((kPendingPrefix + name).str(), WordsType(e, words), arguments);
  llvm::cast<llvm::CallInst>(call)->setMemoryEffects(effects);
  return Split(e, call);
}

llvm::CallInst* AsPending(Value* value, llvm::StringRef name) {
  auto* call = llvm::dyn_cast<llvm::CallInst>(value);
  llvm::StringRef callee = call != nullptr ? call->getCalledOperand()->getName() : "";
  return callee.consume_front(kPendingPrefix) && callee.starts_with(name) ? call : nullptr;
}

unsigned IndexOfWord(const Value* extracted) {
  const Value* index = llvm::cast<llvm::ExtractElementInst>(extracted)->getIndexOperand();
  return llvm::cast<llvm::ConstantInt>(index)->getZExtValue();
}

Value* WithoutCasts(Value* word) {
  while (auto* cast = llvm::dyn_cast<llvm::BitCastInst>(word)) word = cast->getOperand(0);
  return word;
}

llvm::SmallVector<llvm::Use*, 4> UsesOf(Value* word) {
  llvm::SmallVector<llvm::Use*, 4> uses;
  for (llvm::Use& use : word->uses()) {
    if (llvm::isa<llvm::BitCastInst>(use.getUser())) {
      uses.append(UsesOf(use.getUser()));
    } else {
      uses.push_back(&use);
    }
  }
  return uses;
}

llvm::Instruction* PlaceOf(const llvm::Use& use) {
  auto* user = llvm::cast<llvm::Instruction>(use.getUser());
  auto* phi = llvm::dyn_cast<llvm::PHINode>(user);
  return phi != nullptr ? phi->getIncomingBlock(use)->getTerminator() : user;
}

bool ComesBefore(const llvm::Instruction* first, const llvm::Instruction* second) {
  constexpr int kNear = 1024;
  if (first == second) return false;
  const llvm::Instruction* later = first;
  const llvm::Instruction* earlier = first;
  for (int i = 0; i < kNear && !first->getParent()->isInstrOrderValid(); ++i) {
    later = later->getNextNode();
    earlier = earlier->getPrevNode();
    if (later == second || earlier == nullptr) return true;
    if (earlier == second || later == nullptr) return false;
  }
  return first->comesBefore(second);
}

bool Dominates(const llvm::DominatorTree& dominators, const Value* value,
               const llvm::Instruction* user) {
  const auto* made = llvm::dyn_cast<llvm::Instruction>(value);
  return made != nullptr && made->getParent() == user->getParent() &&
                 !llvm::isa<llvm::PHINode>(user)
             ? ComesBefore(made, user)
             : dominators.dominates(value, user);
}

Values AsWords(Emitter& e, Values values) {
  for (Value*& value : values) value = e.CreateBitCast(value, e.getInt32Ty());
  return values;
}

llvm::Type* WordsType(Emitter& e, unsigned count) {
  return llvm::FixedVectorType::get(e.getInt32Ty(), count);
}

Value* Join(Emitter& e, llvm::ArrayRef<Value*> values) {
  Value* vector =
      llvm::PoisonValue::get(llvm::FixedVectorType::get(values[0]->getType(), values.size()));
  for (size_t i = 0; i < values.size(); ++i) vector = e.CreateInsertElement(vector, values[i], i);
  return vector;
}

Values Split(Emitter& e, Value* vector) {
  Values values(llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements());
  for (size_t i = 0; i < values.size(); ++i) values[i] = e.CreateExtractElement(vector, i);
  return values;
}

Value* Reinterpret(Emitter& e, Value* vector, llvm::Type* element) {
  const unsigned count =
      vector->getType()->getPrimitiveSizeInBits() / element->getPrimitiveSizeInBits();
  return e.CreateBitCast(vector, llvm::FixedVectorType::get(element, count));
}

Value* UnpackSums(Emitter& e, Value* words, Type type) {
  Value* sums = Reinterpret(e, words, e.TypeOf(type));
  if (type != Type::kF16) return sums;
  return e.CreateFPExt(sums, sums->getType()->getWithNewType(e.getFloatTy()));
}

Value* PackSums(Emitter& e, Value* sums, Type type) {
  if (type == Type::kF16) {
    sums = e.CreateFPTrunc(sums, sums->getType()->getWithNewType(e.getHalfTy()));
  }
  return Reinterpret(e, sums, type == Type::kF64 ? e.getInt64Ty() : e.getInt32Ty());
}

Factor Widen(Emitter& e, const Factor& factor) {
  const Type type = factor.type;
  Factor wide{type, {}};
  for (Value* word : factor.words) {
    if (ptx::Bits(type) == 4) {
      wide.type = Type::kS8;
      wide.words.push_back(WidenNibbles(e, word, ptx::IsSigned(type)));
      wide.words.push_back(WidenNibbles(e, e.CreateLShr(word, 4), ptx::IsSigned(type)));
    } else if (ptx::Bits(type) == 8 && ptx::IsFloat(type)) {
      wide.type = Type::kF16;
      wide.words.push_back(WidenMinifloats(e, word, type));
      wide.words.push_back(WidenMinifloats(e, e.CreateLShr(word, 8), type));
    } else {
      wide.words.push_back(type == Type::kTf32 ? e.CreateAnd(word, 0xffffe000) : word);
    }
  }
  return wide;
}

}  // namespace ptxd::lower::matrix
