// What the functions of one unit share while they are lowered.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Module.h>

#include <vector>

#include "proto/object_info.h"
#include "proto/target.h"
#include "translator/ptx/module.h"

namespace ptxd::lower {

// AMDGPU's address spaces.
inline constexpr unsigned kFlatSpace = 0;
inline constexpr unsigned kGlobalSpace = 1;
inline constexpr unsigned kLdsSpace = 3;
inline constexpr unsigned kConstantSpace = 4;
inline constexpr unsigned kPrivateSpace = 5;

// How to lower a unit.
struct Plan {
  WarpLayout layout = WarpLayout::kWave32;
  // Whether its sites are functions of their own, as the lane scheduler needs them.
  bool outlines_sites = false;
};

struct UnitContext {
  const ptx::Unit& unit;
  const Target& target;
  llvm::Module& module;
  WarpLayout layout = WarpLayout::kWave32;
  bool outlines_sites = false;
  // Whether it has products, and a second copy of a warp could run beside the first, unnoticed.
  // That lets one warp use all of a wave's matrix unit. A sparse wave then always has such a twin.
  bool allows_twins = false;
  // Bit i is set if barrier i may be given a thread count.
  uint16_t counted_barriers = 0;
  // Whether the unit runs with the hardware flushing f32 denormals.
  bool flushes_f32 = false;
  // Whether a device function has `exit`. Each then also returns whether its thread has ended.
  bool functions_exit = false;
  // Whether a generic address may point to shared or local memory.
  bool has_windows = false;

  llvm::DenseMap<const ptx::Function*, llvm::Function*> functions{0};
  llvm::DenseMap<const ptx::Variable*, llvm::GlobalVariable*> shared_variables{0};
  llvm::GlobalVariable* dynamic_shared = nullptr;
  llvm::GlobalVariable* import_table = nullptr;
  llvm::DenseMap<const ptx::Variable*, unsigned> import_slots{0};

  // Whether lanes 32 to 63 of a wave may be active.
  bool has_upper_half() const {
    return layout == WarpLayout::kPaired || (layout == WarpLayout::kSparse && allows_twins);
  }

  std::vector<ptx::Diagnostic> diagnostics;
  // Whether a product had to do without the matrix unit, for the sake of the wave's other warp.
  bool gains_from_sparse = false;
};

// Calls `visit(instruction)` on every instruction of the unit.
template <typename Visit>
void ForEachInstruction(const ptx::Unit& unit, Visit visit) {
  for (const auto* functions : {&unit.kernels, &unit.functions}) {
    for (const ptx::Function* function : *functions) {
      if (!function->diagnostics.empty()) continue;
      for (const ptx::Instruction& instruction : function->body) visit(instruction);
    }
  }
}

}  // namespace ptxd::lower
