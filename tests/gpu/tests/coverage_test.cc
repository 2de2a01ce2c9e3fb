// Asks LLVM's disassembler for every opcode of every target.
#include <gtest/gtest.h>

#include <map>
#include <regex>
#include <string>

#include "tests/gpu/isa/isa.h"
#include "tests/gpu/loader/code.h"
#include "tests/gpu/machine/fault.h"

namespace ptxd::test_gpu {
namespace {

struct Opcodes {
  u32 encoding;
  int shift;
  int bits;
};

constexpr Opcodes kOpcodes[] = {
    {0x00000000, 25, 6},   // VOP2
    {0x7c000000, 17, 8},   // VOPC
    {0x7e000000, 9, 8},    // VOP1
    {0x80000000, 23, 7},   // SOP2 and SOPK
    {0xbe800000, 8, 8},    // SOP1
    {0xbf000000, 16, 8},   // SOPC and SOPP
    {0xc0000000, 16, 14},  // Those of two words.
    {0xdc000000, 14, 11},  // FLAT
    {0xec000000, 14, 12},  // RDNA 4's FLAT
    {0xf4000000, 13, 6},   // RDNA 4's SMEM
};

// Each instruction takes one of these as its operands: registers, no address, a message, a barrier.
constexpr u64 kOperands[] = {0,
                             0x100,
                             0x7c,
                             0xc1,
                             0xffff,
                             1,
                             0x83,
                             0x00000100'00000000,
                             0x00020100'00000000,
                             0x04020100'00000000,
                             0x1c020100'00004000,
                             0x007c0000'00000000,
                             0x007d0000'00000000,
                             0x00000000'0010007c};

// For each mnemonic, why none of its forms can run, or nothing if one can.
std::map<std::string, std::string> Survey(const Target& target) {
  std::map<std::string, std::string> problems;
  for (const auto& [encoding, shift, bits] : kOpcodes) {
    for (u32 opcode = 0; opcode < 1U << bits; ++opcode) {
      for (const u64 operands : kOperands) {
        const u64 words[2] = {encoding | opcode << shift | operands};
        const std::string text =
            Disassemble(target, target.wave_size(), reinterpret_cast<const u8*>(words), 16).text;
        if (text.empty()) continue;
        std::string& problem =
            problems.try_emplace(std::string(Syntax::Mnemonic(text)), "untried").first->second;
        if (problem.empty()) break;
        try {
          Isa::For(target).Bind(text, words[0]);
          problem.clear();
        } catch (const Fault& fault) {
          problem = text + ": " + fault.what();
          if (problem.ends_with("unknown instruction")) break;
        }
      }
    }
  }
  return problems;
}

// LLVM selects these for graphics, for their own intrinsics, or never.
constexpr char kAbsent[] =
    // Graphics, images and buffers other than scratch.
    "image_.*|t?buffer_.*(format|atomic|lds).*|s_buffer_.*|exp|export|v_interp_.*|v_cube.*|"
    "l?ds_(direct|param)_load|ds_(bvh|add_gs|sub_gs|ordered).*|s_wait_event|v_mullit_f32|"
    "v_screen_partition_4se_b32|v_(exp|log)_legacy_f32|v_cvt_pkaccum_u8_f32|"
    // Debuggers, trap handlers and old control flow.
    "s_(atc_probe|cbranch_cdbg|cbranch_[gi]_fork|cbranch_join|endpgm_|rfe|subvector).*|"
    "s_(sendmsghalt|sethalt|setkill|setvskip|code_end)|v_(clrexcp|illegal|pipeflush)|"
    // Scalar stores, and memory instructions of special shapes.
    "s_(atomic|scratch|store|dcache_discard).*|.*_(addtid|block|load_lds|load_tr).*|"
    ".*(fcmpswap|cmpswap_f32|ordered_add).*|ds_cmpst(ore)?(_rtn)?_f..|ds_.*xchg(2|_2addr|32).*|"
    "ds_(append|consume|wrap_rtn_b32|gws_init|gws_sema_.*)|"
    // What only intrinsics select on gfx950 and RDNA 4, and pairs that LLVM never forms.
    "v_cvt_scalef32_.*|v_mfma_.*(scale|f8f6f4|x32_b?f16|32x32x16_b?f16|16x16x64_i8|32x32x32_i8).*|"
    "ds_read_.*_tr_.*|v_permlane16_swap_b32|v_prng_b32|ds_bpermute_fi_b32|s_alloc_vgpr|"
    "v_dual_dot2acc_f32_bf16|"
    // Named barriers, sparse matrices, stochastic rounding, video and rare indexing.
    "s_barrier_(init|join|leave)|s_get_barrier_state|s_wakeup_barrier|v_s(mf|wm)mac_.*|"
    "v_cvt_sr_.*|v_m?qsad_.*|[sv]_movrelsd_2_b32|v_swaprel_b32|s_set_gpr_idx_(idx|mode)";

TEST(Coverage, KnowsEveryInstructionButThoseListed) {
  const std::regex absent(kAbsent);
  for (const Target& target : kTargets) {
    const std::map<std::string, std::string> problems = Survey(target);
    EXPECT_GT(problems.size(), 1000) << target.name;
    for (const auto& [mnemonic, problem] : problems) {
      EXPECT_TRUE(problem.empty() || std::regex_match(mnemonic, absent))
          << target.name << ": " << problem;
    }
  }
}

}  // namespace
}  // namespace ptxd::test_gpu
