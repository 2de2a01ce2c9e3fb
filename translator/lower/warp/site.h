// Lowers instructions with the markers that tell the passes where threads depend on each other.
// See translator/passes/markers.h.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include <string>

#include "translator/lower/emitter.h"
#include "translator/passes/markers.h"

namespace ptxd::lower {

// Runs the instruction's lowering, and marks what its row says of polls, pauses and alignment.
void LowerWithMarkers(Emitter& e, const ptx::Instruction& in);

// It may become a function that all sites of a kind share, so it must use no other value.
using SiteBody = llvm::function_ref<Values(const Values& sources)>;

struct Site {
  passes::Marker marker = passes::Marker::kWarpSite;
  std::string kind;
  // Null for all threads.
  llvm::Value* members = nullptr;
  bool is_aligned = false;
};

// Emits `body`, to run once the threads that the site waits for are there, and gives its results.
Values AtSite(Emitter& e, const Site& site, const Values& sources, SiteBody body);

// The same for a collective, or its old form that waits for nobody. The sources are the operands
// that it reads, as integers.
Values Meet(Emitter& e, const ptx::Instruction& in, SiteBody body);

}  // namespace ptxd::lower
