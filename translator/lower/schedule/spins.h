// Loops that wait for another thread's write.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "translator/lower/schedule/program.h"

namespace ptxd::lower::schedule {

struct Spin {
  // Into Program::graphs.
  uint32_t graph;
  // The cycle's header.
  uint32_t cycle;
  // The reads in it that may see the write, and calls that lead to such reads.
  std::vector<const ptx::Instruction*> polls;
};

// A loop spins if such a read decides when it ends, unless each round passes a barrier or gets on
// by itself: it retries a compare-and-swap with what it has read, probes another slot, or takes a
// ticket.
std::vector<Spin> FindSpins(const Program& program);

// The branches that lead to a spin with no barrier on the way.
std::vector<const ptx::Instruction*> BranchesBefore(const Program& program,
                                                    std::span<const Spin> spins);

// Whether two instructions that read or write memory name their address alike.
bool SameAddress(const Definitions& definitions, const ptx::Instruction& a,
                 const ptx::Instruction& b);

}  // namespace ptxd::lower::schedule
