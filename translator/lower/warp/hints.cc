// Instructions that change no result.
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include "translator/lower/emitter.h"

namespace ptxd::lower {

// A kernel starts only when those before it have ended, its registers are fixed, no event is
// counted, and a bulk copy is complete when its instruction is.
void LowerSchedulingHint(Emitter& e, const ptx::Instruction& /*in*/) {
  e.Ignore({"launch_dependents", "wait", "inc", "dec", "sync", "aligned", "mask", "read", "L2",
            "global", "L2::cache_hint"});
}

// PTX allows any time from 0 to twice the request, and at most 1 ms. One nap is about 192 cycles.
void LowerNanosleep(Emitter& e, const ptx::Instruction& in) {
  constexpr uint32_t kMaxNanoseconds = 1'000'000;
  llvm::Value* left = e.Temporary(e.getInt32Ty());
  e.CreateStore(
      e.CreateBinaryIntrinsic(llvm::Intrinsic::umin, e.Read(in[0]), e.getInt32(kMaxNanoseconds)),
      left);
  e.DoWhile([&] {
    e.CreateIntrinsic(llvm::Intrinsic::amdgcn_s_sleep, {}, {e.getInt32(3)});
    llvm::Value* rest = e.CreateSub(e.CreateLoad(e.getInt32Ty(), left), e.getInt32(200));
    e.CreateStore(rest, left);
    return e.CreateICmpSGT(rest, e.getInt32(0));
  });
}

}  // namespace ptxd::lower
