#include "translator/lower/matrix/movement.h"

#include "translator/lower/matrix/words.h"
#include "translator/lower/warp/primitives.h"

namespace ptxd::lower {
namespace {

// The arguments are the address and whether to transpose.
constexpr llvm::StringLiteral kPending = "load";

// A generic address must be one of shared memory here, so its low half is the offset into LDS.
llvm::Value* ConsumeAddress(Emitter& e, const ptx::Operand& address) {
  e.Ignore({"sync", "aligned", "m8n8", "x1", "x2", "x4", "shared", "shared::cta"});
  return e.CreateTrunc(e.ReadBits(address), e.getInt32Ty());
}

}  // namespace

namespace matrix {

std::optional<PendingLoad> PendingLoad::Of(llvm::Value* value) {
  llvm::CallInst* call = AsPending(value, kPending);
  if (call == nullptr) return std::nullopt;
  return PendingLoad{call};
}

bool PendingLoad::transposed() const {
  return llvm::cast<llvm::ConstantInt>(call->getArgOperand(1))->isOne();
}

}  // namespace matrix

void LowerLdmatrix(Emitter& e, const ptx::Instruction& in) {
  llvm::Value* address = ConsumeAddress(e, in[1]);
  const unsigned count = in[0].elements().size();
  e.WriteElements(in[0], matrix::CallPending(e, kPending + llvm::Twine(count), count,
                                             {address, e.getInt1(e.Has("trans"))},
                                             llvm::MemoryEffects::readOnly()));
}

void LowerStmatrix(Emitter& e, const ptx::Instruction& in) {
  matrix::Mover mover(e);
  matrix::SharedTile tile{.address = ConsumeAddress(e, in[0])};
  const bool transposed = e.Has("trans");
  SyncWarp(e);
  for (llvm::Value* word : e.ReadElements(in[1])) {
    mover.Store(tile, transposed ? mover.Transpose(word) : word);
    ++tile.index;
  }
  SyncWarp(e);
}

void LowerMovmatrix(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"sync", "aligned", "m8n8", "trans"});
  e.Write(in[0], matrix::Mover(e).Transpose(e.Read(in[1])));
}

}  // namespace ptxd::lower
