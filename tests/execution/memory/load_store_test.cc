#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <format>
#include <span>

#include "tests/execution/harness.h"
#include "tests/execution/memory/spellings.h"
#include "translator/ptx/table.h"

namespace ptxd::execution {
namespace {

using LoadStoreTest = ExecutionTest;
PTXD_ON_EVERY_TARGET(LoadStoreTest);

constexpr size_t kBatch = 48;
constexpr size_t kSlot = 32;
using Pattern = std::array<uint8_t, kBatch * kSlot>;

Pattern MakePattern() {
  Pattern bytes;
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = i * 157 + (i >> 5) * 11 + 131;
  return bytes;
}

std::vector<Access> Runnable(std::string_view handler) {
  std::vector<Access> all = CoveringSpellings({handler});
  // The tests of calls cover a device function's parameters. 256 bits and st.async need sm_100.
  const bool on_nvidia = std::getenv("PTXD_TEST_LIBCUDA") != nullptr;
  std::erase_if(all, [&](const Access& a) {
    return a.Has("param::func") || (a.space == "param" && a.Has("st")) ||
           (on_nvidia && (a.count * a.bytes() == 32 || a.Has("async")));
  });
  return all;
}

// Integers go through 64-bit registers, which shows how they are extended and cut.
unsigned RegisterBits(const Access& a) {
  return a.type == ptx::Type::kF32 || a.count == 8 ? 32 : std::max(64U, ptx::Bits(a.type));
}

std::string Instruction(const Access& a, size_t slot) {
  const std::string address =
      std::format("[%{}+{}]", a.space.empty() ? "generic" : a.space, slot * kSlot);
  const std::string data = RegisterList(std::format("%b{}_", RegisterBits(a)), a.count);
  return std::format("{} {}, {}{};\n", a.text, a.Has("st") ? address : data,
                     a.Has("st") ? data : address, a.Has("L2::cache_hint") ? ", %policy" : "");
}

// Every space has a register with the address of its copy. `zero` hides these from the optimiser.
std::string Prologue(const Pattern& pattern) {
  std::string values;
  for (const uint8_t byte : pattern) values += std::format("{}{}", values.empty() ? "" : ",", byte);
  return Header() + std::format(R"(
.const .align 32 .b8 constants[{0}] = {{{1}}};
.entry k(.param .u64 memory, .param .u64 other, .param .u64 zero, .param .align 16 .b8 bytes[{0}]) {{
  .shared .align 32 .b8 lds[{0}];
  .local .align 32 .b8 scratch[{0}];
  .reg .b32 %b32_<8>;
  .reg .b64 %b64_<8>, %global, %generic, %shared, %local, %const, %param, %other, %zero, %policy;
  .reg .b64 %i, %from, %to, %x;
  .reg .b128 %b128_0;
  .reg .pred %p;
  ld.param.u64 %global, [memory];
  ld.param.u64 %other, [other];
  ld.param.u64 %zero, [zero];
  mov.u64 %generic, %global;
  mov.u64 %shared, lds;      add.u64 %shared, %shared, %zero;
  mov.u64 %local, scratch;   add.u64 %local, %local, %zero;
  mov.u64 %const, constants; add.u64 %const, %const, %zero;
  mov.u64 %param, bytes;     add.u64 %param, %param, %zero;
  createpolicy.fractional.L2::evict_last.b64 %policy, 0.5;
  mov.u64 %i, 0;
FILL:
  add.u64 %from, %global, %i; ld.global.b64 %x, [%from];
  add.u64 %to, %shared, %i;   st.shared.b64 [%to], %x;
  add.u64 %to, %local, %i;    st.local.b64 [%to], %x;
  add.u64 %i, %i, 8; setp.lt.u64 %p, %i, {0}; @%p bra FILL;
)",
                                pattern.size(), values);
}

TEST_P(LoadStoreTest, EveryLoadReadsAndExtends) {
  const Pattern pattern = MakePattern();
  const Buffer memory(std::vector(pattern.begin(), pattern.end()));
  static const std::vector<Access> all = Runnable("Load");
  for (size_t first = 0; first < all.size(); first += kBatch) {
    const auto batch = std::span(all).subspan(first, std::min(kBatch, all.size() - first));
    std::string ptx = Prologue(pattern);
    for (size_t i = 0; i < batch.size(); ++i) {
      ptx += Instruction(batch[i], i);
      const unsigned bits = RegisterBits(batch[i]);
      for (unsigned j = 0; j < batch[i].count; ++j) {
        ptx += std::format("st.global.b{0} [%other+{1}], %b{0}_{2};\n", bits,
                           i * kSlot + j * bits / 8, j);
      }
    }
    const Buffer out(std::vector<uint8_t>(pattern.size()));
    ASSERT_TRUE(Module(ptx + "}").Launch("k", {}, {memory, out, uint64_t{0}, pattern}));
    const std::vector<uint8_t> got = out.Read();
    for (size_t i = 0; i < batch.size(); ++i) {
      const Access& a = batch[i];
      std::vector<uint8_t> expected;
      for (unsigned j = 0; j < a.count; ++j) {
        const uint8_t* element = &pattern[i * kSlot + j * a.bytes()];
        expected.insert(expected.end(), element, element + a.bytes());
        const bool negative = ptx::IsSigned(a.type) && expected.back() >= 0x80;
        expected.resize((j + 1) * RegisterBits(a) / 8, negative ? 0xff : 0);
      }
      expected.resize(kSlot);
      EXPECT_EQ(std::vector(&got[i * kSlot], &got[i * kSlot] + kSlot), expected) << a.text;
    }
  }
}

TEST_P(LoadStoreTest, EveryStoreWritesItsBytesAndNoOthers) {
  const Pattern pattern = MakePattern();
  const Buffer source(std::vector(pattern.begin(), pattern.end()));
  static const std::vector<Access> all = Runnable("Store");
  for (size_t first = 0; first < all.size(); first += kBatch) {
    const auto batch = std::span(all).subspan(first, std::min(kBatch, all.size() - first));
    std::string ptx = Prologue(pattern);
    std::string copy_out =
        "ld.volatile.global.b64 %x, [%other]; and.b64 %x, %x, %zero;\n"
        "add.u64 %shared, %shared, %x; add.u64 %local, %local, %x;\n";
    for (size_t i = 0; i < batch.size(); ++i) {
      const unsigned bits = RegisterBits(batch[i]);
      for (unsigned j = 0; j < batch[i].count; ++j) {
        ptx += std::format("ld.global.b{0} %b{0}_{2}, [%other+{1}];\n", bits,
                           i * kSlot + j * bits / 8, j);
      }
      ptx += Instruction(batch[i], i);
      if (batch[i].space != "shared" && batch[i].space != "local") continue;
      for (size_t at = i * kSlot; at < (i + 1) * kSlot; at += 16) {
        copy_out +=
            std::format("ld.{0}.b128 %b128_0, [%{0}+{1}]; st.global.b128 [%global+{1}], %b128_0;\n",
                        batch[i].space, at);
      }
    }
    const Buffer memory(std::vector<uint8_t>(pattern.size(), 0x55));
    ASSERT_TRUE(
        Module(ptx + copy_out + "}").Launch("k", {}, {memory, source, uint64_t{0}, pattern}));
    const std::vector<uint8_t> got = memory.Read();
    for (size_t i = 0; i < batch.size(); ++i) {
      const Access& a = batch[i];
      std::vector<uint8_t> expected(kSlot, 0x55);
      for (unsigned j = 0; j < a.count; ++j) {
        std::memcpy(&expected[j * a.bytes()], &pattern[i * kSlot + j * RegisterBits(a) / 8],
                    a.bytes());
      }
      EXPECT_EQ(std::vector(&got[i * kSlot], &got[i * kSlot] + kSlot), expected) << a.text;
    }
  }
}

TEST_P(LoadStoreTest, ASinkLeavesItsElementAlone) {
  if (std::getenv("PTXD_TEST_LIBCUDA") != nullptr) GTEST_SKIP() << "it needs sm_100";
  const Module module(Header() + R"(.entry k(.param .u64 p) {
  .reg .b64 %p; ld.param.u64 %p, [p]; st.global.v4.b64 [%p], {_, 5, _, 6}; })");
  const Buffer data(std::vector<uint64_t>{1, 2, 3, 4});
  ASSERT_TRUE(module.Launch("k", {}, {data}));
  EXPECT_EQ(data.Read(), (std::vector<uint64_t>{1, 5, 3, 6}));
}

// Cooperative groups use 288 bytes of it.
TEST_P(LoadStoreTest, ReservedSharedMemoryIsApartFromTheKernels) {
  const Module module(Header() + R"(.extern .shared .align 4 .b8 dynamic[];
.entry k(.param .u64 p) {
  .shared .align 4 .b8 own[288];
  .reg .b32 %t, %a<3>, %v<3>; .reg .b64 %p;
  mov.u32 %t, %tid.x; ld.param.u64 %p, [p]; mad.wide.u32 %p, %t, 4, %p;
  mov.u32 %a0, %reserved_smem_offset_1; mad.lo.u32 %a0, %t, 4, %a0;
  mov.u32 %a1, own;                     mad.lo.u32 %a1, %t, 4, %a1;
  mov.u32 %a2, dynamic;                 mad.lo.u32 %a2, %t, 4, %a2;
  st.shared.u32 [%a0], 1; st.shared.u32 [%a1], 20; st.shared.u32 [%a2], 300;
  bar.sync 0;
  ld.shared.u32 %v0, [%a0]; ld.shared.u32 %v1, [%a1]; ld.shared.u32 %v2, [%a2];
  add.u32 %v0, %v0, %v1; add.u32 %v0, %v0, %v2; st.global.u32 [%p], %v0;
})");
  const Buffer sums(std::vector<uint32_t>(72));
  ASSERT_TRUE(module.Launch("k", {.block = {72}, .dynamic_shared = 288}, {sums}));
  EXPECT_EQ(sums.Read(), std::vector<uint32_t>(72, 321));
}

// Thread t copies t bytes, or ignores its source if t is odd.
TEST_P(LoadStoreTest, AsyncCopyFillsTheRestWithZeros) {
  for (const unsigned size : {4, 8, 16}) {
    for (const std::string limit : {"", "%count", "%odd", "%policy", "%count, %policy"}) {
      const Module module(Header() + std::format(R"(
.entry k(.param .u64 in, .param .u64 out) {{
  .shared .align 16 .b8 lds[272];
  .reg .b32 %count, %s, %v<4>; .reg .b64 %in, %out, %policy; .reg .pred %odd;
  ld.param.u64 %in, [in]; ld.param.u64 %out, [out];
  mov.u32 %count, %tid.x; and.b32 %s, %count, 1; setp.ne.u32 %odd, %s, 0;
  mov.u32 %s, lds; mad.lo.u32 %s, %count, 16, %s;
  mad.wide.u32 %in, %count, 16, %in; mad.wide.u32 %out, %count, 16, %out;
  st.shared.v4.b32 [%s], {{-1, -1, -1, -1}};
  createpolicy.fractional.L2::evict_first.b64 %policy;
  cp.async.{0}.shared.global{1}.L2::128B [%s], [%in], {2}{3};
  cp.async.commit_group; cp.async.wait_group 0; cp.async.wait_all;
  ld.shared.v4.b32 {{%v0, %v1, %v2, %v3}}, [%s];
  st.global.v4.b32 [%out], {{%v0, %v1, %v2, %v3}};
}})",
                                                 size == 16 ? "cg" : "ca",
                                                 limit.ends_with("policy") ? ".L2::cache_hint" : "",
                                                 size, limit.empty() ? "" : ", " + limit));
      const Pattern pattern = MakePattern();
      const Buffer in(std::vector(pattern.begin(), pattern.end()));
      const Buffer out(std::vector<uint8_t>(16 * (size + 1)));
      ASSERT_TRUE(module.Launch("k", {.block = {size + 1}}, {in, out}));
      std::vector<uint8_t> expected(16 * (size + 1), 0xff);
      for (unsigned t = 0; t <= size; ++t) {
        unsigned count = limit.starts_with("%count") ? t : size;
        if (limit == "%odd" && t % 2 == 1) count = 0;
        for (unsigned i = 0; i < size; ++i)
          expected[16 * t + i] = i < count ? pattern[16 * t + i] : 0;
      }
      EXPECT_EQ(out.Read(), expected) << size << " " << limit;
    }
  }
}

TEST_P(LoadStoreTest, HintsAndFencesLeaveMemoryAlone) {
  std::string body;
  for (const ptx::Form& form : ptx::Forms()) {
    if (form.handler != "CacheHint" && !form.handler.ends_with("Fence")) continue;
    for (const std::string& text : ptx::Spellings(form)) {
      // What `discard` names becomes undefined.
      body += text + (form.operands.empty() ? ";"
                      : form.operands == "addr"
                          ? (text.find("local") == std::string::npos ? " [%p];" : " [l];")
                          : " [%p+128], 128;");
      body += " ld.global.u32 %r, [%p]; add.u32 %r, %r, 1; st.global.u32 [%p], %r;\n";
    }
  }
  const Module module(Header() + R"(.entry k(.param .u64 p) {
  .reg .b64 %p, %policy; .reg .b32 %r; .local .b32 l; ld.param.u64 %p, [p];
  createpolicy.range.global.L2::evict_last.L2::evict_first.b64 %policy, [%p], 64, 128;
  createpolicy.cvt.L2.b64 %policy, %policy;)" +
                      body + "}");
  const Buffer data(std::vector<uint32_t>(64));
  ASSERT_TRUE(module.Launch("k", {}, {data}));
  EXPECT_EQ(data.Read()[0], std::ranges::count(body, '\n'));
}

}  // namespace
}  // namespace ptxd::execution
