#include "translator/lower/matrix/wave_mode.h"

#include <llvm/ADT/STLExtras.h>

#include "translator/lower/matrix/hardware.h"
#include "translator/lower/schedule/divergence.h"

namespace ptxd::lower::matrix {

bool GainsFromSparse(const UnitContext& unit, const schedule::Program& program) {
  const auto is_product = [&](const ptx::Instruction& in) {
    if (in.opcode() != "mma" && in.opcode() != "wmma.mma") return false;
    return !in.Mentions("m8n8k4") && HardwareTakes(unit.target, in.type(1));
  };
  bool found = false;
  ForEachInstruction(unit.unit, [&](const ptx::Instruction& in) { found |= is_product(in); });
  if (!found) return false;
  const auto divergences = DivergenceInWave(program, [](const ptx::Instruction& in) {
    return !llvm::is_contained({"bra", "ret", "exit", "trap"}, in.opcode());
  });
  for (const auto [graph, divergence] : llvm::zip(program.graphs, divergences)) {
    const schedule::BlockSet blocks = graph.Find(is_product);
    for (uint32_t b = 0; b < graph.size(); ++b) {
      if (blocks[b] && (divergence.controlled[b] || !graph.function.is_kernel)) return true;
    }
  }
  return false;
}

}  // namespace ptxd::lower::matrix
