// What good input becomes: directives, constants, initial values and operands.
#include "translator/ptx/parse.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <format>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "translator/ptx/table.h"
#include "translator/ptx/testing.h"

namespace ptxd::ptx {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using Cases = std::vector<std::pair<std::string, std::string>>;

// A source with no problems, and its module.
class Parsed {
 public:
  explicit Parsed(std::string source) : source_(std::move(source)), module_(Parse(source_)) {
    EXPECT_EQ(Problems(source_), "") << source_;
  }

  const Module* operator->() const { return module_.get(); }
  const Function& kernel() const { return *module_->kernels.at(0).function; }
  const Variable& variable() const { return module_->variables.at(module_->variables.size() - 1); }

 private:
  std::string source_;
  std::unique_ptr<Module> module_;
};

// Registers and labels go by their numbers in the function.
std::string Show(const Operand& operand) {
  const std::string offset =
      operand.value == 0 ? "" : std::format("{:+}", static_cast<int64_t>(operand.value));
  std::string list;
  switch (operand.kind) {
    case Operand::Kind::kNone:
      return "_";
    case Operand::Kind::kRegister:
      return std::format("{}${}{}{}", operand.negated ? "!" : "", operand.index,
                         operand.selector ? operand.selector : "", offset);
    case Operand::Kind::kImmediate:
      return std::format("{:#x}", operand.value);
    case Operand::Kind::kSpecialRegister:
      return std::format("%{}", SpecialRegisters()[operand.index].name);
    case Operand::Kind::kVariable:
      return operand.variable->name + offset;
    case Operand::Kind::kFunction:
      return operand.function->name;
    case Operand::Kind::kLabel:
      return std::format("L{}", operand.index);
    case Operand::Kind::kList:
      for (const Operand& element : operand.elements())
        list += (list.empty() ? "" : " ") + Show(element);
  }
  return "{" + list + "}";
}

std::string Show(const Function& function) {
  std::string text;
  for (const Instruction& in : function.body) {
    if (!text.empty()) text += "; ";
    if (in.guard) text += std::format("@{}${} ", in.guard_negated ? "!" : "", *in.guard);
    text += in.opcode();
    for (const Operand& operand : in.operands) text += " " + Show(operand);
  }
  return text;
}

TEST(ParseTest, NoVersionOrTargetIsRefused) {
  const std::tuple<std::string, uint32_t, uint32_t> cases[] = {
      {".version 1.4 .target sm_10, map_f64_to_f32", 14, 10},
      {".version 6.0 .target compute_70, texmode_independent, debug", 60, 70},
      {".version 9.0 .target sm_100f .target sm_90a", 90, 100},
      {".version 12.3 .target sm_250z, future", 123, 250},
  };
  for (const auto& [header, ptx, sm] : cases) {
    const Parsed parsed(header + "\n.entry k { griddepcontrol.wait; }");
    EXPECT_EQ(std::pair(parsed->ptx_version, parsed->sm_version), std::pair(ptx, sm));
  }
}

TEST(ParseTest, AnnotationsAndHintsChangeNoDigest) {
  const std::string plain =
      InModule(".func f() { trap; } .entry k(.param .u64 p) { call f; ret; }");
  EXPECT_EQ(Digests(plain), Digests(InModule(R"(
# 1 "k.cu"
#line 7
.file 1 "C:\src\k; {.cu", 1339013327, 64118
.file 2 "/usr/include" "größe.h"
.pragma "nounroll", "used_bytes_mask 0xf";
@@DWARF .byte 0x2b, 0x00
.weak .func .attribute(.unified(0xAB, 0xCD)) f() .noreturn .abi_preserve 8 .abi_preserve_control 2 { trap; }
.visible .entry k(.param .u64 .ptr .global .align 16 p)
.maxnreg 32 .minnctapersm 2 .maxnctapersm 4 .maxclusterrank 1 .pragma "nounroll";
{
  .loc 1 2 3
$L__func_begin0:
  .pragma "enable_smem_spilling";
  call f;
  .loc 2 9 3, function_name $L__info_string0+4, inlined_at 1 2 3
$L__tmp0:
  ret;
$L__func_end0:
}
.section .debug_info { .b32 .debug_abbrev .b8 2, -1 .b64 $L__func_begin0+4
  .b32 $L__func_end0-$L__func_begin0 .b16 0x7 .b64 k }
.section .debug_str { $L__info_string0: .b8 95, 0 }
.section .debug_loc { })")));
}

TEST(ParseTest, KernelsHaveBoundsAndParameters) {
  const Parsed parsed(
      InModule(".entry k(.param .u8 a, .param .align 16 .b8 b[3][8], .param .v2 .f32 c,"
               ".param .u64 .ptr.align 64 d) .maxntid 64, 2 .reqntid 2 * WARP_SZ {}"));
  EXPECT_THAT(parsed.kernel().max_block, ElementsAre(64, 2, 1));
  EXPECT_THAT(parsed.kernel().required_block, ElementsAre(64, 1, 1));
  std::string layout;
  for (const Operand& p : parsed.kernel().parameters)
    layout += std::format("{}/{} ", p.variable->size, p.variable->alignment);
  EXPECT_EQ(layout, "1/1 24/16 8/8 8/8 ");
}

TEST(ParseTest, ConstantsFollowTheRulesOfTheIsa) {
  const std::pair<std::string, uint64_t> cases[] = {
      {"u64 d0, 0x1F + 017 + 0b11 + 10U", 59},
      {"u64 d0, 2 + 3 * 4 << 1 | 1 ^ 3 & 6", 31},
      {"u64 d0, 10 - 3 - 2", 5},
      {"s64 d0, -7 / 2", -3},
      {"s64 d0, -8 >> 1", -4},
      {"u64 d0, (.u64) -8 >> 61", 7},
      {"u64 d0, -1 % 10", 5},
      {"u64 d0, (-1 < 0) + 2 * (-1 < 0U) + 4 * (~0 > 0) + 8 * !0", 13},
      {"u64 d0, 1 && 0 || 2.5 > 2 ? WARP_SZ : 1", 32},
      {"s64 d0, (.s64) 0x8000000000000000 / -1", uint64_t{1} << 63},
      {"u32 r0, -1", 0xFFFFFFFF},
      {"pred p0, 2", 1},
      {"f32 f0, 0F7FA00001", 0x7FA00001},
      {"f32 f0, -0f00000000", 0x80000000},
      {"f32 f0, 0.1", 0x3DCCCCCD},
      {"f32 f0, 0d3FF8000000000000", 0x3FC00000},
      {"f64 d0, 1.5e+1 * .1e1 - 5.", 0x4024000000000000},
  };
  for (const auto& [text, bits] : cases) {
    EXPECT_EQ(Parsed(InKernel("mov." + text + ";")).kernel().body.at(0)[1].value, bits) << text;
  }
}

TEST(ParseTest, InitialValuesAreLaidOut) {
  const std::tuple<std::string, uint64_t, std::string> cases[] = {
      {".u32 x", 4, ""},
      {".s16 x[3][2] = {{1, -2}, {3}}", 12, "\1\0\xFE\xFF\3"s},
      {".u8 x[][2] = {{1}, {0, 2}, {0}}", 6, "\1\0\2"s},
      {".v2 .u16 x[] = {{1, 2}}", 4, "\1\0\2"s},
      {".f32 x[2] = {1.0, 0f40000000}", 8, "\0\0\x80\x3F\0\0\0\x40"s},
      {".b128 x[2] = {0, 5}", 32, std::string(16, '\0') + '\5'},
      {".u8 x[] = {0xFF(258), 0xFF00(258)}", 2, "\2\1"},
  };
  for (const auto& [text, size, bytes] : cases) {
    const Parsed parsed(InModule(".global " + text + ";"));
    EXPECT_EQ(std::pair(parsed.variable().size, parsed.variable().initial_bytes),
              std::pair(size, bytes))
        << text;
  }
  EXPECT_TRUE(Parsed(InModule(".global .attribute(.managed) .u32 x;")).variable().is_managed);
  EXPECT_TRUE(Parsed(InModule(".extern .shared .align 16 .b8 x[];")).variable().is_dynamic_shared);
}

TEST(ParseTest, InitialValuesHoldAddresses) {
  const Cases cases = {
      {".u64 x[] = {a, 7, generic(a)+8, generic(a+1), f, x}", "0:a+0 16:a+8 24:a+1 32:f+0 40:x+0 "},
      {".u8 x[] = {1, 0xFF(a+4), 0xFF00000000000000(generic(a)-4)}", "1:a+4/0 2:a-4/7 "},
  };
  for (const auto& [text, expected] : cases) {
    const Parsed parsed(InModule(".const .u32 a[4]; .func f() {} .global " + text + ";"));
    std::string found;
    for (const Variable::Address& address : parsed.variable().initial_addresses) {
      found += std::format("{}:{}{:+}{} ", address.offset,
                           address.variable ? address.variable->name : address.function->name,
                           address.addend, address.byte ? std::format("/{}", *address.byte) : "");
    }
    EXPECT_EQ(found, expected);
  }
}

TEST(ParseTest, OperandsAreResolved) {
  const Cases cases = {
      {"@!p0 setp.lt.and.s32 p1|p2, r0, -1, !p0;", "@!$0 setp $1 $2 $3 0xffffffff !$0"},
      {"setp.eq.u32 _|p0, r0, r0; setp.eq.u32 p0, r0, r0;", "setp _ $0 $1 $1; setp $0 _ $1 $1"},
      {"mov.b32 r0, 1; { .reg .b32 r0; mov.b32 r0, r1; } mov.b32 r1, r0;",
       "mov $0 0x1; mov $1 $2; mov $2 $0"},
      {"ld.v2.b32 v, [d0+-8]; mov.b64 d0, {v.g, v.x};", "ld {$0 $1} $2-8 _; mov $2 {$1 $0}"},
      {"mov.v4.u32 {r0, _, r1, r2}, %tid;", "mov {$0 _ $1 $2} {%tid.x %tid.y %tid.z 0x0}"},
      {"st.global.v4.b64 [d0], {d1, _, _, 3};", "st $0 {$1 _ _ 0x3} _"},
      {"ld.local.u8 h0, [16]; ld .global .u32 r0, [a].unified;", "ld $0 0x10; ld $1 a _"},
      {"mov.u64 d0, a+4; mov.u64 d0, a[3]; ld.global.u32 r0, a[1];",
       "mov $0 a+4; mov $0 a+12; ld $1 a+4 _"},
      {"ld.global.u32 r0, a[u0+2];", "mad $2 $1 0x4 a+8; ld $0 $2 _"},
      {"vmad.s32.s32.s32 r0, -r1.b1, r2.h0, r3;", "vmad $0 !$1b1 $2h0 $3"},
      {"bar.red.popc.u32 r0, 1, p0; bar.red.popc.u32 r0, 1, 64, !p0;",
       "bar $0 0x1 _ $1; bar $0 0x1 0x40 !$1"},
      {"A: bra B; { B: bra B; } B: bra A;", "bra L2; bra L1; bra L0"},
      {"T: .branchtargets N<2>, N0; brx.idx r0, T; N1: ret; N0:", "brx.idx $0 {L1 L0 L1}; ret"},
      {".param .b32 x<2>; call.uni (x0), g, (x1, 5);", "call {x0} g {x1 0x5}"},
      {"call (r0), alias, (r1, d0);", "call {$0} g {$1 $2}"},
      {"P: .callprototype (.param .b32 _) _ (.param .b8 _[8]); call (r0), d0, (arg), P;",
       "call {$1} $0 {arg}"},
      {"P: .callprototype _ .noreturn; call d0, P;", "call {} $0 {}"},
      {"T: .calltargets g, alias; call (r0), d0, (1, 2), T;", "call {$1} $0 {0x1 0x2}"},
      {"call (r0), d0, (1, 2), table;", "call {$1} $0 {0x1 0x2}"},
  };
  const std::string before = R"(.global .u32 a[8];
      .func (.param .b32 r) g(.param .b32 x, .param .b64 y) {}
      .func (.param .b32 r) alias(.param .b32 x, .param .b64 y);
      .alias alias, g;
      .global .u64 table[] = {g};)";
  for (const auto& [body, expected] : cases)
    EXPECT_EQ(Show(Parsed(InKernel(body, before)).kernel()), expected);
}

TEST(ParseTest, AsyncCopyTakesASizeAPredicateOrAPolicy) {
  const Cases cases = {
      {" [r0], [d0], 8", "_ _"},
      {" [r0], [d0], 8, r1", "u32 _"},
      {" [r0], [d0], 8, 3", "u32 _"},
      {" [r0], [d0], 8, !p0", "pred _"},
      {".L2::cache_hint [r0], [d0], 8, d1", "_ b64"},
      {".L2::cache_hint [r0], [d0], 8, 0", "_ b64"},
      {".L2::cache_hint [r0], [d0], 8, r1, d1", "u32 b64"},
      {".L2::cache_hint [r0], [d0], 8, p0, d1", "pred b64"},
  };
  for (const auto& [rest, expected] : cases) {
    const Parsed parsed(InKernel("cp.async.ca.shared.global" + rest + ";"));
    const Instruction& in = parsed.kernel().body.at(0);
    const auto type = [&](size_t i) { return in[i].is_present() ? Name(in[i].type) : "_"; };
    EXPECT_EQ(std::format("{} {}", type(3), type(4)), expected) << rest;
  }
}

TEST(ParseTest, TheRuntimeSuppliesFunctionsOfTheRightShape) {
  const std::string call = "call (d0), malloc, (d1);";
  const auto callee = [&](const std::string& before) {
    return Parsed(InKernel(call, before)).kernel().body.at(0)[1].function->builtin;
  };
  EXPECT_EQ(callee(".extern .func (.param .b64 r) malloc(.param .b64 n);"), Builtin::kMalloc);
  EXPECT_EQ(callee(".func (.param .b64 r) malloc(.param .b64 n) {}"), Builtin::kNone);
  EXPECT_EQ(Digests(InKernel("call __cxa_pure_virtual;", ".extern .func __cxa_pure_virtual();")),
            Digests(InKernel("call f;", ".func f() { trap; }")));
  EXPECT_EQ(Problems(InKernel("call free, (r0);", "\n.extern .func free(.param .b32 p);")),
            "k 2:15: expected 'free' to take (.b64) and return ()");
}

}  // namespace
}  // namespace ptxd::ptx
