#include "translator/lower/control/convention.h"

#include <algorithm>

namespace ptxd::lower {
namespace {

bool InMemory(const ptx::Operand& operand) {
  return operand.kind == ptx::Operand::Kind::kVariable &&
         operand.variable->space == ptx::Space::kParam;
}

uint64_t BytesOf(const ptx::Operand& operand) {
  return InMemory(operand) ? operand.variable->size : (ptx::Bits(operand.type) + 7) / 8;
}

// Calls `visit(scalar)` for each operand, and for each element of one that is a vector.
template <typename Visit>
void ForEachScalar(std::span<const ptx::Operand> operands, Visit visit) {
  for (const ptx::Operand& operand : operands) {
    for (const ptx::Operand& scalar : operand.elements()) visit(scalar);
  }
}

uint64_t CountWords(std::span<const ptx::Operand> operands) {
  uint64_t count = 0;
  ForEachScalar(operands, [&](const ptx::Operand& scalar) { count += (BytesOf(scalar) + 3) / 4; });
  return count;
}

// One word of a parameter in memory. The last may be short.
struct Word {
  llvm::Type* type;
  llvm::Value* pointer;
  llvm::Align alignment;
};

Word WordAt(Emitter& e, const ptx::Variable& variable, uint64_t offset) {
  return {.type = e.getIntNTy(8 * std::min<uint64_t>(variable.size - offset, 4)),
          .pointer = e.CreatePtrAdd(e.AddressOf(variable), e.getInt64(offset)),
          .alignment = llvm::commonAlignment(llvm::Align(variable.alignment), offset)};
}

}  // namespace

llvm::FunctionType* DeviceFunctionType(const UnitContext& unit,
                                       std::span<const ptx::Operand> parameters,
                                       std::span<const ptx::Operand> results) {
  llvm::Type* word = llvm::Type::getInt32Ty(unit.module.getContext());
  const uint64_t count = CountWords(results) + (unit.functions_exit ? 1 : 0);
  llvm::Type* result =
      count == 0 ? llvm::Type::getVoidTy(word->getContext()) : llvm::ArrayType::get(word, count);
  std::vector types(CountWords(parameters), word);
  if (!unit.unit.thread_variables.empty()) {
    types.push_back(llvm::PointerType::get(word->getContext(), kPrivateSpace));
  }
  return llvm::FunctionType::get(result, types, false);
}

void BindThreadVariables(Emitter& e, llvm::Function& code) {
  const auto& variables = e.unit().unit.thread_variables;
  if (variables.empty()) return;
  std::vector<uint64_t> offsets;
  uint64_t size = 0;
  llvm::Align alignment;
  for (const ptx::Variable* variable : variables) {
    size = offsets.emplace_back(llvm::alignTo(size, AlignmentOf(*variable))) + variable->size;
    alignment = std::max(alignment, AlignmentOf(*variable));
  }
  llvm::Value* block = nullptr;
  if (e.function().is_kernel) {
    llvm::AllocaInst* memory = e.Temporary(llvm::ArrayType::get(e.getInt8Ty(), size));
    memory->setAlignment(alignment);
    block = memory;
  } else {
    block = code.getArg(code.arg_size() - 1);
  }
  for (const auto [variable, offset] : llvm::zip(variables, offsets)) {
    e.Bind(*variable, e.CreatePtrAdd(block, e.getInt64(offset)));
  }
}

Values ReadWords(Emitter& e, std::span<const ptx::Operand> operands) {
  Values words;
  ForEachScalar(operands, [&](const ptx::Operand& scalar) {
    for (uint64_t offset = 0; offset < BytesOf(scalar); offset += 4) {
      llvm::Value* value = nullptr;
      if (InMemory(scalar)) {
        const Word word = WordAt(e, *scalar.variable, offset);
        value = e.CreateAlignedLoad(word.type, word.pointer, word.alignment);
      } else {
        value = e.CreateLShr(e.ReadBits(scalar), offset * 8);
      }
      words.push_back(e.CreateZExtOrTrunc(value, e.getInt32Ty()));
    }
  });
  return words;
}

void WriteWords(Emitter& e, std::span<const ptx::Operand> operands,
                llvm::ArrayRef<llvm::Value*> words) {
  const auto* next = words.begin();
  ForEachScalar(operands, [&](const ptx::Operand& scalar) {
    llvm::Value* whole = e.getIntN(ptx::Bits(scalar.type), 0);
    for (uint64_t offset = 0; offset < BytesOf(scalar); offset += 4) {
      if (InMemory(scalar)) {
        const Word word = WordAt(e, *scalar.variable, offset);
        e.CreateAlignedStore(e.CreateTrunc(*next++, word.type), word.pointer, word.alignment);
      } else {
        llvm::Value* part = e.CreateZExtOrTrunc(*next++, whole->getType());
        whole = e.CreateOr(e.CreateShl(part, offset * 8), whole);
      }
    }
    if (!InMemory(scalar)) e.Write(scalar, whole);
  });
}

}  // namespace ptxd::lower
