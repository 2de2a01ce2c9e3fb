// Branches, calls, barriers, clocks and hardware registers.
#include <atomic>
#include <string>

#include "tests/gpu/isa/isa.h"
#include "tests/gpu/machine/fault.h"

namespace ptxd::test_gpu {
namespace {

constexpr u64 kCyclesPerSleep = 64;

// The shader runs at 1 GHz, and the real-time counter at 100 MHz.
u64 RealTime(const Wave& wave) { return wave.grid->ReadClock() / 10; }

i64 BranchOffset(const Syntax& syntax) { return 4 * SignExtend(syntax.immediate(), 16); }

template <typename Condition>
void AddBranch(Isa& isa, std::string_view names, Condition) {
  isa.Add(names, [](Syntax& syntax) -> Action {
    return [offset = BranchOffset(syntax)](Wave& wave) {
      if (Condition()(wave)) wave.pc += offset;
    };
  });
}

void AddJumps(Isa& isa) {
  AddBranch(isa, "s_branch", [](Wave&) { return true; });
  AddBranch(isa, "s_cbranch_scc0", [](Wave& w) { return w.s[kScc] == 0; });
  AddBranch(isa, "s_cbranch_scc1", [](Wave& w) { return w.s[kScc] != 0; });
  AddBranch(isa, "s_cbranch_vccz", [](Wave& w) { return w.Mask(kVcc) == 0; });
  AddBranch(isa, "s_cbranch_vccnz", [](Wave& w) { return w.Mask(kVcc) != 0; });
  AddBranch(isa, "s_cbranch_execz", [](Wave& w) { return w.exec() == 0; });
  AddBranch(isa, "s_cbranch_execnz", [](Wave& w) { return w.exec() != 0; });
  isa.Add("s_getpc_b64", [](Syntax& syntax) -> Action {
    return [result = syntax.ScalarResult(0)](Wave& wave) { wave.SetPair(result, wave.pc); };
  });
  isa.Add("s_setpc_b64", [](Syntax& syntax) -> Action {
    return [to = Uniform(syntax[0], Format::kB64)](Wave& wave) { wave.pc = to.Read(wave); };
  });
  isa.Add("s_swappc_b64", [](Syntax& syntax) -> Action {
    return [link = syntax.ScalarResult(0), to = Uniform(syntax[1], Format::kB64)](Wave& wave) {
      const u64 callee = to.Read(wave);
      wave.SetPair(link, wave.pc);
      wave.pc = callee;
    };
  });
  isa.Add("s_call_b64", [](Syntax& syntax) -> Action {
    return [link = syntax.ScalarResult(0), offset = BranchOffset(syntax)](Wave& wave) {
      wave.SetPair(link, wave.pc);
      wave.pc += offset;
    };
  });
  isa.AddPlain("s_endpgm", [](Wave& wave) {
    wave.state = Wave::kEnded;
    --wave.block->live_waves;
    wave.block->CompleteBarrierIfAllArrived();
  });
  isa.Add("s_trap", [](Syntax& syntax) -> Action {
    constexpr u16 kDebugTrap = 3;  // Does nothing when no debugger is attached.
    if (syntax.immediate() == kDebugTrap) return [](Wave&) {};
    return [](Wave&) { throw Fault(Fault::kTrap, "the kernel trapped"); };
  });
}

void Arrive(Wave& wave) {
  ++wave.block->arrived_waves;
  wave.block->CompleteBarrierIfAllArrived();
}

void AddBarriers(Isa& isa) {
  // The operand is the number of other waves to wait for.
  isa.Add("ds_gws_barrier", [](Syntax& syntax) -> Action {
    syntax.Flag("gds");
    return [others = syntax.VectorRegister(0)](Wave& wave) {
      Grid& grid = *wave.grid;
      wave.state = Wave::kAtGridBarrier;
      wave.awaited_grid_barrier = grid.barriers_completed;
      if (grid.arrived_waves++ < wave.v(others)[std::countr_zero(wave.exec()) % kMaxLanes]) return;
      grid.arrived_waves = 0;
      ++grid.barriers_completed;
    };
  });
  isa.AddPlain("s_barrier", [](Wave& wave) {
    Arrive(wave);
    wave.state = Wave::kAtBarrier;
  });
  isa.Add("s_barrier_signal s_barrier_signal_isfirst s_barrier_wait", [](Syntax& syntax) -> Action {
    if (syntax[0].is_register() || static_cast<i16>(syntax[0].integer) != -1) {
      Syntax::Refuse("only the workgroup's own barrier is known");
    }
    if (syntax.mnemonic() == "s_barrier_signal") return Arrive;
    if (syntax.mnemonic() == "s_barrier_wait") return [](Wave& w) { w.state = Wave::kAtBarrier; };
    return [](Wave& wave) {
      wave.s[kScc] = wave.block->arrived_waves == 0;
      Arrive(wave);
    };
  });
}

void Sleep(Wave& wave, u64 periods) {
  wave.grid->clock += kCyclesPerSleep * (periods & 127);
  wave.state = Wave::kSleeping;
}

void AddTimeAndMessages(Isa& isa) {
  isa.Add("s_sleep s_sleep_var", [](Syntax& syntax) -> Action {
    return [periods = Uniform(syntax[0], Format::kB32)](Wave& w) { Sleep(w, periods.Read(w)); };
  });
  isa.Add("s_memtime", [](Syntax& syntax) -> Action {
    return [result = syntax.ScalarResult(0)](Wave& w) { w.SetPair(result, w.grid->ReadClock()); };
  });
  isa.Add("s_memrealtime", [](Syntax& syntax) -> Action {
    return [result = syntax.ScalarResult(0)](Wave& w) { w.SetPair(result, RealTime(w)); };
  });
  isa.Add("s_sendmsg_rtn_b32 s_sendmsg_rtn_b64", [](Syntax& syntax) -> Action {
    constexpr u8 kGetDoorbell = 128;
    constexpr u8 kGetRealTime = 131;
    const u8 message = syntax.immediate();
    if (message != kGetDoorbell && message != kGetRealTime) Syntax::Refuse("unknown message");
    return [=, result = syntax.ScalarResult(0), count = syntax[0].count](Wave& wave) {
      const u64 value = message == kGetRealTime ? RealTime(wave) : 0;
      for (int i = 0; i < count; ++i) wave.s[result + i] = value >> 32 * i;
    };
  });
  isa.Add("s_sendmsg", [&target = isa.target()](Syntax& syntax) -> Action {
    constexpr u16 kInterrupt = 1;
    constexpr u16 kFreeRegisters = 3;
    if (syntax.immediate() != kInterrupt &&
        (syntax.immediate() != kFreeRegisters || target.major < 11)) {
      Syntax::Refuse("unknown message");
    }
    return [](Wave&) {};
  });
}

// The part of a hardware register that s_getreg or s_setreg names.
struct HardwareField {
  enum Id {
    kMode = 1,
    kHardwareId = 4,
    kMemoryBases = 15,
    kFlatScratchLow = 20,  // On gfx942 this is the number of the chiplet.
    kFlatScratchHigh = 21,
    kHardwareId1 = 23,
    kHardwareId2 = 24,
    kCyclesLow = 29,
    kCyclesHigh = 30,
  };

  explicit HardwareField(const Syntax& syntax)
      : id(Field(syntax.immediate(), 0, 6)),
        offset(Field(syntax.immediate(), 6, 5)),
        width(Field(syntax.immediate(), 11, 5) + 1) {}

  u32 id;
  u32 offset;
  u32 width;
};

u32 ReadHardwareRegister(const Wave& wave, u32 id) {
  const Target& target = wave.grid->target;
  const u32 unit = wave.block->id[0] % kComputeUnits;
  if (id == HardwareField::kMode) return wave.mode;
  if (id == HardwareField::kMemoryBases) return kSharedAperture >> 32 | kPrivateAperture >> 48;
  if (target.is_cdna()) {
    if (id == HardwareField::kHardwareId) return wave.index / 4 | wave.index % 4 << 4 | unit << 8;
    if (id == HardwareField::kFlatScratchLow && target.minor >= 4) return 0;
  } else {
    if (id == HardwareField::kHardwareId1) return wave.index / 4 | wave.index % 4 << 8 | unit << 10;
    if (id == HardwareField::kHardwareId2) return 0;
    if (id == HardwareField::kCyclesLow) {
      return Field(wave.grid->ReadClock(), 0, target.major >= 12 ? 32 : 20);
    }
    if (id == HardwareField::kCyclesHigh && target.major >= 12) return wave.grid->clock >> 32;
  }
  throw Fault(Fault::kInstruction, "unknown hardware register");
}

void SetField(u32& word, u32 offset, u32 width, u32 value) {
  const u32 mask = LowBits(width) << offset;
  word = (word & ~mask) | (value << offset & mask);
}

void WriteHardwareRegister(Wave& wave, const HardwareField& field, u32 value) {
  constexpr u32 kRoundingAndDenormals = 0xff;
  constexpr u32 kDx10Clamp = 0x100;
  if (field.id == HardwareField::kMode) {
    const u32 before = wave.mode;
    SetField(wave.mode, field.offset, field.width, value);
    if ((before ^ wave.mode) & ~(kRoundingAndDenormals | kDx10Clamp)) {
      throw Fault(Fault::kInstruction, "unknown bits of MODE were changed");
    }
  } else if (wave.grid->target.major == 10 && (field.id == HardwareField::kFlatScratchLow ||
                                               field.id == HardwareField::kFlatScratchHigh)) {
    SetField(wave.s[kFlatScratch + field.id - HardwareField::kFlatScratchLow], field.offset,
             field.width, value);
  } else {
    throw Fault(Fault::kInstruction, "unknown hardware register");
  }
}

void AddModes(Isa& isa) {
  isa.Add("s_getreg_b32", [](Syntax& syntax) -> Action {
    return [result = syntax.ScalarResult(0), field = HardwareField(syntax)](Wave& wave) {
      wave.s[result] = Field(ReadHardwareRegister(wave, field.id), field.offset, field.width);
    };
  });
  isa.Add("s_setreg_b32 s_setreg_imm32_b32", [](Syntax& syntax) -> Action {
    return [field = HardwareField(syntax), value = Uniform(syntax[1], Format::kB32)](Wave& wave) {
      WriteHardwareRegister(wave, field, value.Read(wave));
    };
  });
  isa.Add("s_round_mode s_denorm_mode", [](Syntax& syntax) -> Action {
    const u32 offset = syntax.mnemonic() == "s_round_mode" ? 0 : 4;
    return [=, value = syntax.immediate()](Wave& wave) { SetField(wave.mode, offset, 4, value); };
  });
  isa.Add("s_set_gpr_idx_on", [](Syntax& syntax) -> Action {
    const u32 operands = Field(syntax.immediate(), 8, 4);
    return [=, index = Uniform(syntax[0], Format::kB32)](Wave& wave) {
      SetField(wave.s[kM0], 0, 8, index.Read(wave));
      SetField(wave.s[kM0], 12, 4, operands);
      wave.indexed_operands = operands;
    };
  });
  isa.AddPlain("s_set_gpr_idx_off", [](Wave& wave) { wave.indexed_operands = 0; });
}

}  // namespace

void AddControl(Isa& isa) {
  AddJumps(isa);
  AddBarriers(isa);
  AddTimeAndMessages(isa);
  AddModes(isa);
  // Each instruction is complete before the next begins, and there are no caches.
  isa.AddPlain(
      "s_nop v_nop ds_nop s_clause s_delay_alu s_setprio s_wakeup s_version s_singleuse_vdst "
      "s_incperflevel s_decperflevel s_ttracedata s_ttracedata_imm s_inst_prefetch "
      "s_set_inst_prefetch_distance s_prefetch_inst s_prefetch_inst_pc_rel s_prefetch_data "
      "s_prefetch_data_pc_rel s_icache_inv s_dcache_wb "
      "s_dcache_wb_vol s_gl1_inv s_waitcnt s_waitcnt_depctr s_waitcnt_vscnt s_waitcnt_vmcnt "
      "s_waitcnt_lgkmcnt s_waitcnt_expcnt s_wait_idle s_wait_alu s_wait_bvhcnt s_wait_dscnt "
      "s_wait_expcnt s_wait_kmcnt s_wait_loadcnt s_wait_loadcnt_dscnt s_wait_samplecnt "
      "s_wait_storecnt s_wait_storecnt_dscnt",
      [](Wave&) {});
  // Other streams and the host run on other threads.
  isa.AddPlain(
      "buffer_wbinvl1 buffer_wbinvl1_vol buffer_wbl2 buffer_invl2 buffer_inv buffer_gl0_inv "
      "buffer_gl1_inv global_inv global_wb global_wbinv",
      [](Wave&) { std::atomic_thread_fence(std::memory_order_seq_cst); });
  isa.AddPlain("s_dcache_inv s_dcache_inv_vol",
               [](Wave& wave) { wave.grid->scalar_cache.clear(); });
}

}  // namespace ptxd::test_gpu
