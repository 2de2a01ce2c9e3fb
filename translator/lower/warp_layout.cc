#include "translator/lower/warp_layout.h"

#include "translator/lower/warp/geometry.h"

namespace ptxd::lower {

void ChooseWarpLayout(UnitContext& unit, std::optional<WarpLayout> forced) {
  unit.layout = unit.target.is_rdna() ? WarpLayout::kWave32 : forced.value_or(WarpLayout::kPaired);
}

void EmitKernelPrologue(Emitter& e) {
  if (e.unit().layout != WarpLayout::kSparse) return;
  llvm::BasicBlock* body = e.NewBlock();
  e.CreateCondBr(HoldsThread(e), body, e.return_block());
  e.SetInsertPoint(body);
}

void EmitThreadExit(Emitter& /*e*/) {}

}  // namespace ptxd::lower
