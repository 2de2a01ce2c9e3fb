// Which branches of a program depend on chosen instructions, through data, control and calls.
//
// A register is one value for the whole function, which is exact for a compiler's PTX and errs
// towards dependence for PTX that reuses registers. A function's shared and local memory is one
// value too, which only the loads that ask for it depend on.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include <cstdint>
#include <vector>

#include "translator/lower/schedule/program.h"

namespace ptxd::lower::schedule {

// What an instruction's results depend on, besides its guard and the branches that lead to it.
enum class Flow : uint8_t { kNothing, kOperands, kOperandsAndMemory, kSource };

struct FunctionDependence {
  // The blocks whose branch depends on a source.
  BlockSet splits;
  // The blocks that run, or run again, only if such a branch goes a certain way.
  BlockSet controlled;
};

// One for each of the program's graphs. A path that leads to no instruction that `matters` counts
// as the thread's end: a branch to it controls nothing, and nothing on it is looked at.
std::vector<FunctionDependence> FindDependence(
    const Program& program, InstructionTest matters,
    llvm::function_ref<Flow(const FlowGraph&, const ptx::Instruction&)> flow);

}  // namespace ptxd::lower::schedule
