#include "translator/lower/warp_layout.h"

#include "translator/lower/warp/barrier.h"
#include "translator/lower/warp/geometry.h"
#include "translator/lower/warp/plan.h"

namespace ptxd::lower {

void ChooseWarpLayout(UnitContext& unit, std::optional<WarpLayout> forced) {
  unit.warp_plan = std::make_shared<WarpPlan>();
  ForEachInstruction(unit.unit, [&](const ptx::Instruction& in) {
    if (in.opcode() != "bar" && in.opcode() != "barrier") return;
    if (in[in.Mentions("red") ? 2 : 1].is_present()) unit.warp_plan->counted_barriers = 0xffff;
  });
  unit.layout = unit.target.is_rdna() ? WarpLayout::kWave32 : forced.value_or(WarpLayout::kPaired);
}

void EmitKernelPrologue(Emitter& e) {
  if (e.unit().layout == WarpLayout::kSparse) {
    llvm::BasicBlock* body = e.NewBlock();
    e.CreateCondBr(HoldsThread(e), body, e.return_block());
    e.SetInsertPoint(body);
  }
  EmitBarrierSetUp(e);
}

void EmitThreadExit(Emitter& e) { EmitBarrierExit(e); }

}  // namespace ptxd::lower
