#include "translator/lower/schedule/effects.h"

#include <llvm/ADT/STLExtras.h>

#include <string_view>

namespace ptxd::lower::schedule {

bool IsBarrier(const ptx::Instruction& in) {
  return in.opcode() == "bar" || in.opcode() == "barrier";
}

bool IsFullBarrier(const ptx::Instruction& in) {
  return IsBarrier(in) && !BarrierCount(in).is_present();
}

bool IsUnalignedBarrier(const ptx::Instruction& in) {
  return in.opcode() == "barrier" && !in.Mentions("aligned");
}

const ptx::Operand& BarrierId(const ptx::Instruction& barrier) {
  return barrier[barrier.Mentions("red") ? 1 : 0];
}

const ptx::Operand& BarrierCount(const ptx::Instruction& barrier) {
  return barrier[barrier.Mentions("red") ? 2 : 1];
}

const ptx::Operand* MemberMask(const ptx::Instruction& in) {
  const std::string_view opcode = in.opcode();
  const bool has_mask = opcode == "match" || opcode == "redux" || opcode == "elect" ||
                        opcode == "bar.warp.sync" ||
                        ((opcode == "shfl" || opcode == "vote") && in.Mentions("sync"));
  return has_mask ? &in.operands.back() : nullptr;
}

// The matrix instructions are those that are `.sync` besides.
bool CrossesLanes(const ptx::Instruction& in) {
  const std::string_view opcode = in.opcode();
  return opcode == "shfl" || opcode == "vote" || opcode == "activemask" ||
         (in.Mentions("sync") && !IsBarrier(in)) || opcode.ends_with(".sync");
}

bool MayBeInBlock(const ptx::Instruction& in) {
  return llvm::none_of(in.spelling->modifiers, [](std::string_view modifier) {
    return modifier == "global" || modifier == "const" || modifier.starts_with("param");
  });
}

bool Publishes(const ptx::Instruction& in) {
  const std::string_view opcode = in.opcode();
  if (opcode == "st") {
    return llvm::none_of(in.spelling->modifiers, [](std::string_view modifier) {
      return modifier == "local" || modifier.starts_with("param");
    });
  }
  if (opcode.starts_with("mbarrier.")) return !opcode.ends_with("_wait");
  return opcode == "atom" || opcode == "red" || opcode == "stmatrix" || opcode == "st.bulk" ||
         opcode.starts_with("wmma.store") ||
         (opcode.starts_with("cp.") && in.operands.size() > 1) ||
         opcode == "cp.async.mbarrier.arrive" || (IsBarrier(in) && in.Mentions("arrive"));
}

bool Observes(const ptx::Instruction& in) {
  const std::string_view opcode = in.opcode();
  if (opcode == "ld") {
    return !in.Mentions("local") && (in.Mentions("volatile") || in.Mentions("relaxed") ||
                                     in.Mentions("acquire") || in.Mentions("cv"));
  }
  return opcode == "atom" || (opcode.starts_with("mbarrier.") && opcode.ends_with("_wait"));
}

}  // namespace ptxd::lower::schedule
