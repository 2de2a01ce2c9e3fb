#include "translator/lower/warp_layout.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include <memory>
#include <string>
#include <utility>

#include "translator/lower/matrix/wave_mode.h"
#include "translator/lower/schedule/effects.h"
#include "translator/lower/schedule/pairing.h"
#include "translator/lower/schedule/rendezvous.h"
#include "translator/lower/warp/barrier.h"
#include "translator/lower/warp/geometry.h"
#include "translator/lower/warp/meeting.h"
#include "translator/lower/warp/plan.h"

namespace ptxd::lower {
namespace {

constexpr uint64_t kMaxSparseThreads = 512;

// Zero if the kernel does not say.
uint64_t Threads(const std::array<uint32_t, 3>& block) {
  return std::min<uint64_t>(uint64_t{block[0]} * block[1], 1 << 20) * block[2];
}

bool HasAtMost(const ptx::Unit& unit, uint64_t threads) {
  return llvm::all_of(unit.kernels, [&](const ptx::Function* kernel) {
    return Threads(kernel->required_block) - 1 < threads ||
           Threads(kernel->max_block) - 1 < threads;
  });
}

bool Communicates(const ptx::Unit& unit) {
  bool found = false;
  ForEachInstruction(unit, [&](const ptx::Instruction& in) {
    found = found || schedule::IsBarrier(in) || schedule::MemberMask(in) != nullptr ||
            schedule::Observes(in) || in.opcode() == "membar" || in.opcode() == "fence" ||
            in.opcode() == "nanosleep" || in.opcode().ends_with("mma");
  });
  return found;
}

// All uses of a barrier must agree on where it is kept, so an id in a register may be any.
uint16_t CountedBarriers(const schedule::Program& program) {
  uint16_t counted = 0;
  bool has_unknown_id = false;
  for (const schedule::FlowGraph& graph : program.graphs) {
    for (const ptx::Instruction& in : graph.function.body) {
      if (!schedule::IsBarrier(in)) continue;
      const std::optional<uint32_t> id = graph.definitions.Constant(schedule::BarrierId(in));
      has_unknown_id |= !id;
      if (schedule::BarrierCount(in).is_present()) counted |= 1 << id.value_or(0) % 16;
    }
  }
  return counted != 0 && has_unknown_id ? UINT16_MAX : counted;
}

void PlanMeetings(const schedule::Program& program, std::span<const schedule::Spin> spins,
                  WarpPlan& plan) {
  for (schedule::Group& group : schedule::FindSplitOperations(program)) {
    Meeting& meeting = plan.meetings.emplace_back(Meeting{.members = std::move(group)});
    for (const ptx::Instruction* in : meeting.members) plan.meeting_at[in] = &meeting;
  }
  // With a meeting before each attempt and after each release, the critical section is part of the
  // waiting loop, and the lane that holds the lock runs in every round.
  for (const schedule::Lock& lock : schedule::FindLocks(program, spins)) {
    Meeting& meeting = plan.meetings.emplace_back();
    for (const ptx::Instruction* in : lock.attempts) plan.meeting_before[in] = &meeting;
    for (const ptx::Instruction* in : lock.releases) plan.meeting_after[in] = &meeting;
  }
}

void Refuse(UnitContext& unit, ptx::Location location, std::string message, std::string hint) {
  unit.diagnostics.push_back({.location = location,
                              .message = std::move(message),
                              .hint = std::move(hint),
                              .cause = "wave mode"});
}

void CheckLayout(UnitContext& unit, const std::optional<schedule::Obstacle>& obstacle) {
  if (unit.layout == WarpLayout::kPaired && obstacle && obstacle->is_certain) {
    Refuse(unit, obstacle->instruction->location,
           "wave mode 'paired' cannot run this kernel: " + std::string(obstacle->reason),
           "Use wave mode 'auto' or 'sparse'.");
  }
  for (const ptx::Function* kernel : unit.unit.kernels) {
    const uint64_t threads = Threads(kernel->required_block);
    if (unit.layout != WarpLayout::kSparse || threads <= kMaxSparseThreads) continue;
    const std::string limit =
        "wave mode 'sparse' allows 512 threads in a block, and the kernel requires " +
        std::to_string(threads);
    if (obstacle) {
      Refuse(unit, obstacle->instruction->location,
             std::string(obstacle->reason) + ", but " + limit,
             "Use a smaller block, or wave mode 'paired' if warps 2n and 2n+1 never part.");
    } else {
      Refuse(unit, kernel->location, limit, "Use wave mode 'auto' or 'paired'.");
    }
  }
}

void YieldIfPlanned(Emitter& e, Meeting* meeting) {
  if (meeting != nullptr) Yield(e, *meeting);
}

}  // namespace

void ChooseWarpLayout(UnitContext& unit, std::optional<WarpLayout> forced) {
  unit.warp_plan = std::make_shared<WarpPlan>();
  WarpPlan& plan = *unit.warp_plan;
  std::optional<schedule::Obstacle> obstacle;
  bool gains_from_sparse = false;
  if (Communicates(unit.unit)) {
    const schedule::Program program(unit.unit, plan.definitions);
    const std::vector<schedule::Spin> spins = schedule::FindSpins(program);
    plan.counted_barriers = CountedBarriers(program);
    PlanMeetings(program, spins, plan);
    for (const ptx::Instruction* branch : schedule::BranchesBefore(program, spins)) {
      plan.branches_before_spins.insert(branch);
    }
    if (!unit.target.is_rdna() && !HasAtMost(unit.unit, 32)) {
      obstacle = schedule::FindObstacleToPairing(program, spins);
    }
    gains_from_sparse = !unit.target.is_rdna() && HasAtMost(unit.unit, kMaxSparseThreads) &&
                        matrix::GainsFromSparse(unit, program);
  }
  const WarpLayout best = obstacle || gains_from_sparse ? WarpLayout::kSparse : WarpLayout::kPaired;
  unit.layout = unit.target.is_rdna() ? WarpLayout::kWave32 : forced.value_or(best);
  CheckLayout(unit, obstacle);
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

void EmitBeforeInstruction(Emitter& e, const ptx::Instruction& in) {
  // LLVM would turn `if (p) write; if (!p) spin;` into two arms, which may run in either order.
  if (e.unit().warp_plan->branches_before_spins.contains(&in)) {
    e.CreateIntrinsic(llvm::Intrinsic::amdgcn_wave_barrier, {}, {});
  }
  YieldIfPlanned(e, e.unit().warp_plan->meeting_before.lookup(&in));
}

void EmitAfterInstruction(Emitter& e, const ptx::Instruction& in) {
  YieldIfPlanned(e, e.unit().warp_plan->meeting_after.lookup(&in));
}

}  // namespace ptxd::lower
