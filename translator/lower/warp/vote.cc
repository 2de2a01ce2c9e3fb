// Collectives that answer with a predicate or a mask of lanes. Lanes with different member masks
// may execute one together, so each applies its own mask to a ballot of the whole warp.
#include <string_view>

#include "translator/lower/emitter.h"
#include "translator/lower/warp/primitives.h"
#include "translator/lower/warp/site.h"

namespace ptxd::lower {
namespace {

// As i1: whether a value of 32 or 64 bits equals that of the given lane.
llvm::Value* EqualsLane(Emitter& e, llvm::Value* value, llvm::Value* lane) {
  llvm::Value* equal = e.getTrue();
  for (unsigned shift = 0; shift < value->getType()->getIntegerBitWidth(); shift += 32) {
    llvm::Value* word = e.CreateTrunc(e.CreateLShr(value, shift), e.getInt32Ty());
    equal = e.CreateAnd(e.CreateICmpEQ(word, ReadLane(e, word, lane)), equal);
  }
  return equal;
}

}  // namespace

void LowerVote(Emitter& e, const ptx::Instruction& in) {
  const bool has_mask = e.Has("sync");
  const std::string_view mode = e.OneOf({"all", "any", "uni", "ballot"});
  const Values results = Meet(e, in, [&](const Values& sources) -> Values {
    const auto members_with = [&](llvm::Value* predicate) {
      llvm::Value* lanes = Ballot(e, predicate);
      return has_mask ? e.CreateAnd(lanes, sources[1]) : lanes;
    };
    if (mode == "ballot") return {members_with(sources[0])};
    if (mode == "any") return {e.CreateIsNotNull(members_with(sources[0]))};
    llvm::Value* all = e.CreateIsNull(members_with(e.CreateNot(sources[0])));
    if (mode == "all") return {all};
    return {e.CreateOr(all, e.CreateIsNull(members_with(sources[0])))};
  });
  e.Write(in[0], results[0]);
}

void LowerActivemask(Emitter& e, const ptx::Instruction& in) { e.Write(in[0], ActiveLanes(e)); }

void LowerElect(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"sync"});
  llvm::Value* leader = Meet(e, in, [&](const Values& sources) -> Values {
    return {LowestLane(e, e.CreateAnd(ActiveLanes(e), sources[0]))};
  })[0];
  e.Write(in[0], leader);
  e.Write(in[1], e.CreateICmpEQ(LaneId(e), leader));
}

// Each round settles the lanes that hold one value. The whole warp stays until the last round.
void LowerMatchAny(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"any", "sync"});
  const Values results = Meet(e, in, [&](const Values& sources) -> Values {
    llvm::Type* i32 = e.getInt32Ty();
    llvm::Value* unsettled = e.Temporary(i32);
    llvm::Value* peers = e.Temporary(i32);
    e.CreateStore(ActiveLanes(e), unsettled);
    e.CreateStore(e.getInt32(0), peers);
    e.DoWhile([&] {
      llvm::Value* left = e.CreateLoad(i32, unsettled);
      llvm::Value* equal = EqualsLane(e, sources[0], LowestLane(e, left));
      llvm::Value* group = Ballot(e, equal);
      e.CreateStore(e.CreateSelect(equal, group, e.CreateLoad(i32, peers)), peers);
      left = e.CreateXor(left, group);
      e.CreateStore(left, unsettled);
      return e.CreateIsNotNull(left);
    });
    return {e.CreateAnd(e.CreateLoad(i32, peers), sources[1])};
  });
  e.Write(in[0], results[0]);
}

void LowerMatchAll(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"all", "sync"});
  const Values results = Meet(e, in, [&](const Values& sources) -> Values {
    llvm::Value* members = e.CreateAnd(ActiveLanes(e), sources[1]);
    llvm::Value* differs = e.CreateNot(EqualsLane(e, sources[0], LowestLane(e, members)));
    llvm::Value* all = e.CreateIsNull(e.CreateAnd(Ballot(e, differs), members));
    return {e.CreateSelect(all, members, e.getInt32(0)), all};
  });
  e.Write(in[0], results[0]);
  e.Write(in[1], results[1]);
}

void LowerWarpBarrier(Emitter& e, const ptx::Instruction& in) {
  Meet(e, in, [&](const Values&) {
    SyncWarp(e);
    return Values{};
  });
}

}  // namespace ptxd::lower
