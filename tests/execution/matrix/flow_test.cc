// Products among loads, loops and branches, where fragments stay in AMD's layouts if they safely
// can.
#include <bit>
#include <format>
#include <random>
#include <string>

#include "tests/execution/matrix/kernel.h"

namespace ptxd::execution {
namespace {

constexpr char kF32[] = "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32";

// %a, %b and %c are loaded, and `Step` adds a product to %c.
class MatrixFlowTest : public ExecutionTest {
 protected:
  void Start(const std::string& spelling = kF32) {
    spelling_ = spelling;
    in_ = MatrixInstruction(spelling);
    a_ = Load('a');
    b_ = Load('b');
    c_ = Load('c');
  }

  Slot Load(char name) { return Load(name, name); }
  Slot Load(char name, char into) {
    const Slot values = RandomSlot(in_, name, random_);
    body_ += kernel_.Load(std::string("%") + into, in_.Registers(name), values);
    return values;
  }

  std::string Step(char sums = 'c', int first_of_b = 0) const {
    const std::string list = RegisterList(std::string("%") + sums, in_.Registers('c'));
    return std::format("{} {}, {}, {}, {};\n", spelling_, list,
                       RegisterList("%a", in_.Registers('a')),
                       RegisterList("%b", in_.Registers('b'), first_of_b), list);
  }

  void Repeat(int warp, int times) {
    for (int i = 0; i < times; ++i) c_[warp] = in_.Multiply(a_[warp], b_[warp], c_[warp]);
  }

  void Check(const std::string& text, unsigned threads = 96, const std::string& declarations = "") {
    body_ += text + kernel_.Store("%c", in_.Registers('c')) + "END:\n";
    ASSERT_TRUE(kernel_.Run(body_, threads, 0, declarations));
    ExpectSums(in_, kernel_.Output(), c_);
  }

  void ZeroLanes(int first, int end) {
    for (int i = first; i < end; ++i) c_[i / 32][i % 32] = {};
  }

  // Writes registers to shared memory as the 8x8 matrices from `first` on, of the warp's 8.
  void Spill(const std::string& registers, int count, int first, bool transposed) {
    for (int i = 0; i < count; ++i) {
      body_ += std::format("stmatrix.sync.aligned.m8n8.x1{}.shared.b16 [%r4+{}], {{{}{}}};\n",
                           transposed ? ".trans" : "", 128 * (first + i), registers, i);
    }
    body_ += "bar.warp.sync -1;\n";
  }

  void CheckLoadedFactors(const std::string& spelling, bool transposed);
  void CheckRescaling(const std::string& spelling, const std::string& multiply, uint32_t two,
                      uint32_t minus_one);

  std::string spelling_;
  MatrixInstruction in_{kF32};
  std::mt19937_64 random_{1};
  MatrixKernel kernel_;
  std::string body_;
  Slot a_, b_, c_;
};
PTXD_IN_EVERY_WAVE_MODE(MatrixFlowTest);

constexpr char kTiles[] = ".shared .align 16 .b8 tiles[4096];\n";
// %r4 and %r5 are both the address of the lane's row, as the translator cannot see.
constexpr char kRowAddresses[] = R"(mov.u32 %r4, tiles; mad.lo.u32 %r4, %warp, 1024, %r4;
  mad.lo.u32 %r4, %lane, 16, %r4; add.u32 %r5, %r4, %n; sub.u32 %r5, %r5, 3;
)";

// Two products with one A. Their Bs come from one ldmatrix, then from one address, then from two.
void MatrixFlowTest::CheckLoadedFactors(const std::string& spelling, bool transposed) {
  Start(spelling);
  const int chunks = in_.Registers('b');
  body_ += kRowAddresses;
  Spill("%a", 2 * chunks, 0, transposed);
  Spill("%b", chunks, 4, transposed);
  const Slot other_b = Load('b');
  Spill("%b", chunks, 4 + chunks, transposed);
  Slot d = Load('c', 'd');
  const auto load = [&](const std::string& name, int count, int first, int base, int tile) {
    return std::format("ldmatrix.sync.aligned.m8n8.x{}{}.shared.b16 {}, [%r{}+{}];\n", count,
                       transposed ? ".trans" : "", RegisterList(name, count, first), base,
                       128 * tile);
  };
  for (const std::string& loads :
       {load("%b", 2 * chunks, 0, 4, 4),
        load("%b", chunks, chunks, 4, 4 + chunks) + load("%b", chunks, 0, 4, 4),
        load("%b", chunks, 0, 4, 4) + load("%b", chunks, chunks, 5, 4 + chunks)}) {
    body_ += load("%a", 2 * chunks, 0, 4, 0) + loads + Step() + Step('d', chunks);
    c_ = Multiply(in_, a_, b_, c_);
    d = Multiply(in_, a_, other_b, d);
  }
  body_ += kernel_.Store("%c", in_.Registers('c'));
  body_ += kernel_.Store("%d", in_.Registers('c'));
  ASSERT_TRUE(kernel_.Run(body_, 96, 0, kTiles));
  ExpectSums(in_, kernel_.Output(), c_);
  ExpectSums(in_, kernel_.Output(), d);
}

TEST_P(MatrixFlowTest, FactorsFromLdmatrix) { CheckLoadedFactors(kF32, false); }

TEST_P(MatrixFlowTest, FactorsFromTransposingLdmatrix) { CheckLoadedFactors(kF32, true); }

TEST_P(MatrixFlowTest, ShortFactorsFromLdmatrix) {
  CheckLoadedFactors("mma.sync.aligned.m16n8k16.row.col.s32.s8.u8.s32", false);
}

TEST_P(MatrixFlowTest, ShortFactorsFromTransposingLdmatrix) {
  CheckLoadedFactors("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16", true);
}

// The lanes keep their words in an order of their own. The last word of B is replaced too late.
TEST_P(MatrixFlowTest, FragmentsFromPlainLoads) {
  Start();
  for (int warp = 0; warp < kWarps; ++warp) Repeat(warp, 1);
  Check(R"(
  mov.u32 %r0, %tid.x; mul.lo.u32 %r0, %r0, 37; rem.u32 %r0, %r0, 96;
  mov.u32 %r1, words; mad.lo.u32 %r1, %r0, 64, %r1;
  st.shared.v4.b32 [%r1], {%a0, %a2, %a1, %a3}; st.shared.v4.b32 [%r1+16], {%c0, %c1, %c2, %c3};
  st.shared.b32 [%r1+48], %b0; st.shared.b32 [%r1+36], %b1; bar.sync 0;
  ld.shared.v2.b32 {%a0, %a2}, [%r1]; ld.shared.v2.b32 {%a1, %a3}, [%r1+8];
  ld.shared.v4.b32 {%c0, %c1, %c2, %c3}, [%r1+16];
  ld.shared.b32 %b0, [%r1+48]; ld.shared.b32 %b1, [%r1+36]; st.shared.b32 [%r1+36], 0;
)" + Step(),
        96, ".shared .align 16 .b32 words[1536];");
}

// Each sum is kept as the upper half of a word, in f16.
TEST_P(MatrixFlowTest, SumsFromConvertedLoads) {
  Start();
  std::string text = "mov.u32 %r0, %tid.x; mov.u32 %r1, words; mad.lo.u32 %r1, %r0, 16, %r1;\n";
  for (int i = 0; i < 4; ++i) {
    text += std::format("cvt.rn.f16x2.f32 %r2, %c{}, 0f7fc00000; st.shared.b32 [%r1+{}], %r2;\n", i,
                        4 * i);
  }
  text += "bar.sync 0; ld.shared.v4.b32 {%c0, %c1, %c2, %c3}, [%r1];\n";
  for (int i = 0; i < 4; ++i) {
    text +=
        std::format("{{ .reg .b16 x, y; mov.b32 {{x, y}}, %c{0}; cvt.f32.f16 %c{0}, y; }}\n", i);
  }
  for (int warp = 0; warp < kWarps; ++warp) Repeat(warp, 1);
  Check(text + Step(), 96, ".shared .align 16 .b32 words[384];");
}

TEST_P(MatrixFlowTest, MemoryChangesBetweenTheLoadsOfAFactor) {
  Start();
  body_ += kRowAddresses;
  Spill("%b", 2, 0, false);
  body_ += "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%b0}, [%r4]; bar.warp.sync -1;\n";
  Spill("%a", 1, 0, false);
  body_ += "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%b1}, [%r4+128]; bar.warp.sync -1;\n";
  Spill("%a", 2, 0, false);
  c_ = Multiply(in_, a_, b_, c_);
  Check(Step(), 96, kTiles);
}

// Each round doubles the upper rows and negates the lower ones, in the odd quads the other way
// round.
void MatrixFlowTest::CheckRescaling(const std::string& spelling, const std::string& multiply,
                                    uint32_t two, uint32_t minus_one) {
  Start(spelling);
  const MatrixOperand sums = in_.operand('c');
  body_ += std::format(R"(and.b32 %r1, %lane, 4; setp.eq.u32 %p, %r1, 0;
    selp.b32 %r1, {0}, {1}, %p; selp.b32 %r2, {1}, {0}, %p; mov.u32 %r0, 0;
LOOP:
)",
                       two, minus_one);
  for (int i = 0; i < in_.Registers('c'); ++i) {
    body_ += std::format("{0} %c{1}, %c{1}, %r{2};\n", multiply, i, 1 + 2 * i / in_.Registers('c'));
  }
  for (int round = 0; round < 3; ++round) {
    for (int i = 0; i < 96 * 4; ++i) {
      Fragment& fragment = c_[i / 128];
      const int lane = i / 4 % 32;
      const double scale = (i % 4 < 2) == (lane / 4 % 2 == 0) ? 2 : -1;
      sums.Set(fragment, lane, i % 4,
               sums.Encode(scale * sums.Decode(sums.Get(fragment, lane, i % 4))));
    }
    c_ = Multiply(in_, a_, b_, c_);
  }
  Check(Step() + "add.u32 %r0, %r0, 1; setp.lt.u32 %p, %r0, %n; @%p bra LOOP;\n");
}

TEST_P(MatrixFlowTest, LoopRescalesItsSums) {
  CheckRescaling(kF32, "mul.ftz.f32", std::bit_cast<uint32_t>(2.F), std::bit_cast<uint32_t>(-1.F));
}

TEST_P(MatrixFlowTest, LoopRescalesItsHalves) {
  CheckRescaling("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16", "mul.f16x2", 0x40004000,
                 0xbc00bc00);
}

TEST_P(MatrixFlowTest, NestedLoopsSkipSomeProducts) {
  Start();
  for (int warp = 0; warp < kWarps; ++warp) Repeat(warp, 3);
  Check(R"(mov.u32 %r0, 0;
OUTER: mov.u32 %r1, 0;
INNER: setp.ge.u32 %p, %r1, %r0; @%p bra SKIP;
)" + Step() +
        R"(SKIP: add.u32 %r1, %r1, 1; setp.lt.u32 %p, %r1, %n; @%p bra INNER;
  add.u32 %r0, %r0, 1; setp.lt.u32 %p, %r0, %n; @%p bra OUTER;
)");
}

TEST_P(MatrixFlowTest, WarpsLoopForDifferentCounts) {
  Start();
  for (int warp = 0; warp < kWarps; ++warp) Repeat(warp, 2 * warp + 1);
  Check("shl.b32 %r0, %warp, 1;\nLOOP: " + Step() +
        "setp.ne.u32 %p, %r0, 0; sub.u32 %r0, %r0, 1; @%p bra LOOP;\n");
}

TEST_P(MatrixFlowTest, WarpsTakeDifferentPaths) {
  Start();
  const Slot first_b = b_;
  body_ += "mov.b32 %b2, %b0; mov.b32 %b3, %b1;\n";
  b_ = Load('b');
  Repeat(1, 2);
  b_ = first_b;
  Repeat(0, 1);
  Check("setp.eq.u32 %p, %warp, 1; @%p bra OTHER;\nsetp.eq.u32 %p, %warp, 0; @%p " + Step('c', 2) +
        "bra JOIN;\nOTHER: " + Step() + Step() + "JOIN:\n");
}

TEST_P(MatrixFlowTest, SomeLanesClearTheirSums) {
  Start();
  for (int warp = 0; warp < kWarps; ++warp) {
    Repeat(warp, 1);
    ZeroLanes(32 * warp, 32 * warp + 5);
    Repeat(warp, 1);
  }
  Check(Step() + R"(setp.ge.u32 %p, %lane, 5; @%p bra KEEP;
  mov.b32 %c0, 0; mov.b32 %c1, 0; mov.b32 %c2, 0; mov.b32 %c3, 0;
KEEP: )" +
        Step());
}

TEST_P(MatrixFlowTest, SomeLanesEndBeforeTheSumsAreUsed) {
  Start();
  for (int warp = 0; warp < kWarps; ++warp) {
    Repeat(warp, 1);
    ZeroLanes(32 * warp + 11, 32 * warp + 32);
  }
  Check(Step() + "setp.ge.u32 %p, %lane, 11; @%p bra END;\n");
}

TEST_P(MatrixFlowTest, PartOfAWarpPassesALoopOfNoRounds) {
  Start();
  ZeroLanes(43, 96);
  Check("mov.u32 %r0, 3;\nLOOP: setp.ge.u32 %p, %r0, %n; @%p bra DONE;\n" + Step() +
            "add.u32 %r0, %r0, 1; bra LOOP;\nDONE:\n",
        43);
}

TEST_P(MatrixFlowTest, OneWarpCallsAFunctionWithAProduct) {
  Start("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32");
  Repeat(1, 1);
  Check(R"(setp.eq.u32 %p, %warp, 1; mov.b64 %x0, {%c0, %c1};
  @%p call (%x0), step, (%a0, %b0, %x0);
  mov.b64 {%c0, %c1}, %x0;
)",
        96,
        ".func (.reg .b64 %d) step(.reg .b32 %a0, .reg .b32 %b0, .reg .b64 %s) {\n"
        ".reg .b32 %c<2>; mov.b64 {%c0, %c1}, %s;\n" +
            Step() + "mov.b64 %d, {%c0, %c1}; ret; }\n");
}

}  // namespace
}  // namespace ptxd::execution
