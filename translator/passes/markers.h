// Calls by which the lowering tells the passes where threads depend on each other.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <cstdint>
#include <string>

namespace ptxd::passes {

enum class Marker : uint8_t {
  kNone,
  // A site waits for threads of the own warp, or for the whole block. Its first arguments are the
  // member mask, and whether PTX calls it aligned. Threads meet at any sites with the same callee.
  // That is a declaration, with the site's code after the call, or it holds that code.
  kWarpSite,
  kBlockSite,
  // Returns its argument, which was read from memory that another thread may change.
  kPoll,
  // Plain loads beside it may poll.
  kPause,
  // Returns its argument, on which the active lanes of a warp agree.
  kSameInWarp,
};

// An attribute of a kernel: see twins.h. It must read no work-item's id in a call.
inline constexpr llvm::StringLiteral kNeedsWholeWaves = "ptxd-whole-waves";

std::string NameOf(Marker marker, const llvm::Twine& kind);
// Of such a function, or of a call of one.
Marker MarkerOf(const llvm::Value& value);

inline bool IsSite(const llvm::Value& value) {
  const Marker marker = MarkerOf(value);
  return marker == Marker::kWarpSite || marker == Marker::kBlockSite;
}
inline llvm::Value* MembersOf(const llvm::CallInst& site) { return site.getArgOperand(0); }
bool IsAligned(const llvm::CallInst& site);

llvm::Function* DeclareSite(llvm::Module& module, llvm::StringRef name);
// For kPoll and kSameInWarp.
llvm::Value* Mark(llvm::IRBuilderBase& b, Marker marker, llvm::Value* value);
void MarkPause(llvm::IRBuilderBase& b);

// Keeps the optimiser from inlining the sites that hold code, or changing their parameters.
void ShieldSites(llvm::Module& module);
// Leaves the code of the sites in their place.
void RemoveMarkers(llvm::Module& module);

}  // namespace ptxd::passes
