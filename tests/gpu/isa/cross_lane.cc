// Moves between lanes and between registers. DPP is a modifier, and is in dpp.cc.
#include <algorithm>
#include <array>
#include <bit>
#include <string>
#include <utility>

#include "tests/gpu/isa/isa.h"
#include "tests/gpu/isa/vector_step.h"
#include "tests/gpu/machine/fault.h"

namespace ptxd::test_gpu {
namespace {

enum class IdleSource { kReadsZero, kIsRead, kKeepsResult };

// Each active lane takes `source` from the lane that `from` gives for it.
template <typename From>
void Shuffle(Wave& wave, int result, int source, IdleSource idle, const From& from) {
  const u64 exec = wave.exec();
  std::array<u32, kMaxLanes> values;
  std::copy_n(wave.v(source), wave.size, values.begin());
  ForEachLane(exec, [&](int lane) {
    const int other = from(lane);
    if (idle == IdleSource::kIsRead || Field(exec, other, 1)) {
      wave.v(result)[lane] = values[other];
    } else if (idle == IdleSource::kReadsZero) {
      wave.v(result)[lane] = 0;
    }
  });
}

// The lane at a byte address. RDNA permutes each half of a wave of 64 apart.
int AddressedLane(const Wave& wave, int lane, u32 address) {
  const int group = wave.grid->target.wave_size();
  return lane / group * group + static_cast<int>(address / 4 % group);
}

void AddSingleLanes(Isa& isa) {
  isa.Add("v_readfirstlane_b32", [](Syntax& syntax) -> Action {
    return [result = syntax.ScalarResult(0), source = syntax.VectorRegister(1)](Wave& wave) {
      wave.s[result] = wave.v(source)[std::countr_zero(wave.exec()) % kMaxLanes];
    };
  });
  isa.Add("v_readlane_b32", [](Syntax& syntax) -> Action {
    return [result = syntax.ScalarResult(0), source = syntax.VectorRegister(1),
            lane = Uniform(syntax[2], Format::kB32)](Wave& wave) {
      wave.s[result] = wave.v(source)[lane.Read(wave) % wave.size];
    };
  });
  isa.Add("v_writelane_b32", [](Syntax& syntax) -> Action {
    return [result = syntax.VectorRegister(0), value = Uniform(syntax[1], Format::kB32),
            lane = Uniform(syntax[2], Format::kB32)](Wave& wave) {
      wave.v(result)[lane.Read(wave) % wave.size] = value.Read(wave);
    };
  });
}

void AddDataShare(Isa& isa) {
  isa.Add("ds_bpermute_b32 ds_permute_b32", [](Syntax& syntax) -> Action {
    const int result = syntax.VectorRegister(0);
    const int address = syntax.VectorRegister(1);
    const int source = syntax.VectorRegister(2);
    const u32 offset = syntax.Number("offset").value_or(0);
    const auto other = [=](Wave& w, int lane) {
      return AddressedLane(w, lane, w.v(address)[lane] + offset);
    };
    if (syntax.mnemonic() == "ds_bpermute_b32") {
      return [=](Wave& wave) {
        Shuffle(wave, result, source, IdleSource::kReadsZero,
                [&](int lane) { return other(wave, lane); });
      };
    }
    return [=](Wave& wave) {
      std::array<u32, kMaxLanes> received = {};
      ForEachLane(wave.exec(),
                  [&](int lane) { received[other(wave, lane)] = wave.v(source)[lane]; });
      ForEachLane(wave.exec(), [&](int lane) { wave.v(result)[lane] = received[lane]; });
    };
  });
  isa.Add("ds_swizzle_b32", [](Syntax& syntax) -> Action {
    syntax.Flag("offset");
    const u32 pattern = syntax.immediate();
    if (pattern >= 0xc000) Syntax::Refuse("unknown modifier: a rotating or FFT swizzle");
    return [=, result = syntax.VectorRegister(0), source = syntax.VectorRegister(1)](Wave& wave) {
      Shuffle(wave, result, source, IdleSource::kReadsZero, [=](int lane) {
        if (pattern & 0x8000) return (lane & ~3) | Field(pattern, 2 * (lane & 3), 2);
        return (lane & 32) |
               (((lane & Field(pattern, 0, 5)) | Field(pattern, 5, 5)) ^ Field(pattern, 10, 5));
      });
    };
  });
}

void AddPermlanes(Isa& isa) {
  isa.Add("v_permlane16_b32 v_permlanex16_b32 v_permlane16_var_b32 v_permlanex16_var_b32",
          [](Syntax& syntax) -> Action {
            const int result = syntax.VectorRegister(0);
            const int source = syntax.VectorRegister(1);
            const int other_row = syntax.mnemonic().starts_with("v_permlanex") ? 16 : 0;
            const u32 controls = syntax.Bits("op_sel");
            const IdleSource idle = controls & 1   ? IdleSource::kIsRead
                                    : controls & 2 ? IdleSource::kReadsZero
                                                   : IdleSource::kKeepsResult;
            if (syntax.size() == 3) {
              return [=, columns = syntax.VectorRegister(2)](Wave& wave) {
                Shuffle(wave, result, source, idle, [&](int lane) {
                  return ((lane & ~15) ^ other_row) | (wave.v(columns)[lane] & 15);
                });
              };
            }
            return [=, low = Uniform(syntax[2], Format::kB32),
                    high = Uniform(syntax[3], Format::kB32)](Wave& wave) {
              const u64 columns = low.Read(wave) | high.Read(wave) << 32;
              Shuffle(wave, result, source, idle, [&](int lane) {
                return ((lane & ~15) ^ other_row) | Field(columns, lane % 16 * 4, 4);
              });
            };
          });
  isa.Add("v_permlane32_swap_b32", [](Syntax& syntax) -> Action {
    return [first = syntax.VectorRegister(0), second = syntax.VectorRegister(1)](Wave& wave) {
      if (wave.exec() == 0) return;
      if (wave.exec() != ~u64{0}) {
        throw Fault(Fault::kInstruction, "the manual does not say what idle lanes do to this swap");
      }
      std::swap_ranges(wave.v(second), wave.v(second) + 32, wave.v(first) + 32);
    };
  });
  isa.Add("v_permlane64_b32", [](Syntax& syntax) -> Action {
    return [result = syntax.VectorRegister(0), source = syntax.VectorRegister(1)](Wave& wave) {
      if (wave.size == 32) return;
      Shuffle(wave, result, source, IdleSource::kIsRead, [](int lane) { return lane ^ 32; });
    };
  });
}

void AddRegisterMoves(Isa& isa) {
  isa.Add("v_swap_b32", [](Syntax& syntax) -> Action {
    return [a = syntax.VectorRegister(0), b = syntax.VectorRegister(1)](Wave& wave) {
      ForEachLane(wave.exec(), [&](int lane) { std::swap(wave.v(a)[lane], wave.v(b)[lane]); });
    };
  });
  isa.Add("v_swap_b16", [](Syntax& syntax) -> Action {
    return [a = syntax.VectorRegister(0), a_shift = 16 * syntax[0].high_half,
            b = syntax.VectorRegister(1), b_shift = 16 * syntax[1].high_half](Wave& wave) {
      ForEachLane(wave.exec(), [&](int lane) {
        const u32 change = (wave.v(a)[lane] >> a_shift ^ wave.v(b)[lane] >> b_shift) & 0xffff;
        wave.v(a)[lane] ^= change << a_shift;
        wave.v(b)[lane] ^= change << b_shift;
      });
    };
  });
  // M0 is added to the number of the source, of the destination, or of both.
  isa.Add("v_movrels_b32 v_movreld_b32 v_movrelsd_b32", [](Syntax& syntax) -> Action {
    const bool index_source = syntax.mnemonic() != "v_movreld_b32";
    const bool index_result = syntax.mnemonic() != "v_movrels_b32";
    const Operand source = syntax[1];
    return [=, result = syntax.VectorRegister(0)](Wave& wave) {
      const u32 index = wave.s[kM0];
      ForEachLane(wave.exec(), [&](int lane) {
        wave.v(IndexedRegister(wave, result, index_result ? index : 0))[lane] =
            source.kind == Operand::kVector
                ? wave.v(IndexedRegister(wave, source.reg, index_source ? index : 0))[lane]
                : Uniform(source, Format::kB32).Read(wave);
      });
    };
  });
}

}  // namespace

void AddCrossLane(Isa& isa) {
  AddSingleLanes(isa);
  AddDataShare(isa);
  AddPermlanes(isa);
  AddRegisterMoves(isa);
}

}  // namespace ptxd::test_gpu
