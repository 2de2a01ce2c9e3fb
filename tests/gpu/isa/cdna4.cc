// What gfx950 adds, as far as LLVM selects it for ordinary code.
#include <algorithm>
#include <array>
#include <cmath>

#include "tests/gpu/isa/isa.h"
#include "tests/gpu/isa/numbers.h"
#include "tests/gpu/isa/vector.h"

namespace ptxd::test_gpu {
namespace {

// Bit 4a + 2b + c of the table is the result for those bits of the sources.
Action BindTruthTable(Syntax& syntax) {
  const bool narrow = syntax.mnemonic().ends_with("16");
  const u32 table = syntax.Number("bitop3").value_or(0);
  const u32 high_halves = syntax.Bits("op_sel");
  std::array<int, 3> registers;
  std::array<Uniform, 3> uniforms;
  for (int i = 0; i < 3; ++i) {
    const Operand& source = syntax[1 + i];
    registers[i] = source.kind == Operand::kVector ? source.reg : -1;
    if (registers[i] < 0) uniforms[i] = Uniform(source, narrow ? Format::kB16 : Format::kB32);
  }
  return [=, result = syntax.VectorRegister(0)](Wave& wave) {
    ForEachLane(wave.exec(), [&](int lane) {
      u32 value = 0;
      for (u32 row = 0; row < 8; ++row) {
        u32 term = -Field(table, row, 1);
        for (int i = 0; i < 3; ++i) {
          u32 source = registers[i] < 0 ? uniforms[i].Read(wave) : wave.v(registers[i])[lane];
          source >>= 16 * Field(high_halves, i, 1);
          term &= Field(row, 2 - i, 1) != 0 ? source : ~source;
        }
        value |= term;
      }
      u32& out = wave.v(result)[lane];
      const int shift = 16 * Field(high_halves, 3, 1);
      out = narrow ? (out & ~(0xffffU << shift)) | (value & 0xffff) << shift : value;
    });
  };
}

// Each writes only the low half of its register.
template <i32 kLeast, i32 kMost>
VectorOp ShiftAndPack() {
  return Lanewise([](i32 a, i32 b, u32 shift) -> u16 {
    const auto byte = [&](i32 x) {
      return static_cast<u8>(std::clamp(x >> shift % 32, kLeast, kMost));
    };
    return byte(a) | byte(b) << 8;
  });
}

}  // namespace

void AddCdna4(Isa& isa) {
  if (isa.target().name != "gfx950") return;
  isa.Add("v_bitop3_b16 v_bitop3_b32", BindTruthTable);
  isa.AddVector("v_ashr_pk_i8_i32", ShiftAndPack<-128, 127>());
  isa.AddVector("v_ashr_pk_u8_i32", ShiftAndPack<0, 255>());
  isa.AddVector("v_cvt_f32_bf16", Lanewise([](u16 a) { return FromBits<float>(u32{a} << 16); }));
  isa.AddVector("v_cvt_pk_f16_f32", Lanewise([](float a, float b) -> u32 {
                  return Half(a).bits | u32{Half(b).bits} << 16;
                }));
  isa.AddVector(
      "v_cvt_pk_bf16_f32",
      Lanewise([](float a, float b) -> u32 { return kBfloat.Narrow(a) | kBfloat.Narrow(b) << 16; },
               kRoundsToNearest));
  isa.AddVector("v_dot2c_f32_bf16", isa.FindVector("v_dot2_f32_bf16")->With(kAccumulates));
}

}  // namespace ptxd::test_gpu
