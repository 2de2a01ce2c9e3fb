// Right results would also come from ordinary arithmetic, so this looks at the code.
#include <gtest/gtest.h>

#include <string>
#include <tuple>

#include "tests/execution/harness.h"
#include "tests/support/daemon.h"
#include "tests/support/process.h"

namespace ptxd::execution {
namespace {

// Each warp runs the loop for a count of its own.
constexpr char kLoop[] = R"(
.entry k(.param .u64 data) .maxntid 128 {
  .reg .b32 %a<4>, %b<2>, %c<4>, %n; .reg .b64 %x; .reg .pred %p;
  ld.param.u64 %x, [data]; mov.u32 %n, %tid.x; mad.wide.u32 %x, %n, 64, %x; shr.u32 %n, %n, 5;
  ld.global.v2.b32 {%b0, %b1}, [%x];
  ld.global.v4.b32 {%c0, %c1, %c2, %c3}, [%x+16];
LOOP:
  ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%a0, %a1, %a2, %a3}, [%n];
  mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32
      {%c0, %c1, %c2, %c3}, {%a0, %a1, %a2, %a3}, {%b0, %b1}, {%c0, %c1, %c2, %c3};
  add.u32 %n, %n, 16; setp.lt.u32 %p, %n, 4097; @%p bra LOOP;
  st.global.v4.b32 [%x], {%c0, %c1, %c2, %c3};
})";

// Sums become the next factor, and each row has a running total.
constexpr char kChain[] = R"(
.entry k(.param .u64 data, .param .u32 rounds) .maxntid 128 {
  .reg .b32 %a<2>, %b, %c<4>, %t<2>, %row, %i, %j, %n; .reg .b64 %x; .reg .pred %p;
  .shared .align 16 .b8 tile[128];
  ld.param.u64 %x, [data]; ld.param.u32 %n, [rounds]; mov.u32 %row, %tid.x;
  mad.wide.u32 %x, %row, 64, %x; shl.b32 %row, %row, 4; mov.u32 %j, 0;
OUTER:
  ld.global.v4.b32 {%a0, %a1, %t0, %t1}, [%x]; mov.u32 %i, 0;
LOOP:
  bar.sync 0; ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%b}, [%row];
  mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32
      {%c0, %c1, %c2, %c3}, {%a0, %a1}, {%b}, {0f00000000, 0f00000000, 0f00000000, 0f00000000};
  ex2.approx.ftz.f32 %c0, %c0; ex2.approx.ftz.f32 %c1, %c1; add.f32 %t0, %t0, %c0;
  ex2.approx.ftz.f32 %c2, %c2; ex2.approx.ftz.f32 %c3, %c3; add.f32 %t1, %t1, %c2;
  add.f32 %t0, %t0, %c1; add.f32 %t1, %t1, %c3;
  cvt.rn.f16x2.f32 %a0, %c1, %c0; cvt.rn.f16x2.f32 %a1, %c3, %c2;
  add.u32 %i, %i, 1; setp.lt.u32 %p, %i, %n; @%p bra LOOP;
  st.global.v4.b32 [%x], {%a0, %a1, %t0, %t1};
  add.u32 %j, %j, 1; setp.lt.u32 %p, %j, %n; @%p bra OUTER;
})";

int Count(const std::string& text, const std::string& word) {
  int count = 0;
  for (size_t at = text.find(word); at != text.npos; at = text.find(word, at + 1)) ++count;
  return count;
}

class MatrixCodeTest : public testing::Test {
 protected:
  void SetUp() override {
    if (OnNvidia()) GTEST_SKIP() << "no code of ours runs";
  }

  std::string InnerLoop(const std::string& kernel, const char* target) const {
    test::WriteFile(folder_ / "loop.ptx", Header() + kernel);
    const test::Outcome outcome =
        test::RunProgram({test::TreePath("bin/ptxctl"), "translate", folder_ / "loop.ptx",
                          "--target", target, "--emit", "asm", "-o", folder_ / "loop.s"},
                         daemon_.client_environment());
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    const std::string code = test::ReadFile(folder_ / "loop.s");
    const size_t start = code.find("Inner Loop Header");
    return code.substr(start, code.find("s_cbranch", start) - start);
  }

 private:
  const test::Daemon daemon_;
  const test::TempDir folder_;
};

TEST_F(MatrixCodeTest, ALoopUsesTheHardwareAndMovesNoSumBetweenLanes) {
  // B is larger in AMD's layout, so its moves stay in the loop, beside those of ldmatrix's address.
  for (const auto& [target, instruction, moves] :
       {std::tuple{"gfx908", "v_mfma_f32_16x16x16", 3},
        std::tuple{"gfx942", "v_mfma_f32_16x16x16", 3}, std::tuple{"gfx1151", "v_wmma", 2 + 8},
        std::tuple{"gfx1201", "v_wmma", 2 + 4}}) {
    const std::string loop = InnerLoop(kLoop, target);
    EXPECT_EQ(Count(loop, instruction), 1) << target;
    EXPECT_EQ(Count(loop, "ds_bpermute"), moves) << target;
  }
}

TEST_F(MatrixCodeTest, ArithmeticFromOneProductToTheNextMovesNothing) {
  const std::string loop = InnerLoop(kChain, "gfx1201");
  EXPECT_EQ(Count(loop, "v_wmma"), 1);
  EXPECT_EQ(Count(loop, "ds_bpermute") + Count(loop, "_dpp"), 0) << loop;
}

}  // namespace
}  // namespace ptxd::execution
