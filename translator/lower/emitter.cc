#include "translator/lower/emitter.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "translator/lower/special_registers.h"
#include "translator/ptx/table.h"

namespace ptxd::lower {

using Kind = ptx::Operand::Kind;

llvm::Align AlignmentOf(const ptx::Variable& variable) {
  const uint64_t widest =
      variable.is_dynamic_shared ? 16 : std::clamp<uint64_t>(variable.size, 1, 16);
  return llvm::Align(std::max<uint64_t>(variable.alignment, std::bit_floor(widest)));
}

Emitter::Emitter(UnitContext& unit, const ptx::Function& function)
    : IRBuilder(unit.module.getContext()),
      unit_(unit),
      function_(function),
      code_(unit.functions.at(&function)) {
  // The entry block holds only the frame and what every later block may rely on.
  SetInsertPoint(NewBlock());
  return_block_ = NewBlock();
  exit_block_ = NewBlock();
  llvm::BasicBlock* body = NewBlock();
  CreateBr(body);
  SetInsertPoint(body);
}

llvm::Type* Emitter::TypeOf(ptx::Type type) {
  switch (type) {
    case ptx::Type::kF16:
      return getHalfTy();
    case ptx::Type::kF32:
      return getFloatTy();
    case ptx::Type::kF64:
      return getDoubleTy();
    case ptx::Type::kF16x2:
      return llvm::FixedVectorType::get(getHalfTy(), 2);
    case ptx::Type::kF32x2:
      return llvm::FixedVectorType::get(getFloatTy(), 2);
    case ptx::Type::kU16x2:
    case ptx::Type::kS16x2:
      return llvm::FixedVectorType::get(getInt16Ty(), 2);
    default:
      return getIntNTy(ptx::Bits(type));
  }
}

llvm::AllocaInst* Emitter::Allocate(llvm::Type* type) {
  return new llvm::AllocaInst(type, kPrivateSpace, "",
                              code_->getEntryBlock().getTerminator()->getIterator());
}

llvm::AllocaInst* Emitter::Temporary(llvm::Type* type) {
  return temporaries_.emplace_back(Allocate(type));
}

llvm::AllocaInst* Emitter::Register(uint32_t index) {
  llvm::AllocaInst*& slot = registers_[index];
  if (slot == nullptr) slot = Temporary(TypeOf(function_.registers[index]));
  return slot;
}

llvm::Value* Emitter::ReadRegister(uint32_t index) {
  llvm::AllocaInst* slot = Register(index);
  return CreateLoad(slot->getAllocatedType(), slot);
}

void Emitter::WriteRegister(uint32_t index, llvm::Value* value) {
  CreateStore(value, Register(index));
}

namespace {

unsigned WidthOf(const llvm::Type* type) { return type->getPrimitiveSizeInBits(); }

// The same bits as another type, cut or extended if its width differs.
llvm::Value* Resize(llvm::IRBuilderBase& b, llvm::Value* value, llvm::Type* type, bool is_signed) {
  const unsigned from = WidthOf(value->getType());
  if (from != WidthOf(type)) {
    value = b.CreateIntCast(b.CreateBitCast(value, b.getIntNTy(from)), b.getIntNTy(WidthOf(type)),
                            is_signed);
  }
  return b.CreateBitCast(value, type);
}

}  // namespace

llvm::Value* Emitter::ReadRaw(const ptx::Operand& operand) {
  switch (operand.kind) {
    case Kind::kRegister:
      return ReadRegister(operand.index);
    case Kind::kImmediate:
      if (operand.type == ptx::Type::kPred) return getInt1(operand.value != 0);
      return getInt64(operand.value);
    case Kind::kSpecialRegister:
      return ReadSpecialRegister(*this, ptx::SpecialRegisters()[operand.index]);
    case Kind::kVariable:
    case Kind::kFunction: {
      llvm::Value* address = operand.kind == Kind::kVariable
                                 ? AddressOf(*operand.variable)
                                 : unit_.functions.lookup(operand.function);
      if (address == nullptr) break;
      llvm::Type* type = unit_.module.getDataLayout().getIntPtrType(address->getType());
      if (WidthOf(type) == 64 && ptx::Bits(operand.type) < 64 && !unit_.unit.has_short_pointers) {
        Refuse("this address does not fit in 32 bits", "Build with 64-bit pointers.");
      }
      return CreateZExt(CreatePtrToInt(address, type), getInt64Ty());
    }
    case Kind::kList:
      if (operand.index == 1) return Read(operand.elements().front());
      break;
    case Kind::kNone:
    case Kind::kLabel:
      break;
  }
  Refuse("an operand of this instruction has no value");
  return getInt64(0);
}

llvm::Value* Emitter::Read(const ptx::Operand& operand) {
  llvm::Value* value = ReadRaw(operand);
  if (operand.value != 0 && (operand.kind == Kind::kRegister || operand.kind == Kind::kVariable)) {
    llvm::Type* bits = getIntNTy(WidthOf(value->getType()));
    value = CreateAdd(CreateBitCast(value, bits), CreateSExtOrTrunc(getInt64(operand.value), bits));
  }
  value = Resize(*this, value, TypeOf(operand.type), false);
  return operand.negated && operand.type == ptx::Type::kPred ? CreateNot(value) : value;
}

llvm::Value* Emitter::ReadBits(const ptx::Operand& operand) {
  return CreateBitCast(Read(operand), getIntNTy(ptx::Bits(operand.type)));
}

llvm::Value* Emitter::ReadKnown(const ptx::Operand& operand) {
  if (!constants_) constants_.emplace(function_);
  const std::optional<uint32_t> constant = constants_->of(operand);
  return constant ? getInt32(*constant) : ReadBits(operand);
}

Values Emitter::ReadElements(const ptx::Operand& operand) {
  Values values;
  for (const ptx::Operand& element : operand.elements()) values.push_back(Read(element));
  return values;
}

void Emitter::Write(const ptx::Operand& operand, llvm::Value* value) {
  if (operand.kind == Kind::kNone) return;
  if (operand.kind == Kind::kList && operand.index == 1) {
    Write(operand.elements().front(), value);
    return;
  }
  if (operand.kind != Kind::kRegister || WidthOf(value->getType()) != ptx::Bits(operand.type)) {
    Refuse("the result does not fit the destination");
    return;
  }
  llvm::AllocaInst* slot = Register(operand.index);
  CreateStore(Resize(*this, value, slot->getAllocatedType(), ptx::IsSigned(operand.type)), slot);
}

void Emitter::WriteElements(const ptx::Operand& operand, llvm::ArrayRef<llvm::Value*> values) {
  if (operand.kind == Kind::kNone) return;
  if (operand.elements().size() != values.size()) {
    Refuse("the result does not fit the destination");
    return;
  }
  for (size_t i = 0; i < values.size(); ++i) Write(operand.elements()[i], values[i]);
}

llvm::AllocaInst* Emitter::Carry() {
  if (carry_ == nullptr) {
    carry_ = Temporary(getInt1Ty());
    IRBuilder(code_->getEntryBlock().getTerminator()).CreateStore(getFalse(), carry_);
  }
  return carry_;
}

llvm::Value* Emitter::ReadCarry() { return CreateLoad(getInt1Ty(), Carry()); }
void Emitter::WriteCarry(llvm::Value* carry) { CreateStore(carry, Carry()); }

template <typename Predicate>
std::string_view Emitter::Consume(Predicate matches) {
  const auto& modifiers = instruction_->spelling->modifiers;
  for (size_t i = 0; i < modifiers.size(); ++i) {
    if ((consumed_ >> i & 1) == 0 && matches(modifiers[i])) {
      consumed_ |= uint64_t{1} << i;
      return modifiers[i];
    }
  }
  return {};
}

bool Emitter::Has(std::string_view modifier) {
  OneOf({modifier});
  return instruction_->Mentions(modifier);
}

std::string_view Emitter::OneOf(std::initializer_list<std::string_view> modifiers) {
  return Consume([&](std::string_view word) { return llvm::is_contained(modifiers, word); });
}

std::string_view Emitter::StartingWith(std::string_view prefix) {
  return Consume([&](std::string_view word) { return word.starts_with(prefix); });
}

void Emitter::Ignore(std::initializer_list<std::string_view> modifiers) {
  while (!OneOf(modifiers).empty()) {
  }
}

void Emitter::Refuse(std::string reason, std::string hint) {
  ptx::Diagnostic diagnostic{.location = function_.location,
                             .message = std::move(reason),
                             .hint = std::move(hint),
                             .cause = "parameters"};
  if (instruction_ != nullptr) {
    diagnostic.location = instruction_->location;
    diagnostic.cause = instruction_->opcode();
  }
  if (!llvm::is_contained(llvm::map_range(unit_.diagnostics, [](auto& d) { return d.cause; }),
                          diagnostic.cause)) {
    unit_.diagnostics.push_back(std::move(diagnostic));
  }
}

void Emitter::BeginInstruction(const ptx::Instruction& instruction) {
  instruction_ = &instruction;
  consumed_ = 0;
}

void Emitter::EndInstruction() {
  if (const std::string_view left = StartingWith(""); !left.empty()) {
    Refuse("the modifier '." + std::string(left) + "' of '" + std::string(instruction_->opcode()) +
           "' is not supported");
  }
  instruction_ = nullptr;
}

llvm::Value* Emitter::ImportAddress(const ptx::Variable& variable) {
  llvm::Value* slot =
      CreateConstGEP1_32(getInt64Ty(), unit_.import_table, unit_.import_slots.at(&variable));
  const unsigned space = variable.space == ptx::Space::kConst ? kConstantSpace : kGlobalSpace;
  llvm::LoadInst* address = CreateAlignedLoad(getPtrTy(space), slot, llvm::Align(8));
  address->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(getContext(), {}));
  return address;
}

llvm::Value* Emitter::AddressOf(const ptx::Variable& variable) {
  if (variable.space == ptx::Space::kGlobal || variable.space == ptx::Space::kConst) {
    return ImportAddress(variable);
  }
  if (variable.space == ptx::Space::kShared) {
    llvm::GlobalVariable*& global =
        variable.is_dynamic_shared ? unit_.dynamic_shared : unit_.shared_variables[&variable];
    if (global == nullptr) {
      // An external LDS array of size zero is where AMDGPU puts dynamic shared memory.
      const bool dynamic = variable.is_dynamic_shared;
      auto* type =
          llvm::ArrayType::get(getInt8Ty(), dynamic ? 0 : std::max<uint64_t>(variable.size, 1));
      global = new llvm::GlobalVariable(
          unit_.module, type, false,
          dynamic ? llvm::GlobalValue::ExternalLinkage : llvm::GlobalValue::InternalLinkage,
          dynamic ? nullptr : llvm::UndefValue::get(type), "ptxd.shared", nullptr,
          llvm::GlobalValue::NotThreadLocal, kLdsSpace);
    }
    global->setAlignment(std::max(global->getAlign().valueOrOne(), AlignmentOf(variable)));
    return global;
  }
  llvm::Value*& address = addresses_[&variable];
  if (address == nullptr) {
    llvm::AllocaInst* memory = Allocate(llvm::ArrayType::get(getInt8Ty(), variable.size));
    memory->setAlignment(AlignmentOf(variable));
    address = memory;
  }
  return address;
}

llvm::Value* Emitter::CallRuntime(std::string_view name, llvm::Type* result,
                                  llvm::ArrayRef<llvm::Value*> arguments) {
  llvm::SmallVector<llvm::Type*> types;
  for (const llvm::Value* argument : arguments) types.push_back(argument->getType());
  auto* type = llvm::FunctionType::get(result, types, false);
  return CreateCall(unit_.module.getOrInsertFunction(name, type), arguments);
}

llvm::BasicBlock* Emitter::NewBlock() { return llvm::BasicBlock::Create(getContext(), "", code_); }

llvm::BasicBlock* Emitter::BlockOf(uint32_t label) {
  llvm::BasicBlock*& block = blocks_[function_.labels[label]];
  if (block == nullptr) block = NewBlock();
  return block;
}

void Emitter::Jump(llvm::BasicBlock* to) {
  CreateBr(to);
  SetInsertPoint(NewBlock());
}

void Emitter::If(llvm::Value* condition, llvm::function_ref<void()> body) {
  llvm::BasicBlock* then = NewBlock();
  llvm::BasicBlock* after = NewBlock();
  CreateCondBr(condition, then, after);
  SetInsertPoint(then);
  body();
  if (GetInsertBlock()->getTerminator() == nullptr) CreateBr(after);
  after->moveAfter(GetInsertBlock());
  SetInsertPoint(after);
}

void Emitter::DoWhile(llvm::function_ref<llvm::Value*()> body) {
  llvm::BasicBlock* loop = NewBlock();
  CreateBr(loop);
  SetInsertPoint(loop);
  llvm::Value* again = body();
  llvm::BasicBlock* after = NewBlock();
  CreateCondBr(again, loop, after);
  SetInsertPoint(after);
}

llvm::Function* Emitter::Outline(const llvm::Twine& name, llvm::ArrayRef<llvm::Type*> parameters,
                                 llvm::function_ref<Values(const Values&)> body) {
  const auto declare = [&](llvm::Type* result, const llvm::Twine& as) {
    return llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                                  llvm::GlobalValue::InternalLinkage, as, unit_.module);
  };
  // The type of the result is known only afterwards.
  llvm::Function* draft = declare(getVoidTy(), "");
  const InsertPointGuard place(*this);
  llvm::Function* const outer = std::exchange(code_, draft);
  auto registers = std::exchange(registers_, decltype(registers_)());
  auto temporaries = std::exchange(temporaries_, {});
  SetInsertPoint(NewBlock());
  llvm::BasicBlock* start = NewBlock();
  CreateBr(start);
  SetInsertPoint(start);
  const Values results = body(Values(llvm::make_pointer_range(draft->args())));

  const auto types =
      llvm::map_to_vector(results, [](llvm::Value* value) { return value->getType(); });
  code_ = declare(llvm::StructType::get(getContext(), types), name);
  code_->splice(code_->end(), draft);
  for (auto [from, to] : llvm::zip(draft->args(), code_->args())) from.replaceAllUsesWith(&to);
  draft->eraseFromParent();
  CreateAggregateRet(results.data(), results.size());
  Finish();
  registers_ = std::move(registers);
  temporaries_ = std::move(temporaries);
  return std::exchange(code_, outer);
}

void Emitter::Finish() {
  llvm::EliminateUnreachableBlocks(*code_);
  std::erase_if(temporaries_, [](const auto* slot) { return !llvm::isAllocaPromotable(slot); });
  llvm::DominatorTree dominators(*code_);
  llvm::PromoteMemToReg(temporaries_, dominators);
}

}  // namespace ptxd::lower
