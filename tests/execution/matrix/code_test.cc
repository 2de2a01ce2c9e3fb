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

int Count(const std::string& text, const std::string& word) {
  int count = 0;
  for (size_t at = text.find(word); at != text.npos; at = text.find(word, at + 1)) ++count;
  return count;
}

TEST(MatrixCodeTest, ALoopUsesTheHardwareAndMovesNoSumBetweenLanes) {
  if (OnNvidia()) GTEST_SKIP() << "no code of ours runs";
  const test::Daemon daemon;
  const test::TempDir folder;
  test::WriteFile(folder / "loop.ptx", Header() + kLoop);
  // B is larger in AMD's layout, so its moves stay in the loop, beside those of ldmatrix's address.
  for (const auto& [target, instruction, count, moves] :
       {std::tuple{"gfx908", "v_mfma_f32_16x16x16", 1, 3},
        std::tuple{"gfx942", "v_mfma_f32_16x16x16", 1, 3},
        std::tuple{"gfx1151", "v_wmma", 1, 2 + 8}, std::tuple{"gfx1201", "v_wmma", 1, 2 + 4}}) {
    SCOPED_TRACE(target);
    const test::Outcome outcome =
        test::RunProgram({test::TreePath("bin/ptxctl"), "translate", folder / "loop.ptx",
                          "--target", target, "--emit", "asm", "-o", folder / "loop.s"},
                         daemon.client_environment());
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const std::string code = test::ReadFile(folder / "loop.s");
    const size_t start = code.find("Loop Header");
    ASSERT_NE(start, code.npos);
    const std::string loop = code.substr(start, code.find("s_cbranch", start) - start);
    EXPECT_EQ(Count(loop, instruction), count);
    EXPECT_EQ(Count(loop, "ds_bpermute"), moves);
  }
}

}  // namespace
}  // namespace ptxd::execution
