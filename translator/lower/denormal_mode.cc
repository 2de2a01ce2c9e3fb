#include "translator/lower/denormal_mode.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallPtrSet.h>

#include "translator/lower/float/values.h"
#include "translator/lower/unit_context.h"

namespace ptxd::lower {
namespace {

using ptx::Effect;
using ptx::Type;

// Flushing can be added to any instruction in software, but not taken away. So one instruction that
// needs denormals decides for the unit.
enum class Need : uint8_t { kNothing, kPrefersFlushing, kDenormals };

// bf16 is computed in f32 and has the same denormals.
bool IsHeldInF32(Type type) { return type == Type::kF32 || type == Type::kF32x2 || IsBf16(type); }

Need NeedOfConversion(const ptx::Instruction& in) {
  const Type to = in.type(0);
  const Type from = in.type(1);
  const bool ftz = in.Mentions("ftz");
  const bool outwards =
      in.Mentions("rm") || in.Mentions("rp") || in.Mentions("rmi") || in.Mentions("rpi");
  if (from == Type::kF64) {
    if (to == Type::kF32 && ftz && in.Mentions("rn")) return Need::kPrefersFlushing;
    return IsHeldInF32(to) || (to == Type::kF16 && outwards) ? Need::kDenormals : Need::kNothing;
  }
  if (!IsHeldInF32(from)) return Need::kNothing;
  if (ftz && !(to == Type::kF16 && outwards)) return Need::kPrefersFlushing;
  // The others move bits, or turn a denormal into zero anyway.
  const bool sees_denormals = outwards || to == Type::kF64 || (to == from && in.Mentions("sat"));
  return sees_denormals ? Need::kDenormals : Need::kNothing;
}

Need NeedOf(const ptx::Instruction& in) {
  if (in.Has(Effect::kConverts)) return NeedOfConversion(in);
  if (llvm::none_of(in.spelling->types, IsHeldInF32)) return Need::kNothing;
  if (in.Has(Effect::kUpdates)) {
    return in.type() == Type::kF32 && in.Mentions("global") ? Need::kNothing : Need::kDenormals;
  }
  if (!in.Has(Effect::kDenormals)) return Need::kNothing;
  return in.Mentions("ftz") && !in.Has(Effect::kCorrects) ? Need::kPrefersFlushing
                                                          : Need::kDenormals;
}

}  // namespace

bool ShouldFlushF32(const ptx::Unit& unit) {
  llvm::SmallPtrSet<const ptx::Spelling*, 32> seen;
  Need need = Need::kNothing;
  ForEachInstruction(unit, [&](const ptx::Instruction& in) {
    if (seen.insert(in.spelling).second) need = std::max(need, NeedOf(in));
  });
  return need == Need::kPrefersFlushing;
}

}  // namespace ptxd::lower
