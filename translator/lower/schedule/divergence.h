// Where the threads of a wave, or of a warp, may take different paths.
#pragma once

#include <bitset>
#include <optional>
#include <vector>

#include "translator/lower/schedule/dependence.h"
#include "translator/lower/schedule/program.h"

namespace ptxd::lower::schedule {

// See FindDependence for `matters`.
std::vector<FunctionDependence> DivergenceInWave(const Program& program, InstructionTest matters);
std::vector<FunctionDependence> DivergenceInWarp(const Program& program, InstructionTest matters);
// Only by conditions that are functions of the thread's number and the block's shape.
std::vector<FunctionDependence> DivergenceByNumber(const Program& program, InstructionTest matters);

// The warps that have a thread which enters the block. Nothing unless it starts an arm (see
// FlowGraph::StartsArm) whose condition is a simple function of the thread's number.
std::optional<std::bitset<32>> WarpsEntering(const Program& program, const FlowGraph& graph,
                                             uint32_t arm);

}  // namespace ptxd::lower::schedule
