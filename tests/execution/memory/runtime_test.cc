// The functions that the CUDA driver supplies: vprintf, __assertfail, malloc and free.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <format>
#include <string>

#include "tests/execution/harness.h"

namespace ptxd::execution {
namespace {

using testing::HasSubstr;
using RuntimeTest = ExecutionTest;
PTXD_IN_EVERY_WAVE_MODE(RuntimeTest);

std::string Text(std::string_view name, std::string_view text) {
  std::string bytes;
  for (const char c : text) bytes += std::format("{}, ", int{c});
  return std::format(".global .b8 {}[] = {{{}0}};\n", name, bytes);
}

TEST_P(RuntimeTest, PrintfFormatsEachKindOfArgument) {
  const Module module(Header() + Text("format", "%d%% %5.2f|%-4s|%llx %*u %c %hd\n") +
                      Text("word", "ab") + Text("plain", "done\n") + R"(
.extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 a);
.entry k(.param .u64 out) {
  .local .align 8 .b8 arguments[48]; .reg .b64 %a, %f; .reg .b32 %t, %r; .reg .pred %p;
  mov.u32 %t, %tid.x; setp.ne.u32 %p, %t, 3; setp.ne.and.u32 %p, %t, 36, %p; @%p ret;
  neg.s32 %r, %t; st.local.s32 [arguments], %r; st.local.f64 [arguments+8], 1.5;
  cvta.global.u64 %a, word; st.local.u64 [arguments+16], %a;
  st.local.u64 [arguments+24], 0x123456789a;
  st.local.v4.u32 [arguments+32], {11, 4000000000, 65, -2};
  cvta.global.u64 %f, format; cvta.local.u64 %a, arguments;
  { .param .b64 f; .param .b64 a; .param .b32 r; st.param.b64 [f], %f; st.param.b64 [a], %a;
    call (r), vprintf, (f, a); ld.param.b32 %r, [r]; }
  ld.param.u64 %a, [out]; st.global.u32 [%a], %r;
  cvta.global.u64 %f, plain;
  { .param .b64 f; .param .b64 a; .param .b32 r; st.param.b64 [f], %f; st.param.b64 [a], 0;
    call (r), vprintf, (f, a); }
})");
  const Buffer out(std::vector<uint32_t>(1));
  testing::internal::CaptureStdout();
  const Outcome outcome = module.TryLaunch("k", {.block = {40}}, {out});
  const std::string printed = testing::internal::GetCapturedStdout();
  ASSERT_TRUE(outcome.ok()) << outcome.message;
  EXPECT_THAT(printed, HasSubstr("-3%  1.50|ab  |123456789a  4000000000 A -2\n"));
  EXPECT_THAT(printed, HasSubstr("-36%  1.50|ab  |123456789a  4000000000 A -2\n"));
  EXPECT_THAT(printed, HasSubstr("done\n"));
  EXPECT_EQ(std::ranges::count(printed, '\n'), 4);
  EXPECT_EQ(out.Read()[0], 8);
}

TEST_P(RuntimeTest, AFailedAssertionSaysWhereAndFailsTheLaunch) {
  const Module module(Header() + Text("message", "x < 1") + Text("file", "a.cu") +
                      Text("function", "void k()") + R"(
.extern .func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c, .param .b64 d, .param .b64 e);
.entry k() {
  .reg .b64 %a; .reg .b32 %t, %c; .reg .pred %p;
  mov.u32 %t, %tid.y; mov.u32 %c, %ctaid.x; mad.lo.u32 %t, %c, 100, %t;
  setp.ne.u32 %p, %t, 137; @%p bra wait;
  .param .b64 a; .param .b64 b; .param .b32 c; .param .b64 d; .param .b64 e;
  cvta.global.u64 %a, message; st.param.b64 [a], %a;
  cvta.global.u64 %a, file; st.param.b64 [b], %a; st.param.b32 [c], 12;
  cvta.global.u64 %a, function; st.param.b64 [d], %a; st.param.b64 [e], 1;
  call __assertfail, (a, b, c, d, e);
wait:
  bar.sync 1, 64;
})");
  ExpectFault([&] { return module.TryLaunch("k", {.grid = {2}, .block = {1, 40}}, {}); },
              testing::AllOf(HasSubstr("CUDA_ERROR_ASSERT"),
                             HasSubstr("a.cu:12: void k(): block: [1,0,0], thread: [0,37,0] "
                                       "Assertion `x < 1` failed.\n")));
}

// What one kernel allocates, a later one reads and frees.
TEST_P(RuntimeTest, MallocGivesEachThreadMemoryThatLasts) {
  const Module module(Header() + R"(
.extern .func (.param .b64 r) malloc(.param .b64 size);
.extern .func free(.param .b64 p);
.entry k(.param .u64 slots, .param .u32 second) {
  .reg .b64 %slot, %a, %size; .reg .b32 %t, %r; .reg .pred %p;
  ld.param.u64 %slot, [slots]; mov.u32 %t, %tid.x; mad.wide.u32 %slot, %t, 8, %slot;
  mul.wide.u32 %size, %t, 4;
  ld.param.u32 %r, [second]; setp.ne.u32 %p, %r, 0; @%p bra SECOND;
  { .param .b64 size; .param .b64 r; add.u64 %a, %size, 4; st.param.b64 [size], %a;
    call (r), malloc, (size); ld.param.b64 %a, [r]; }
  st.global.u64 [%slot], %a; add.u64 %a, %a, %size; st.u32 [%a], %t;
  ret;
SECOND:
  ld.global.u64 %a, [%slot]; add.u64 %size, %a, %size; ld.u32 %size, [%size];
  st.global.u64 [%slot], %size;
  { .param .b64 p; st.param.b64 [p], %a; call free, (p); }
})");
  std::vector<uint64_t> expected(40);
  const Buffer slots(expected);
  ASSERT_TRUE(module.Launch("k", {.block = {40}}, {slots, uint32_t{0}}));
  ASSERT_TRUE(module.Launch("k", {.block = {40}}, {slots, uint32_t{1}}));
  for (size_t t = 0; t < expected.size(); ++t) expected[t] = t;
  EXPECT_EQ(slots.Read(), expected);
}

TEST_P(RuntimeTest, MallocWorksBehindACallThroughAPointer) {
  const Module module(Header() + R"(
.extern .func (.param .b64 r) malloc(.param .b64 size);
.func (.reg .b32 r) keep(.reg .b32 x) {
  .reg .b64 %a;
  call (%a), malloc, (4); st.volatile.u32 [%a], x; ld.volatile.u32 r, [%a];
}
.global .u64 pointer = keep;
.entry k(.param .u64 out) {
  .reg .b32 %r; .reg .b64 %a;
  shape: .callprototype (.reg .b32 _) _ (.reg .b32 _);
  ld.global.u64 %a, [pointer]; call (%r), %a, (7), shape;
  ld.param.u64 %a, [out]; st.u32 [%a], %r;
})");
  const Buffer out(std::vector<uint32_t>(1));
  ASSERT_TRUE(module.Launch("k", {}, {out}));
  EXPECT_EQ(out.Read()[0], 7);
}

TEST_P(RuntimeTest, AlignedMallocAlignsAndCanBeFreed) {
  const Module module(Header() + R"(
.extern .func (.param .b64 r) __cuda_syscall_aligned_malloc(.param .b64 size, .param .b64 to);
.extern .func free(.param .b64 p);
.entry k(.param .u64 slots) {
  .reg .b64 %slot, %a, %to; .reg .b32 %t;
  ld.param.u64 %slot, [slots]; mov.u32 %t, %tid.x; mad.wide.u32 %slot, %t, 8, %slot; shl.b64 %to, 1, %t;
  call (%a), __cuda_syscall_aligned_malloc, (24, %to);
  st.u64 [%a+16], %a; ld.volatile.u64 %to, [%a+16]; st.global.u64 [%slot], %to;
  call free, (%a);
})");
  const Buffer slots(std::vector<uint64_t>(11));
  ASSERT_TRUE(module.Launch("k", {.block = {11}}, {slots}));
  uint64_t alignment = 1;
  for (const uint64_t address : slots.Read()) {
    EXPECT_NE(address, 0);
    EXPECT_EQ(address % std::max<uint64_t>(alignment, 16), 0) << alignment;
    alignment *= 2;
  }
}

// Each thread adds to both halves of a counter, and swaps its number into a shared cell.
TEST_P(RuntimeTest, WideAtomicsLoseNoUpdate) {
  const Module module(Header() + R"(.entry k(.param .u64 cells) {
  .shared .align 16 .b128 cell; .reg .b128 %old, %new, %seen; .reg .b64 %a, %t, %x, %y, %u, %v; .reg .pred %p;
  ld.param.u64 %a, [cells]; cvt.u64.u32 %t, %tid.x;
  mov.b128 %new, {0, 0}; st.relaxed.cta.shared.b128 [cell], %new; bar.sync 0;
  ld.relaxed.gpu.b128 %seen, [%a];
AGAIN:
  mov.b128 %old, %seen; mov.b128 {%x, %y}, %old;
  add.u64 %u, %x, 1; add.u64 %v, %y, %t; mov.b128 %new, {%u, %v};
  atom.cas.b128 %seen, [%a], %old, %new;
  mov.b128 {%u, %v}, %seen; setp.ne.u64 %p, %u, %x; @%p bra AGAIN;
  mov.b128 %new, {%t, %t}; atom.shared.exch.b128 %seen, [cell], %new; mov.b128 {%x, %y}, %seen;
  red.add.u64 [%a+16], %x; red.add.u64 [%a+24], %y;
  bar.sync 0; ld.shared.u64 %x, [cell]; setp.eq.u64 %p, %x, %t;
  @%p red.add.u64 [%a+16], %t; @%p red.add.u64 [%a+24], %t;
})");
  const Buffer cells(std::vector<uint64_t>(4));
  ASSERT_TRUE(module.Launch("k", {.grid = {2}, .block = {40}}, {cells}));
  EXPECT_EQ(cells.Read(), (std::vector<uint64_t>{80, 1560, 1560, 1560}));
}

}  // namespace
}  // namespace ptxd::execution
