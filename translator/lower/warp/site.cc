#include "translator/lower/warp/site.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include "translator/lower/address.h"
#include "translator/lower/dispatch.h"
#include "translator/lower/matrix/finish.h"

namespace ptxd::lower {
namespace {

using ptx::Effect;

llvm::SmallSetVector<uint32_t, 8> RegistersOf(std::span<const ptx::Operand> operands) {
  llvm::SmallSetVector<uint32_t, 8> registers;
  for (const ptx::Operand& operand : operands) {
    for (const ptx::Operand& element : operand.elements()) {
      if (element.kind == ptx::Operand::Kind::kRegister) registers.insert(element.index);
    }
  }
  return registers;
}

// Each is a kind of its own, as threads meet at no other instruction.
void LowerAligned(Emitter& e, const ptx::Instruction& in) {
  if (!e.unit().outlines_sites) {
    AtSite(e, {.kind = "aligned", .is_aligned = true}, {}, [](const Values&) { return Values(); });
    return Dispatch(e, in);
  }
  const auto read = RegistersOf(in.operands.subspan(in.destinations().size()));
  const auto written = RegistersOf(in.destinations());
  const auto values_of = [&](const auto& registers) {
    return Values(llvm::map_range(registers, [&](uint32_t i) { return e.ReadRegister(i); }));
  };
  const Site site{.kind = "aligned." + std::to_string(e.unit().module.size()), .is_aligned = true};
  const Values results = AtSite(e, site, values_of(read), [&](const Values& sources) {
    for (const auto [i, value] : llvm::zip(read, sources)) e.WriteRegister(i, value);
    Dispatch(e, in);
    return values_of(written);
  });
  for (const auto [i, value] : llvm::zip(written, results)) e.WriteRegister(i, value);
}

}  // namespace

void LowerWithMarkers(Emitter& e, const ptx::Instruction& in) {
  if (in.Has(Effect::kAligned) && !in.Has(Effect::kBarrier)) return LowerAligned(e, in);
  Dispatch(e, in);
  if (in.Has(Effect::kPauses)) passes::MarkPause(e);
  if (!in.Has(Effect::kPolls)) return;
  for (const uint32_t i : RegistersOf(in.destinations())) {
    e.WriteRegister(i, passes::Mark(e, passes::Marker::kPoll, e.ReadRegister(i)));
  }
}

Values AtSite(Emitter& e, const Site& site, const Values& sources, SiteBody body) {
  Values arguments = {site.members != nullptr ? site.members : e.getInt32(~0U),
                      e.getInt1(site.is_aligned)};
  const std::string name = passes::NameOf(site.marker, site.kind);
  if (!e.unit().outlines_sites) {
    e.CreateCall(passes::DeclareSite(e.unit().module, name), arguments);
    return body(sources);
  }
  arguments.append(sources);
  llvm::Function* function = e.unit().module.getFunction(name);
  if (function == nullptr) {
    const auto types =
        llvm::map_to_vector(arguments, [](llvm::Value* value) { return value->getType(); });
    function = e.Outline(name, types, [&](const Values& all) {
      return body(Values(llvm::ArrayRef(all).take_back(sources.size())));
    });
    function->setConvergent();
    const llvm::IRBuilderBase::InsertPointGuard place(e);
    FinishMatrixCode(e, *function);
    SharePointers(*function);
  }
  llvm::Value* call = e.CreateCall(function, arguments);
  Values results(call->getType()->getStructNumElements());
  for (size_t i = 0; i < results.size(); ++i) results[i] = e.CreateExtractValue(call, i);
  return results;
}

Values Meet(Emitter& e, const ptx::Instruction& in, SiteBody body) {
  Values sources;
  for (const ptx::Operand& operand : in.operands.subspan(in.destinations().size())) {
    sources.push_back(e.ReadKnown(operand));
  }
  if (!in.Has(Effect::kCollective)) return body(sources);
  std::string kind(in.opcode());
  for (const std::string_view word : in.spelling->modifiers) kind.append(".").append(word);
  for (const ptx::Type type : in.spelling->types) kind.append(".").append(ptx::Name(type));
  return AtSite(e, {.kind = kind, .members = sources.back()}, sources, body);
}

}  // namespace ptxd::lower
