#include "translator/lower/special_registers.h"

#include <llvm/IR/IntrinsicsAMDGPU.h>

#include <string_view>
#include <utility>
#include <vector>

#include "translator/lower/warp/geometry.h"
#include "translator/lower/warp/primitives.h"

namespace ptxd::lower {
namespace {

// A launch has no clusters, which PTX sees as clusters of one block. The fourth component of
// every vector is zero.
llvm::Value* Component(Emitter& e, std::string_view vector, char component) {
  if (component == 'w' || vector == "cluster_ctaid") return e.getInt32(0);
  const unsigned axis = component - 'x';
  if (vector == "tid") return ThreadId(e, axis);
  if (vector == "ntid") return BlockExtent(e, axis);
  if (vector == "ctaid" || vector == "clusterid") return BlockId(e, axis);
  if (vector == "nctaid" || vector == "nclusterid") return GridExtent(e, axis);
  return e.getInt32(1);
}

llvm::Value* LaneMask(Emitter& e, std::string_view relation) {
  const uint32_t in_lane_zero = relation == "eq"                       ? 1
                                : relation == "ge" || relation == "lt" ? ~0U
                                                                       : ~1U;
  llvm::Value* mask = e.CreateShl(e.getInt32(in_lane_zero), LaneId(e));
  return relation.starts_with('l') ? e.CreateNot(mask) : mask;
}

llvm::Value* Nanoseconds(Emitter& e) {
  return e.CreateMul(e.CreateIntrinsic(llvm::Intrinsic::readsteadycounter, {}),
                     e.getInt64(e.target().steady_tick_nanoseconds));
}

// RDNA 3 has no wide cycle counter, so from there on the clock is a steady 2 GHz.
llvm::Value* Cycles(Emitter& e) {
  if (!e.target().has_cycle_counter) return e.CreateShl(Nanoseconds(e), 1);
  return e.CreateIntrinsic(llvm::Intrinsic::amdgcn_s_memtime, {});
}

struct HardwareField {
  unsigned hardware_register;
  unsigned offset;
  unsigned bits;
};

// The fields that together name a compute unit, or on RDNA a workgroup processor.
std::vector<HardwareField> ProcessorFields(const Target& target) {
  constexpr unsigned kHwId = 4;
  constexpr unsigned kXccId = 20;
  constexpr unsigned kHwId1 = 23;
  if (target.unit_id == Target::UnitId::kHwId1)
    return {{kHwId1, 18, 3}, {kHwId1, 16, 1}, {kHwId1, 10, 4}};
  if (target.unit_id == Target::UnitId::kHwIdAndXcc) return {{kXccId, 0, 3}, {kHwId, 8, 8}};
  return {{kHwId, 8, 8}};
}

llvm::Value* ProcessorId(Emitter& e) {
  llvm::Value* id = e.getInt32(0);
  for (const auto& [hardware_register, offset, bits] : ProcessorFields(e.target())) {
    llvm::Value* field =
        e.CreateIntrinsic(llvm::Intrinsic::amdgcn_s_getreg, {},
                          {e.getInt32(hardware_register | offset << 6 | (bits - 1) << 11)});
    id = e.CreateOr(e.CreateShl(id, bits), field);
  }
  return id;
}

llvm::Value* ProcessorIdLimit(Emitter& e) {
  uint32_t limit = 1;
  for (const HardwareField& field : ProcessorFields(e.target())) limit <<= field.bits;
  return e.getInt32(limit);
}

llvm::Value* SharedBytes(Emitter& e) {
  return e.CallRuntime("__ptxd_shared_bytes", e.getInt32Ty(), {});
}

// Every external LDS array of no size starts where the static ones end.
llvm::Value* DynamicSharedBytes(Emitter& e) {
  constexpr std::string_view kName = "__ptxd_static_shared_end";
  llvm::Module& module = e.unit().module;
  llvm::GlobalVariable* end = module.getNamedGlobal(kName);
  if (end == nullptr) {
    end = new llvm::GlobalVariable(module, llvm::ArrayType::get(e.getInt8Ty(), 0), false,
                                   llvm::GlobalValue::ExternalLinkage, nullptr, kName, nullptr,
                                   llvm::GlobalValue::NotThreadLocal, kLdsSpace);
  }
  return e.CreateSub(SharedBytes(e), e.CreatePtrToInt(end, e.getInt32Ty()));
}

// Cooperative groups count arrivals at a grid barrier here, and take null to mean that the launch
// is not cooperative. A finished barrier leaves the count ready for the next launch.
llvm::Value* GridWorkspace(Emitter& e) {
  constexpr std::string_view kName = "__ptxd_grid_workspace";
  constexpr unsigned kMultigridSyncOffset = 88;
  llvm::Module& module = e.unit().module;
  llvm::GlobalVariable* workspace = module.getNamedGlobal(kName);
  if (workspace == nullptr) {
    llvm::Type* type = llvm::ArrayType::get(e.getInt64Ty(), 8);
    workspace = new llvm::GlobalVariable(module, type, false, llvm::GlobalValue::InternalLinkage,
                                         llvm::Constant::getNullValue(type), kName, nullptr,
                                         llvm::GlobalValue::NotThreadLocal, kGlobalSpace);
  }
  return e.CreateSelect(e.CreateIsNull(HiddenArgument(e, e.getInt64Ty(), kMultigridSyncOffset)),
                        e.getInt64(0), e.CreatePtrToInt(workspace, e.getInt64Ty()));
}

// Cooperative groups keep the barriers of tiles wider than a warp here, and expect this much room.
// Only a kernel that reads one of the offsets pays for it.
llvm::Value* ReservedShared(Emitter& e, std::string_view name) {
  static const ptx::Variable kRegion{.space = ptx::Space::kShared, .size = 288, .alignment = 16};
  llvm::Value* size = e.getInt32(kRegion.size);
  if (name.ends_with("cap")) return size;
  llvm::Value* start = e.CreatePtrToInt(e.AddressOf(kRegion), e.getInt32Ty());
  return name.ends_with("end") ? e.CreateAdd(start, size) : start;
}

llvm::Value* Scalar(Emitter& e, std::string_view name) {
  if (name == "laneid") return LaneId(e);
  if (name.starts_with("lanemask_")) return LaneMask(e, name.substr(name.size() - 2));
  if (name == "warpid") return WarpId(e);
  if (name == "nwarpid") return e.getInt32(32);
  if (name == "smid") return ProcessorId(e);
  if (name == "nsmid") return ProcessorIdLimit(e);
  if (name == "gridid") return e.CreateIntrinsic(llvm::Intrinsic::amdgcn_dispatch_id, {});
  if (name == "clock" || name == "clock64") return Cycles(e);
  if (name == "clock_hi") return e.CreateLShr(Cycles(e), 32);
  if (name == "globaltimer" || name == "globaltimer_lo") return Nanoseconds(e);
  if (name == "globaltimer_hi") return e.CreateLShr(Nanoseconds(e), 32);
  if (name == "total_smem_size" || name == "aggr_smem_size") {
    return e.CreateAnd(e.CreateAdd(SharedBytes(e), e.getInt32(127)), ~127U);
  }
  if (name == "dynamic_smem_size") return DynamicSharedBytes(e);
  if (name.starts_with("reserved_smem")) return ReservedShared(e, name);
  if (name == "envreg1") return e.CreateLShr(GridWorkspace(e), 32);
  if (name == "envreg2") return GridWorkspace(e);
  if (name == "cluster_nctarank") return e.getInt32(1);
  // No performance counter is set up, no other %envreg is filled, and no launch has a cluster or
  // comes from a device graph.
  return e.getInt32(0);
}

}  // namespace

llvm::Value* ReadSpecialRegister(Emitter& e, const ptx::SpecialRegister& special) {
  const size_t dot = special.name.find('.');
  llvm::Value* value = dot == std::string_view::npos
                           ? Scalar(e, special.name)
                           : Component(e, special.name.substr(0, dot), special.name.back());
  return e.CreateZExtOrTrunc(value, e.getIntNTy(ptx::Bits(special.type)));
}

}  // namespace ptxd::lower
