// What an instruction means for the code around it. The table has a column of these.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ptxd::ptx {

enum class Effect : uint8_t {
  // It waits for the threads of the mask that is its last operand, at any instruction spelt alike.
  kCollective,
  // All threads of a warp execute this very instruction.
  kAligned,
  kBarrier,
  // Its result may be another on the next try, because of what another thread did.
  kPolls,
  // Plain loads beside it may poll.
  kPauses,
  kExits,
  kAllocates,
  // It makes a generic address of shared or local memory.
  kWindow,
  // It computes with denormals, unless it has `.ftz`.
  kDenormals,
  // It needs them even so: see lower/float/rounding.h.
  kCorrects,
  kConverts,
  // It computes in memory, so to run it twice is not the same.
  kUpdates,
  kCalls,
  kMultiplies,
};

// As the table spells them, in that order.
inline constexpr std::array<std::string_view, 14> kEffectNames = {
    "collective", "aligned",   "barrier",  "polls",    "pauses",  "exits", "allocates",
    "window",     "denormals", "corrects", "converts", "updates", "calls", "multiplies"};

using Effects = uint16_t;

constexpr Effects BitOf(Effect effect) { return 1U << static_cast<unsigned>(effect); }

}  // namespace ptxd::ptx
