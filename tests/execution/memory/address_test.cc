#include <gtest/gtest.h>

#include <array>
#include <format>

#include "tests/execution/harness.h"
#include "translator/ptx/table.h"

namespace ptxd::execution {
namespace {

using AddressTest = ExecutionTest;
PTXD_ON_EVERY_TARGET(AddressTest);

TEST_P(AddressTest, MovesCopyEveryTypeAndShape) {
  std::string body;
  std::vector<uint64_t> expected;
  constexpr uint64_t kValue = 0x8877665544332211;
  for (const ptx::Form& form : ptx::Forms()) {
    if (form.handler != "Move") continue;
    for (const std::string& text : ptx::Spellings(form)) {
      const std::string type = text.substr(text.rfind('.') + 1);
      if (type == "pred" || type == "b128") continue;
      const int bits = std::stoi(type.substr(1));
      const std::string shape = text[4] == 'v' ? text.substr(3, 3) : "";
      const std::string element = shape.empty() ? "" : ".y";
      body += std::format(
          "{{ .reg {1} .{2} a, b; ld.global{1}.{2} a, [%in]; {0} b, a; "
          "st.global.{2} [%out+{3}], b{4}; }}\n",
          text, shape, type, 8 * expected.size(), element);
      const uint64_t value = shape.empty() || bits == 64 ? kValue : kValue >> bits;
      expected.push_back(value & (~0ULL >> (64 - bits)));
    }
  }
  const Module module(Header() + R"(.entry k(.param .u64 in, .param .u64 out) {
  .reg .b64 %in, %out; ld.param.u64 %in, [in]; ld.param.u64 %out, [out];)" +
                      body + "}");
  const Buffer in(std::vector<uint64_t>(2, kValue));
  const Buffer out(std::vector<uint64_t>(expected.size()));
  ASSERT_TRUE(module.Launch("k", {}, {in, out}));
  EXPECT_EQ(out.Read(), expected);
}

TEST_P(AddressTest, MovesPackAndUnpack) {
  const Module module(Header() + R"(.entry k(.param .u64 p) {
  .reg .b64 %p, %d<2>; .reg .b32 %r<4>; .reg .b16 %h<4>; .reg .b8 %b<4>; .reg .b128 %q;
  .reg .pred %a, %c;
  ld.param.u64 %p, [p]; ld.global.b64 %d0, [%p];
  mov.b64 {%h0, %h1, %h2, %h3}, %d0; mov.b64 %d1, {%h3, %h2, %h1, %h0};
  st.global.b64 [%p+8], %d1;
  mov.b64 {_, %r1}, %d0; mov.b32 {%b0, %b1, %b2, %b3}, %r1; mov.b16 %h0, {%b3, %b0};
  mov.b32 %r0, {%h0, %h1}; mov.b64 %d1, {%r0, 7};
  st.global.b64 [%p+16], %d1;
  mov.b128 %q, {%d0, %d1}; mov.b128 {%r0, %r1, %r2, %r3}, %q;
  st.global.v2.b32 [%p+24], {%r3, %r0};
  mov.pred %a, 1; mov.pred %c, %a; @%c st.global.b64 [%p], 1; @!%c st.global.b64 [%p], 2;
})");
  const Buffer data(std::vector<uint64_t>{0x8877665544332211, 0, 0, 0});
  ASSERT_TRUE(module.Launch("k", {}, {data}));
  EXPECT_EQ(data.Read(),
            (std::vector<uint64_t>{1, 0x2211443366558877, 0x744335588, 0x4433221100000007}));
}

// Each variable holds its own number. A device function sees only the generic address.
TEST_P(AddressTest, GenericAddressesKeepTheirSpace) {
  const std::array<std::string, 5> spaces = {"global", "const", "shared", "local", "param"};
  std::string tests;
  for (size_t i = 0; i < spaces.size(); ++i) {
    tests +=
        std::format("isspacep.{} %p, address; @%p or.b32 found, found, {};\n", spaces[i], 256 << i);
  }
  std::string body;
  for (size_t i = 0; i < spaces.size(); ++i) {
    body += std::format(R"(
  mov.u64 %a, in_{0}; cvta.{0}.u64 %a, %a;
  call (%r), classify, (%a); st.global.u32 [%out+{1}], %r;
  cvta.to.{0}.u64 %a, %a; ld.{0}.u32 %r, [%a]; st.global.u32 [%out+{1}+4], %r;)",
                        spaces[i], 8 * i);
  }
  const Module module(Header() + R"(
.global .u32 in_global = 1;
.const .u32 in_const = 2;
.func (.reg .b32 found) classify(.reg .b64 address) {
  .reg .pred %p; ld.u32 found, [address];)" +
                      tests + R"(}
.entry k(.param .u64 out, .param .u32 in_param) {
  .shared .u32 in_shared; .local .u32 in_local; .reg .b64 %a, %out; .reg .b32 %r;
  ld.param.u64 %out, [out]; st.shared.u32 [in_shared], 3; st.local.u32 [in_local], 4;)" +
                      body + "}");
  const Buffer out(std::vector<uint32_t>(10));
  ASSERT_TRUE(module.Launch("k", {}, {out, uint32_t{5}}));
  EXPECT_EQ(out.Read(), (std::vector<uint32_t>{0x101, 1, 0x202, 2, 0x403, 3, 0x804, 4, 0x1105, 5}));
}

TEST_P(AddressTest, ABaseMayLieBeforeItsVariable) {
  const Module module(Header() + R"(.entry k(.param .u64 out, .param .u64 back) {
  .shared .u32 s[4]; .local .u32 l[4]; .reg .b64 %a, %out, %back; .reg .b32 %r;
  ld.param.u64 %out, [out]; ld.param.u64 %back, [back];
  cvta.shared.u64 %a, s; sub.u64 %a, %a, %back; st.u32 [%a+2052], 11;
  cvta.local.u64 %a, l; sub.u64 %a, %a, %back; st.u32 [%a+2052], 12;
  mov.u64 %a, s; sub.u64 %a, %a, %back; ld.shared.u32 %r, [%a+2052]; st.global.u32 [%out], %r;
  mov.u64 %a, l; sub.u64 %a, %a, %back; ld.local.u32 %r, [%a+2052]; st.global.u32 [%out+4], %r;
})");
  const Buffer out(std::vector<uint32_t>(2));
  ASSERT_TRUE(module.Launch("k", {}, {out, uint64_t{2048}}));
  EXPECT_EQ(out.Read(), (std::vector<uint32_t>{11, 12}));
}

// As on an H200. The manual fills the row with zeros.
TEST_P(AddressTest, AShortInnerListIsFollowedByTheNext) {
  const Module module(Header() + ".global .u32 table[2][3] = {{1, 2}, {4}};");
  EXPECT_EQ(ReadMemory<uint32_t>(module.Global("table"), 6),
            (std::vector<uint32_t>{1, 2, 4, 0, 0, 0}));
}

TEST_P(AddressTest, InitialisersHoldValuesAndAddresses) {
  const Module module(Header() + R"(
.global .u32 table[2][3] = {{1, 2}, {3, 4}};
.const .s16 small[] = {-1, 7};
.global .u64 pointers[3] = {generic(table)+4, generic(small)+2};
.global .align 8 .u8 packed[9] = {9, 0xFF(generic(table)+12), 0xFF00(generic(table)+12),
  0xFF0000(generic(table)+12), 0xFF000000(generic(table)+12), 0xFF00000000(generic(table)+12),
  0xFF0000000000(generic(table)+12), 0xFF000000000000(generic(table)+12),
  0xFF00000000000000(generic(table)+12)};
.entry k(.param .u64 out) {
  .reg .b64 %a, %b, %out; .reg .b32 %r; ld.param.u64 %out, [out];
  ld.global.u64 %a, [pointers]; ld.u32 %r, [%a]; st.global.u32 [%out], %r;
  ld.global.u64 %a, [pointers+8]; ld.s16 %r, [%a]; st.global.u32 [%out+4], %r;
  ld.global.u32 %r, [pointers+16]; st.global.u32 [%out+8], %r;
  ld.global.u64 %a, [packed]; ld.global.u8 %b, [packed+8];
  shr.u64 %a, %a, 8; shl.b64 %b, %b, 56; or.b64 %a, %a, %b;
  ld.u32 %r, [%a]; st.global.u32 [%out+12], %r;
  st.global.u32 [table+20], 6;
})");
  const Buffer out(std::vector<uint32_t>(4, 99));
  ASSERT_TRUE(module.Launch("k", {}, {out}));
  EXPECT_EQ(out.Read(), (std::vector<uint32_t>{2, 7, 0, 4}));
  EXPECT_EQ(ReadMemory<uint32_t>(module.Global("table"), 6),
            (std::vector<uint32_t>{1, 2, 3, 4, 0, 6}));
}

TEST_P(AddressTest, DynamicSharedMemoryFollowsStaticAndHasOneAddress) {
  const Module module(Header() + R"(
.extern .shared .align 4 .b8 first[];
.extern .shared .align 16 .b8 second[];
.shared .u32 fixed[5];
.func fill() { st.shared.u32 [fixed+16], 1; st.shared.u32 [first], 2; st.shared.u32 [first+60], 3; }
.entry k(.param .u64 out) {
  .reg .b64 %out; .reg .b32 %r<4>; ld.param.u64 %out, [out];
  call fill;
  ld.shared.u32 %r0, [fixed+16]; ld.shared.u32 %r1, [second]; ld.shared.u32 %r2, [second+60];
  mov.u32 %r3, second; and.b32 %r3, %r3, 15;
  st.global.v4.u32 [%out], {%r0, %r1, %r2, %r3};
})");
  const Buffer out(std::vector<uint32_t>(4, 99));
  ASSERT_TRUE(module.Launch("k", {.dynamic_shared = 64}, {out}));
  EXPECT_EQ(out.Read(), (std::vector<uint32_t>{1, 2, 3, 0}));
}

}  // namespace
}  // namespace ptxd::execution
