#include "tests/execution/warp/kernel.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <format>
#include <string_view>

#include "proto/target.h"

namespace ptxd::execution {
namespace {

constexpr int kMaxThreadsPerBlock = 0;
constexpr uint32_t kUnwritten = 0xdeadbeef;

// Replaces each `word operand;` by `pattern`, with the operand for its `{}`.
void Expand(std::string& text, const std::string& word, std::string_view pattern) {
  for (size_t at = 0; (at = text.find(word + " ", at)) != std::string::npos;) {
    const size_t start = at + word.size() + 1;
    const size_t end = text.find(';', start);
    const std::string operand = text.substr(start, end - start);
    text.replace(at, end - at, std::vformat(pattern, std::make_format_args(operand)));
  }
}

unsigned Volume(const Extent& extent) { return extent.x * extent.y * extent.z; }

void Compare(const Module& module, const Shape& shape, const PerThread& expected,
             const PerThread& input) {
  const uint32_t count = Volume(shape.block);
  std::vector<Words> wanted;
  std::vector<Words> given;
  size_t longest = 0;
  for (uint32_t i = 0; i < Volume(shape.grid) * count; ++i) {
    const Thread thread{.block = i / count, .t = i % count, .count = count};
    wanted.push_back(expected(thread));
    given.push_back(input ? input(thread) : Words{});
    longest = std::max({longest, wanted.back().size(), given.back().size()});
  }
  // Each list starts at a multiple of 16 bytes, and is followed by a word that must stay as it is.
  const uint32_t stride = longest / 4 * 4 + 4;
  std::vector<uint32_t> words(wanted.size() * stride, kUnwritten);
  const Buffer out(words);
  for (size_t i = 0; i < given.size(); ++i) {
    std::ranges::transform(given[i], &words[i * stride],
                           [](auto word) { return word.value_or(0); });
  }
  const Buffer in(words);
  ASSERT_TRUE(module.Launch("k", shape, {out, in, 4 * stride}));
  words = out.Read();
  int reports = 0;
  for (size_t i = 0; i < words.size() && reports < 8; ++i) {
    const Words& list = wanted[i / stride];
    const size_t position = i % stride;
    const uint32_t word = position < list.size() ? list[position].value_or(words[i]) : kUnwritten;
    if (words[i] == word) continue;
    ++reports;
    ADD_FAILURE() << std::format("block {}x{}x{}, thread {}, word {}: {:#x}, expected {:#x}",
                                 shape.block.x, shape.block.y, shape.block.z, i / stride, position,
                                 words[i], word);
  }
}

}  // namespace

uint32_t Thread::Lanes(const std::function<bool(uint32_t)>& test) const {
  uint32_t lanes = 0;
  for (uint32_t other = 0; other < 32; ++other) {
    if (At(other) < count && test(At(other))) lanes |= 1U << other;
  }
  return lanes;
}

std::string Text(const Source& source) {
  std::string body = source.body;
  Expand(body, "put", "st.global.u32 [%out], {}; add.u64 %out, %out, 4");
  Expand(body, "get", "ld.global.u32 {}, [%in]; add.u64 %in, %in, 4");
  const std::string number = source.has_rows ? R"(
  mov.v4.u32 {%a0, %a1, %a2, %a3}, %tid; mov.v4.u32 {%b0, %b1, %b2, %b3}, %ntid;
  mad.lo.u32 %a1, %a2, %b1, %a1; mad.lo.u32 %t, %a1, %b0, %a0;
  mul.lo.u32 %n, %b0, %b1; mul.lo.u32 %n, %n, %b2;)"
                                             : "mov.u32 %t, %tid.x; mov.u32 %n, %ntid.x;";
  return source.header + ".shared .align 16 .u32 slots[1024];\n" + source.declarations +
         "\n.entry k(.param .u64 out, .param .u64 in, .param .u32 stride) " + source.directives +
         R"( {
  .reg .b32 %t, %n, %lane, %warp, %v, %slot, %r<32>, %a<4>, %b<4>;
  .reg .b64 %out, %in, %d<8>; .reg .pred %p<16>;
  )" + number +
         R"(
  and.b32 %lane, %t, 31; shr.u32 %warp, %t, 5; mad.lo.u32 %v, %t, 0x9e3779b1, 0x9e3779b1;
  mov.u32 %slot, slots; mad.lo.u32 %slot, %t, 4, %slot;
  mov.v4.u32 {%a0, %a1, %a2, %a3}, %ctaid; mov.v4.u32 {%b0, %b1, %b2, %b3}, %nctaid;
  mad.lo.u32 %a1, %a2, %b1, %a1; mad.lo.u32 %a0, %a1, %b0, %a0; mad.lo.u32 %a0, %a0, %n, %t;
  ld.param.u64 %out, [out]; ld.param.u64 %in, [in]; ld.param.u32 %b0, [stride];
  mad.wide.u32 %out, %a0, %b0, %out; mad.wide.u32 %in, %a0, %b0, %in;
)" + body +
         "\n  ret;\n}\n";
}

bool WarpTest::HasWavesOf64() {
  const Target* target = FindTarget(GetParam().target);
  return target != nullptr && target->wave_size == 64;
}

void WarpTest::Expect(const Source& source, const std::vector<Shape>& shapes,
                      const PerThread& expected, const PerThread& input) {
  const Module module(Text(source));
  if (source.directives.empty())
    ASSERT_EQ(module.Attribute("k", kMaxThreadsPerBlock), MostThreads());
  for (const Shape& shape : shapes) Compare(module, shape, expected, input);
}

PTXD_IN_EVERY_WAVE_MODE(WarpTest);

}  // namespace ptxd::execution
