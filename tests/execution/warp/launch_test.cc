// The launch as a kernel sees it, and the launches that a wave mode cannot serve.
#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <format>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/execution/warp/kernel.h"
#include "translator/ptx/table.h"

namespace ptxd::execution {
namespace {

using Word = std::optional<uint32_t>;

std::array<uint32_t, 4> Position(uint32_t number, const Extent& extent) {
  return {number % extent.x, number / extent.x % extent.y, number / extent.x / extent.y, 0};
}

// The registers that are not here change with time or place, and have tests of their own.
std::map<std::string, Word> Registers(const Shape& shape, const Thread& thread) {
  const uint32_t own = 1U << thread.lane();
  std::map<std::string, Word> values = {{"laneid", thread.lane()},
                                        {"lanemask_eq", own},
                                        {"lanemask_lt", own - 1},
                                        {"lanemask_le", 2 * own - 1},
                                        {"lanemask_ge", ~(own - 1)},
                                        {"lanemask_gt", ~(2 * own - 1)},
                                        {"cluster_ctarank", 0},
                                        {"cluster_nctarank", 1},
                                        {"is_explicit_cluster", 0},
                                        {"current_graph_exec", 0},
                                        {"dynamic_smem_size", shape.dynamic_shared}};
  const auto add = [&](const std::string& name, const std::array<uint32_t, 4>& vector) {
    for (int i = 0; i < 4; ++i) values[name + "." + "xyzw"[i]] = vector[i];
  };
  add("tid", Position(thread.t, shape.block));
  add("ntid", {shape.block.x, shape.block.y, shape.block.z, 0});
  for (const std::string name : {"ctaid", "clusterid"}) {
    add(name, Position(thread.block, shape.grid));
    add("n" + name, {shape.grid.x, shape.grid.y, shape.grid.z, 0});
  }
  add("cluster_ctaid", {0, 0, 0, 0});
  add("cluster_nctaid", {1, 1, 1, 0});
  // PTX leaves these to the implementation.
  const auto ours = [](uint32_t value) { return OnNvidia() ? Word() : value; };
  values["warpid"] = ours(thread.warp());
  values["nwarpid"] = ours(32);
  for (int i = 0; i < 32; ++i) values[std::format("envreg{}", i)] = ours(0);
  for (int i = 0; i < 8; ++i)
    values[std::format("pm{}", i)] = values[std::format("pm{}_64", i)] = ours(0);
  return values;
}

const std::string kChangingRegisters = R"(
  mov.u32 %r1, %smid; mov.u32 %r2, %nsmid; setp.lt.u32 %p0, %r1, %r2; selp.u32 %r0, 1, 0, %p0; put %r0;
  mov.u64 %d0, %clock64; mov.u32 %r1, %clock; mov.u32 %r2, %clock_hi;
  mov.u64 %d1, %globaltimer; mov.u32 %r3, %globaltimer_lo; mov.u32 %r4, %globaltimer_hi;
WAIT:
  nanosleep.u32 500; mov.u64 %d3, %globaltimer; sub.u64 %d4, %d3, %d1;
  setp.lt.u64 %p1, %d4, 2000; @%p1 bra WAIT;
  mov.u64 %d2, %clock64;
  mov.b64 %d4, {%r1, %r2}; setp.le.u64 %p0, %d0, %d4; setp.lt.and.u64 %p0, %d4, %d2, %p0;
  selp.u32 %r0, 1, 0, %p0; put %r0;
  mov.b64 %d4, {%r3, %r4}; setp.le.u64 %p0, %d1, %d4; setp.le.and.u64 %p0, %d4, %d3, %p0;
  selp.u32 %r0, 1, 0, %p0; put %r0;
  st.volatile.shared.u32 [%slot], 0; bar.sync 0; mov.u32 %r1, %total_smem_size; put %r1;
  mov.u32 %r2, %aggr_smem_size; setp.le.u32 %p0, %r1, %r2; selp.u32 %r0, 1, 0, %p0; put %r0;
  mov.u64 %d0, %gridid; st.shared.u64 [slots], %d0; bar.sync 0; ld.shared.u64 %d1, [slots];
  setp.eq.u64 %p0, %d0, %d1; selp.u32 %r0, 1, 0, %p0; put %r0;)";

const std::string kReservedRegisters = R"(
  mov.u32 %r1, %reserved_smem_offset_begin; mov.u32 %r2, %reserved_smem_offset_end;
  mov.u32 %r3, %reserved_smem_offset_cap; sub.u32 %r4, %r2, %r1; setp.le.u32 %p0, %r4, %r3;
  mov.u32 %r4, %reserved_smem_offset_0; mov.u32 %r5, %reserved_smem_offset_1;
  min.u32 %r6, %r4, %r5; setp.ge.and.u32 %p0, %r6, %r1, %p0;
  max.u32 %r6, %r4, %r5; setp.le.and.u32 %p0, %r6, %r2, %p0; selp.u32 %r0, 1, 0, %p0; put %r0;
  st.shared.u32 [%slot], %v; bar.sync 0; st.volatile.shared.u32 [%r5], 0; bar.sync 0;
  ld.shared.u32 %r0, [%slot]; put %r0;)";

TEST_P(WarpTest, ReservedSharedMemoryIsApartFromTheKernels) {
  Expect({kReservedRegisters}, {Block(40)},
         [](const Thread& thread) { return Words{1, Value(thread.t)}; });
}

TEST_P(WarpTest, SpecialRegistersDescribeTheLaunch) {
  const std::map<std::string, Word> known = Registers({}, {});
  std::vector<std::string> names;
  std::string body = "st.shared.u32 [%slot], %v; st.volatile.shared.u8 [dynamic], 0;\n";
  for (const auto& [view, type] : ptx::SpecialRegisters()) {
    const std::string name(view);
    if (!known.contains(name)) {
      EXPECT_NE((kChangingRegisters + kReservedRegisters).find("%" + name + ";"), std::string::npos)
          << name << " has no test";
      continue;
    }
    names.push_back(name);
    body += type == ptx::Type::kPred ? "mov.pred %p0, %" + name + "; selp.u32 %r0, 1, 0, %p0;"
            : ptx::Bits(type) == 64  ? "mov.u64 %d0, %" + name + "; cvt.u32.u64 %r0, %d0;"
                                     : "mov.u32 %r0, %" + name + ";";
    body += "put %r0;\n";
  }
  for (const Shape& shape : std::vector<Shape>{
           {{2, 3, 2}, {3, 5, 3}, 100}, {{1}, {1, 1, 64}, 1}, {{1}, {1, MostThreads()}, 4096}}) {
    Expect({.body = body,
            .has_rows = true,
            .declarations = ".extern .shared .align 16 .b8 dynamic[];"},
           {shape}, [&](const Thread& thread) {
             const std::map<std::string, Word> values = Registers(shape, thread);
             Words words;
             for (const std::string& name : names) words.push_back(values.at(name));
             return words;
           });
  }
}

TEST_P(WarpTest, ClocksAdvanceAndHintsChangeNothing) {
  Expect({"griddepcontrol.wait; pmevent 1; pmevent.mask 6; nanosleep.u32 0; "
          "griddepcontrol.launch_dependents;" +
          kChangingRegisters},
         {{.grid = {3}, .block = {40}, .dynamic_shared = 100}},
         [](const Thread&) { return Words{1, 1, 1, 4096 + 128, 1, 1}; });
}

TEST_P(WarpTest, ARequiredShapeIsTheOneSeen) {
  Expect({.body = "put %t; put %n; mov.u32 %r0, %laneid; put %r0;",
          .has_rows = true,
          .directives = ".reqntid 7, 3, 5"},
         {Block(7, 3, 5)},
         [](const Thread& thread) { return Words{thread.t, 105, thread.lane()}; });
}

// As cooperative groups do it: the blocks add up to 2^31 in the workspace's second word.
TEST_P(WarpTest, ACooperativeLaunchHasAWorkspaceForGridBarriers) {
  const std::string sync = R"({
  barrier.sync 0; @%p1 bra PASSED;
  atom.add.release.gpu.u32 %r5, [%d0+4], %r4;
WAIT:
  ld.acquire.gpu.u32 %r6, [%d0+4]; xor.b32 %r6, %r6, %r5; setp.ge.s32 %p3, %r6, 0; @%p3 bra WAIT;
PASSED:
  barrier.sync 0;
})";
  const Shape shape{.grid = {3}, .block = {40, 2}, .cooperative = true};
  Expect({.body = R"(
  mov.u32 %r1, %envreg2; mov.u32 %r2, %envreg1; mov.b64 %d0, {%r1, %r2};
  setp.eq.u64 %p0, %d0, 0; @%p0 trap;
  mov.u32 %r3, %ctaid.x; setp.eq.u32 %p2, %r3, 0; selp.u32 %r4, 0x7ffffffe, 1, %p2;
  setp.ne.u32 %p1, %t, 0; red.global.add.u32 [total], 1;)" +
                  sync + "ld.global.u32 %r0, [total]; put %r0;" + sync +
                  "red.global.add.u32 [total], -1;" + sync + "ld.global.u32 %r0, [total]; put %r0;",
          .has_rows = true,
          .declarations = ".global .u32 total;"},
         {shape, shape}, [](const Thread&) { return Words{240, 0}; });
}

const std::string kSplitBarrier = R"(
  and.b32 %r1, %t, 32; setp.eq.u32 %p1, %r1, 0; @%p1 bra EVEN;
  bar.sync 0; put 1; ret;
EVEN:
  bar.sync 0; put 2;)";

void ExpectRefusal(const Source& source, unsigned threads, const std::string& reason) {
  const Buffer words(std::vector<uint32_t>(1024));
  const Outcome outcome = Module(Text(source)).TryLaunch("k", Block(threads), {words, words, 4});
  EXPECT_FALSE(outcome.ok());
  EXPECT_NE(outcome.message.find(reason), std::string::npos) << outcome.message;
}

TEST_P(WarpTest, OnlyAForcedSparseModeLimitsTheBlock) {
  const Source required{.body = kSplitBarrier, .directives = ".reqntid 1024"};
  if (HasWavesOf64() && IsForced("sparse")) {
    ExpectRefusal({kSplitBarrier}, 513, "513 threads: wave mode 'sparse' allows 512");
    ExpectRefusal(required, 1024, "allows 512 threads in a block, and the kernel requires 1024");
    return;
  }
  for (const Source& source : {required, Source{kSplitBarrier}}) {
    Expect(source, {Block(1024)},
           [](const Thread& thread) { return Words{2 - thread.warp() % 2}; });
  }
}

}  // namespace
}  // namespace ptxd::execution
