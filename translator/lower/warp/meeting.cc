#include "translator/lower/warp/meeting.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include <optional>

namespace ptxd::lower {
namespace {

std::optional<uint32_t> ConstantOf(const Emitter& e, const ptx::Operand& operand) {
  return e.unit().warp_plan->definitions.of(e.function()).Constant(operand);
}

llvm::Value* ReadSource(Emitter& e, const ptx::Operand& operand) {
  if (!operand.is_present()) return nullptr;
  const std::optional<uint32_t> constant = ConstantOf(e, operand);
  return constant ? e.getInt32(*constant) : e.ReadBits(operand);
}

// `is_shared(i)` says whether source i is the same for all members.
void EmitSharedBlock(Emitter& e, Meeting& meeting, const Values& sources,
                     llvm::function_ref<bool(size_t)> is_shared,
                     llvm::function_ref<Values(const Values&)> body) {
  const llvm::IRBuilderBase::InsertPointGuard guard(e);
  e.SetInsertPoint(e.NewBlock());
  meeting.caller = e.CreatePHI(e.getInt32Ty(), 2);
  for (size_t i = 0; i < sources.size(); ++i) {
    meeting.sources.push_back(is_shared(i) ? sources[i] : e.CreatePHI(sources[i]->getType(), 2));
  }
  e.CreateIntrinsic(llvm::Intrinsic::amdgcn_wave_barrier, {}, {});
  meeting.results = body(meeting.sources);
  meeting.dispatch = e.CreateSwitch(meeting.caller, e.NewBlock());
}

void Visit(Emitter& e, Meeting& meeting, const Values& sources) {
  llvm::ConstantInt* caller = e.getInt32(meeting.caller->getNumIncomingValues());
  meeting.caller->addIncoming(caller, e.GetInsertBlock());
  for (size_t i = 0; i < sources.size(); ++i) {
    if (auto* phi = llvm::dyn_cast_or_null<llvm::PHINode>(meeting.sources[i])) {
      phi->addIncoming(sources[i], e.GetInsertBlock());
    }
  }
  e.CreateBr(meeting.caller->getParent());
  if (caller->isZero()) {
    e.SetInsertPoint(meeting.dispatch->getDefaultDest());
  } else {
    e.SetInsertPoint(e.NewBlock());
    meeting.dispatch->addCase(caller, e.GetInsertBlock());
  }
}

}  // namespace

Values Meet(Emitter& e, const ptx::Instruction& in, size_t first_source,
            llvm::function_ref<Values(const Values& sources)> body) {
  Values sources;
  for (const ptx::Operand& operand : in.operands.subspan(first_source)) {
    sources.push_back(ReadSource(e, operand));
  }
  Meeting* meeting = e.unit().warp_plan->meeting_at.lookup(&in);
  if (meeting == nullptr) return body(sources);

  const auto is_shared = [&](size_t i) {
    if (sources[i] == nullptr) return true;
    const std::optional<uint32_t> constant = ConstantOf(e, in[first_source + i]);
    return constant && llvm::all_of(meeting->members, [&](const ptx::Instruction* member) {
             return ConstantOf(e, (*member)[first_source + i]) == constant;
           });
  };
  if (meeting->caller == nullptr) EmitSharedBlock(e, *meeting, sources, is_shared, body);
  Visit(e, *meeting, sources);
  return meeting->results;
}

void Yield(Emitter& e, Meeting& meeting) {
  if (meeting.caller == nullptr) {
    EmitSharedBlock(e, meeting, {}, nullptr, [](const Values&) { return Values{}; });
  }
  Visit(e, meeting, {});
}

}  // namespace ptxd::lower
