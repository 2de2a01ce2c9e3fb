#include "translator/lower/schedule/rendezvous.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/STLExtras.h>

#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>

#include "translator/lower/schedule/divergence.h"
#include "translator/lower/schedule/effects.h"

namespace ptxd::lower::schedule {
namespace {

// Each lock takes a walk over its function.
constexpr size_t kMaxLocks = 256;

template <typename Map>
void AddGroups(Map& map, std::vector<Group>& groups) {
  for (auto& [key, group] : map) {
    if (group.size() > 1) groups.push_back(std::move(group));
  }
}

// A spelling with a member mask, which is a constant or the result of an instruction. The lanes of
// a mask execute the same sequence of one kind, whatever their paths, so those that gather at a
// shared block belong together.
using Kind = std::tuple<const ptx::Spelling*, uint64_t, const ptx::Instruction*>;

std::optional<Kind> KindOf(const FlowGraph& graph, const ptx::Instruction& in) {
  const ptx::Operand* mask = MemberMask(in);
  if (mask == nullptr) return std::nullopt;
  if (const auto lanes = graph.definitions.Constant(*mask))
    return Kind(in.spelling, *lanes, nullptr);
  const ptx::Instruction* origin = graph.definitions.Origin(*mask);
  return origin != nullptr ? std::optional(Kind(in.spelling, 0, origin)) : std::nullopt;
}

// The collectives in the arms of a function's branches. A set of kinds is a word of bits.
class Arms {
 public:
  explicit Arms(const FlowGraph& graph) : graph_(graph), shared_(graph.size()) {
    std::vector<uint64_t> below(graph.size());
    std::vector<uint64_t> in_some_arm(graph.size());
    for (uint32_t b = graph.size() - 1; b > 0; --b) {
      for (const ptx::Instruction& in : graph.blocks[b].code) {
        if (const auto kind = KindOf(graph, in)) below[b] |= Bit(*kind);
      }
      const uint32_t parent = graph.dominators.parent[b];
      below[parent] |= below[b];
      if (!IsArm(b)) continue;
      shared_[parent] |= in_some_arm[parent] & below[b];
      in_some_arm[parent] |= below[b];
    }
  }

  bool empty() const { return llvm::all_equal(shared_) && shared_[0] == 0; }

  // Each collective joins the group of the outermost branch that splits it from its like.
  void Collect(const BlockSet& splits, std::vector<Group>& groups) {
    struct Scope {
      uint32_t branch;
      uint64_t kinds;
      uint32_t outer;
    };
    std::vector<Scope> scopes = {{kNone, 0, 0}};
    std::vector<uint32_t> scope_of(graph_.size());
    llvm::MapVector<std::pair<uint32_t, Kind>, Group> found;
    for (uint32_t b = 1; b < graph_.size(); ++b) {
      const uint32_t parent = graph_.dominators.parent[b];
      const uint64_t known = scopes[scope_of[parent]].kinds;
      scope_of[b] = scope_of[parent];
      if (splits[parent] && (shared_[parent] & ~known) != 0 && IsArm(b)) {
        scopes.push_back({parent, known | shared_[parent], scope_of[parent]});
        scope_of[b] = scopes.size() - 1;
      }
      for (const ptx::Instruction& in : graph_.blocks[b].code) {
        const std::optional<Kind> kind = KindOf(graph_, in);
        if (!kind) continue;
        uint32_t branch = kNone;
        for (uint32_t s = scope_of[b]; (scopes[s].kinds & Bit(*kind)) != 0; s = scopes[s].outer) {
          branch = scopes[s].branch;
        }
        if (branch != kNone) found[{branch, *kind}].push_back(&in);
      }
    }
    AddGroups(found, groups);
  }

 private:
  uint64_t Bit(const Kind& kind) {
    return uint64_t{1} << bits_.try_emplace(kind, bits_.size()).first->second % 64;
  }

  // What follows a loop is no arm of the branch that leaves it.
  bool IsArm(uint32_t b) const {
    const uint32_t cycle = graph_.cycles.innermost[graph_.dominators.parent[b]];
    return graph_.StartsArm(b) && (cycle == kNone || graph_.cycles.Holds(cycle, b));
  }

  const FlowGraph& graph_;
  llvm::DenseMap<Kind, size_t> bits_;
  // For each block, the kinds in more than one arm of its branch.
  std::vector<uint64_t> shared_;
};

void FindSplitCollectives(const Program& program, std::vector<Group>& groups) {
  const auto has_mask = [](const ptx::Instruction& in) { return MemberMask(in) != nullptr; };
  std::vector<FunctionDependence> divergences;
  for (size_t g = 0; g < program.graphs.size(); ++g) {
    Arms arms(program.graphs[g]);
    if (arms.empty()) continue;
    if (divergences.empty()) {
      divergences = DivergenceInWarp(program, ThroughCalls(program, has_mask));
    }
    arms.Collect(divergences[g].splits, groups);
  }
}

// If lanes may part around one such barrier, any of the function's may be its counterpart.
void FindSplitBarriers(const Program& program, std::vector<Group>& groups) {
  const auto is_unaligned = [](const ptx::Instruction& in) { return IsUnalignedBarrier(in); };
  std::vector<FunctionDependence> divergences;
  for (size_t g = 0; g < program.graphs.size(); ++g) {
    const FlowGraph& graph = program.graphs[g];
    if (llvm::count_if(graph.function.body, is_unaligned) < 2) continue;
    if (divergences.empty()) {
      divergences = DivergenceInWarp(program, ThroughCalls(program, is_unaligned));
    }
    llvm::MapVector<std::tuple<const ptx::Spelling*, uint32_t, unsigned>, Group> found;
    bool lanes_may_part = false;
    for (uint32_t b = 0; b < graph.size(); ++b) {
      for (const ptx::Instruction& in :
           llvm::make_filter_range(graph.blocks[b].code, is_unaligned)) {
        lanes_may_part |= divergences[g].controlled[b];
        const uint32_t id = graph.definitions.Constant(BarrierId(in)).value_or(16);
        found[{in.spelling, id, BarrierCount(in).is_present()}].push_back(&in);
      }
    }
    if (lanes_may_part) AddGroups(found, groups);
  }
}

std::optional<Lock> FindLock(const FlowGraph& graph, const Spin& spin, InstructionTest gathers) {
  const auto attempt =
      llvm::find_if(spin.polls, [](const ptx::Instruction* in) { return in->opcode() == "atom"; });
  if (attempt == spin.polls.end()) return std::nullopt;
  // A release is out of reach if something collective, or the next lock's attempt, may come first.
  BlockSet blocked = graph.Find(gathers);
  Lock lock{.attempts = spin.polls};
  for (uint32_t b = spin.cycle; b < graph.size(); ++b) {
    if (!graph.dominators.Covers(spin.cycle, b)) continue;
    for (const uint32_t from : graph.blocks[b].predecessors) {
      if (b != spin.cycle && blocked[from]) blocked[b] = true;
    }
    const uint32_t cycle = graph.cycles.innermost[b];
    if (blocked[b] && graph.cycles.Holds(spin.cycle, b)) return std::nullopt;
    if (blocked[b] || (cycle != kNone && !graph.cycles.Holds(cycle, spin.cycle))) continue;
    for (const ptx::Instruction& in : graph.blocks[b].code) {
      if (&in == *attempt || !Publishes(in) || !SameAddress(graph.definitions, in, **attempt)) {
        continue;
      }
      std::erase(lock.attempts, &in);
      lock.releases.push_back(&in);
      if (!graph.cycles.Holds(spin.cycle, b)) blocked[b] = true;
      break;
    }
  }
  return lock.releases.empty() ? std::nullopt : std::optional(lock);
}

}  // namespace

std::vector<Group> FindSplitOperations(const Program& program) {
  std::vector<Group> groups;
  FindSplitCollectives(program, groups);
  FindSplitBarriers(program, groups);
  return groups;
}

std::vector<Lock> FindLocks(const Program& program, std::span<const Spin> spins) {
  if (spins.empty()) return {};
  const auto is_collective = [](const ptx::Instruction& in) {
    return IsBarrier(in) || CrossesLanes(in);
  };
  const ThroughCalls gathers(program, is_collective);
  std::vector<Lock> locks;
  llvm::DenseSet<const ptx::Instruction*> taken;
  const auto is_taken = [&](const ptx::Instruction* in) { return taken.contains(in); };
  for (const Spin& spin : spins.first(std::min(spins.size(), kMaxLocks))) {
    std::optional<Lock> lock = FindLock(program.graphs[spin.graph], spin, gathers);
    if (!lock || llvm::any_of(lock->attempts, is_taken) || llvm::any_of(lock->releases, is_taken)) {
      continue;
    }
    taken.insert(lock->attempts.begin(), lock->attempts.end());
    taken.insert(lock->releases.begin(), lock->releases.end());
    locks.push_back(std::move(*lock));
  }
  return locks;
}

}  // namespace ptxd::lower::schedule
