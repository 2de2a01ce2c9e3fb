#include <cstdint>
#include <string_view>

#include "translator/lower/emitter.h"
#include "translator/lower/warp/primitives.h"
#include "translator/lower/warp/site.h"

namespace ptxd::lower {
namespace {

struct Source {
  llvm::Value* lane;
  llvm::Value* in_range;
};

Source FindSource(Emitter& e, std::string_view mode, llvm::Value* b, llvm::Value* c) {
  llvm::Value* lane = LaneId(e);
  llvm::Value* offset = e.CreateAnd(b, 31);
  llvm::Value* segment = e.CreateAnd(e.CreateLShr(c, 8), 31);
  llvm::Value* within = e.CreateXor(segment, 31);
  llvm::Value* first = e.CreateAnd(lane, segment);
  llvm::Value* bound = e.CreateOr(first, e.CreateAnd(c, within));
  if (mode == "up") {
    llvm::Value* source = e.CreateSub(lane, offset);
    return {source, e.CreateICmpSGE(source, bound)};
  }
  llvm::Value* source = mode == "down"   ? e.CreateAdd(lane, offset)
                        : mode == "bfly" ? e.CreateXor(lane, offset)
                                         : e.CreateOr(first, e.CreateAnd(offset, within));
  return {source, e.CreateICmpULE(source, bound)};
}

// What a shuffle with constant operands reads when its source is in range. Null if only a general
// permute can read it.
llvm::Value* ReadFixedSource(Emitter& e, std::string_view mode, llvm::Value* a, unsigned offset,
                             unsigned segment) {
  if (mode == "bfly") return ReadLaneXor(e, a, offset);
  if (mode == "idx" && segment == 0) return ReadLane(e, a, e.getInt32(offset));
  if (mode == "idx") return Swizzle(e, a, segment, offset & ~segment, 0);
  if ((segment & 16) == 0 || offset >= 16) return nullptr;
  return ReadLaneInRow(e, a, mode == "up" ? -static_cast<int>(offset) : static_cast<int>(offset));
}

Values Shuffle(Emitter& e, std::string_view mode, llvm::Value* a, llvm::Value* b, llvm::Value* c) {
  llvm::Value* moved = nullptr;
  if (llvm::isa<llvm::ConstantInt>(b) && llvm::isa<llvm::ConstantInt>(c)) {
    const unsigned offset = llvm::cast<llvm::ConstantInt>(b)->getZExtValue() & 31;
    const uint32_t limits = llvm::cast<llvm::ConstantInt>(c)->getZExtValue();
    const unsigned segment = limits >> 8 & 31;
    moved = ReadFixedSource(e, mode, a, offset, segment);
    const bool stays_in_segment = mode == "idx" || (mode == "bfly" && (offset & segment) == 0);
    if (stays_in_segment && ((limits | segment) & 31) == 31) return {moved, e.getTrue()};
  }
  const Source source = FindSource(e, mode, b, c);
  if (moved != nullptr) return {e.CreateSelect(source.in_range, moved, a), source.in_range};
  return {ReadLane(e, a, e.CreateSelect(source.in_range, source.lane, LaneId(e))), source.in_range};
}

}  // namespace

// The member mask says only whom to wait for.
void LowerShfl(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"sync"});
  const std::string_view mode = e.OneOf({"up", "down", "bfly", "idx"});
  const Values results = Meet(e, in, [&](const Values& sources) {
    return Shuffle(e, mode, sources[0], sources[1], sources[2]);
  });
  e.Write(in[0], results[0]);
  e.Write(in[1], results[1]);
}

}  // namespace ptxd::lower
