#include "translator/lower/schedule/pairing.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <bitset>
#include <utility>
#include <vector>

#include "translator/lower/schedule/divergence.h"
#include "translator/lower/schedule/effects.h"

namespace ptxd::lower::schedule {
namespace {

// Each spin takes a walk over its function. A unit with more is not examined, and is not paired.
constexpr size_t kMaxSpins = 256;

const std::bitset<32> kEvenWarps = 0x55555555;

bool ShareWave(std::bitset<32> a, std::bitset<32> b) {
  return (((a & b >> 1) | (b & a >> 1)) & kEvenWarps).any();
}

// A branch whose arms lead to different barriers, neither of which follows the other.
void CheckArms(const Program& program, const FlowGraph& graph, const FunctionDependence& divergence,
               InstructionTest synchronizes, std::vector<Obstacle>& obstacles) {
  const BlockSet barriers = graph.Find(synchronizes);
  // For each block, the earliest barrier from it on. Node b + 1 is below the one that follows b.
  std::vector<uint32_t> first(graph.size(), kNone);
  std::vector<Nodes> before(graph.size() + 1);
  for (uint32_t b = graph.size(); b-- > 0;) {
    for (const uint32_t to : graph.blocks[b].successors) {
      if (to > b) first[b] = std::min(first[b], first[to]);
    }
    if (!barriers[b]) continue;
    before[first[b] == kNone ? 0 : first[b] + 1].push_back(b + 1);
    first[b] = b;
  }
  const Tree order = Skeleton(program.context, before).Dominators();
  for (uint32_t b = 0; b < graph.size(); ++b) {
    if (!divergence.splits[b] || first[b] == kNone) continue;
    const uint32_t cycle = graph.cycles.innermost[b];
    const Nodes& arms = graph.blocks[b].successors;
    const auto stays = [&](uint32_t to) { return cycle == kNone || graph.cycles.Holds(cycle, to); };
    const auto is_apart = [&](uint32_t to) {
      return to > b && first[to] != kNone && !order.Covers(first[to] + 1, first[b] + 1);
    };
    if (llvm::count_if(arms, stays) < 2 || llvm::none_of(arms, is_apart)) continue;
    const auto one = WarpsEntering(program, graph, arms[0]);
    const auto other = WarpsEntering(program, graph, arms[1]);
    const bool is_certain = one && other && ShareWave(*one & ~*other, *other & ~*one);
    obstacles.push_back({&graph.blocks[first[b]].code[0],
                         is_certain ? "warps reach a barrier at different instructions"
                                    : "warps may reach a barrier at different instructions",
                         is_certain});
  }
}

// A barrier also waits for a warp to end. In a pair, that warp's last writes could come later.
std::optional<Obstacle> FindWriteBeforeExit(const FlowGraph& graph,
                                            const FunctionDependence& divergence,
                                            InstructionTest synchronizes) {
  const auto always = [](uint32_t, uint32_t) { return true; };
  const BlockSet waits = graph.Leading(graph.Find(synchronizes), always);
  const auto writes_shared = [](const ptx::Instruction& in) {
    return Publishes(in) && (in.Mentions("shared") || in.Mentions("shared::cta"));
  };
  const BlockSet writes = graph.Leading(graph.Find(writes_shared), always);
  for (uint32_t b = 0; b < graph.size(); ++b) {
    const auto leaves = [&](uint32_t to) { return !waits[to] && writes[to]; };
    if (waits[b] && divergence.splits[b] && llvm::any_of(graph.blocks[b].successors, leaves)) {
      return Obstacle{graph.blocks[b].branch,
                      "a warp may write shared memory and end while another is at a barrier"};
    }
  }
  return std::nullopt;
}

// PTX has all threads execute an aligned barrier alike. We believe that of a loop from %tid to some
// bound, but not where the code plainly gives warps different roles, which NVIDIA's GPUs allow.
void CheckBarriers(const Program& program, std::vector<Obstacle>& obstacles) {
  const auto is_barrier = [](const ptx::Instruction& in) { return IsBarrier(in); };
  const auto is_unaligned = [](const ptx::Instruction& in) { return IsUnalignedBarrier(in); };
  const ThroughCalls synchronizes(program, is_barrier);
  const ThroughCalls may_be_unaligned(program, is_unaligned);
  const std::vector<FunctionDependence> divergences = DivergenceInWave(program, synchronizes);
  const std::vector<FunctionDependence> roles = DivergenceByNumber(program, synchronizes);
  for (const auto [graph, divergence, role] : llvm::zip(program.graphs, divergences, roles)) {
    CheckArms(program, graph, divergence, synchronizes, obstacles);
    for (uint32_t b = 0; b < graph.size(); ++b) {
      const std::span<const ptx::Instruction> code = graph.blocks[b].code;
      if (code.empty() || !synchronizes(code[0])) continue;
      if (IsBarrier(code[0]) && !IsFullBarrier(code[0])) {
        obstacles.push_back({&code[0], "this barrier may hold only some of the warps"});
      } else if ((may_be_unaligned(code[0]) ? divergence : role).controlled[b]) {
        obstacles.push_back({&code[0], "warps may reach this barrier at different times"});
      }
    }
    if (const auto write = FindWriteBeforeExit(graph, divergence, synchronizes)) {
      obstacles.push_back(*write);
    }
  }
}

// While one warp spins, the other warp of its wave stands still where their paths parted. That is
// harmless if it would write nothing before the next barrier, which it could not pass anyway.
class SpinCheck {
 public:
  SpinCheck(const Program& program, const FlowGraph& graph, const FunctionDependence& divergence)
      : graph_(graph), divergence_(divergence), lone_arm_(graph.size(), kNone) {
    stops_ = graph.Find(IsFullBarrier);
    BlockSet writes = graph.Find(
        [](const ptx::Instruction& in) { return Publishes(in) || in.opcode() == "call"; });
    for (uint32_t b = 1; b < graph.size(); ++b) {
      if (graph.blocks[b].returns) writes[b] = true;
      lone_arm_[b] = lone_arm_[graph.dominators.parent[b]];
      if (lone_arm_[b] != kNone) continue;
      const auto warps = WarpsEntering(program, graph, b);
      if (warps && !ShareWave(*warps, *warps)) lone_arm_[b] = b;
    }
    writes_ahead_ = Preceding(std::move(writes));
  }

  std::optional<Obstacle> Check(const Spin& spin) const {
    BlockSet loop(graph_.size());
    for (uint32_t b = 0; b < graph_.size(); ++b) loop[b] = graph_.cycles.Holds(spin.cycle, b);
    if (!MayHoldBackWrite(spin.cycle, loop)) return std::nullopt;
    if (TakesTurns(spin)) {
      return Obstacle{spin.polls[0], "warps wait for each other in this loop", true};
    }
    return Obstacle{spin.polls[0], "warps may wait for each other in this loop"};
  }

 private:
  // The blocks that lead to the set with no barrier on the way.
  BlockSet Preceding(BlockSet set) const {
    return graph_.Leading(std::move(set), [&](uint32_t from, uint32_t) { return !stops_[from]; });
  }

  bool MayHoldBackWrite(uint32_t header, const BlockSet& loop) const {
    const BlockSet window = Preceding(loop);
    // What the other warp does in a caller is not known.
    if (window[0] && !graph_.function.is_kernel) return true;
    const bool may_nest = graph_.HasSeveralLatches(header);
    const BlockSet runs_first = graph_.Leading(
        loop, [&](uint32_t from, uint32_t to) { return from < to && !stops_[from]; });
    for (uint32_t b = 0; b < graph_.size(); ++b) {
      if (!window[b] || !divergence_.splits[b]) continue;
      if (lone_arm_[b] != kNone && lone_arm_[b] == lone_arm_[header]) continue;
      for (const uint32_t to : graph_.blocks[b].successors) {
        if (loop[b] && loop[to]) {
          if (may_nest && writes_ahead_[to]) return true;
          continue;
        }
        // A cycle that does not hold the spin ends before it starts.
        const bool waits_for_spin = to <= b ? graph_.cycles.Holds(to, header) : !runs_first[to];
        if (waits_for_spin && writes_ahead_[to]) return true;
      }
    }
    return false;
  }

  // Several warps of a wave poll a word of shared memory, and each stores to it on leaving.
  bool TakesTurns(const Spin& spin) const {
    const ptx::Instruction& poll = *spin.polls[0];
    if (poll.opcode() != "ld" || !poll.Mentions("shared") || lone_arm_[spin.cycle] != kNone) {
      return false;
    }
    const Nodes& successors = graph_.blocks[graph_.BlockOf(poll)].successors;
    return llvm::is_contained(successors, spin.cycle) && llvm::any_of(successors, [&](uint32_t to) {
             return to != spin.cycle &&
                    llvm::any_of(graph_.blocks[to].code, [&](const ptx::Instruction& in) {
                      return in.opcode() == "st" && SameAddress(graph_.definitions, in, poll);
                    });
           });
  }

  const FlowGraph& graph_;
  const FunctionDependence& divergence_;
  // For each block, the outermost arm around it that no two warps of a wave enter, or kNone.
  std::vector<uint32_t> lone_arm_;
  BlockSet stops_;
  BlockSet writes_ahead_;
};

void CheckSpins(const Program& program, std::span<const Spin> spins,
                std::vector<Obstacle>& obstacles) {
  if (spins.empty()) return;
  if (spins.size() > kMaxSpins) {
    obstacles.push_back({spins[0].polls[0], "warps may wait for each other in this loop"});
    return;
  }
  const std::vector<FunctionDependence> divergences =
      DivergenceInWave(program, [](const ptx::Instruction&) { return true; });
  std::vector<std::optional<SpinCheck>> checks(program.graphs.size());
  for (const Spin& spin : spins) {
    std::optional<SpinCheck>& check = checks[spin.graph];
    if (!check) check.emplace(program, program.graphs[spin.graph], divergences[spin.graph]);
    if (const auto obstacle = check->Check(spin)) obstacles.push_back(*obstacle);
  }
}

}  // namespace

std::optional<Obstacle> FindObstacleToPairing(const Program& program, std::span<const Spin> spins) {
  std::vector<Obstacle> obstacles;
  CheckBarriers(program, obstacles);
  CheckSpins(program, spins, obstacles);
  if (obstacles.empty()) return std::nullopt;
  const auto certain = llvm::find_if(obstacles, [](const Obstacle& o) { return o.is_certain; });
  return certain != obstacles.end() ? *certain : obstacles[0];
}

}  // namespace ptxd::lower::schedule
