#include "tests/execution/random/program.h"

#include <array>
#include <format>
#include <numeric>
#include <random>
#include <string>

#include "tests/execution/integer/reference.h"
#include "tests/execution/random/machine.h"
#include "tests/execution/random/statements.h"

namespace ptxd::execution::random {
namespace {

constexpr size_t kThreadWords = kRegisterBits.size() + 1;
constexpr unsigned kBlocks = 2;
constexpr unsigned kScratchPerThread = kOwnBytes + 8;
constexpr uint32_t kUniformStep = 0x9e3779b9;

unsigned Threads(const Shape& shape) { return shape.block.x * shape.block.y * shape.block.z; }
size_t BlockWords(unsigned threads) { return threads * kThreadWords + 1; }

Extent DrawBlock(std::mt19937_64& random) {
  constexpr std::array<Extent, 6> kShapes = {{{32}, {64}, {128}, {16, 6}, {5, 7, 3}, {33, 2}}};
  const unsigned any = 1 + random() % 160;
  return random() % 3 == 0 ? Extent{any} : kShapes[random() % kShapes.size()];
}

std::string Prologue(const Shape& shape, uint32_t uniform) {
  const unsigned threads = Threads(shape);
  std::string text = std::format(
      R"(.visible .entry random(.param .u64 state, .param .u64 scratch) {{
.shared .align 8 .b8 shared_bytes[{0}];
.local .align 8 .b8 local_bytes[{1}];
.reg .b32 %thread, %lane, %block, %uniform, %sum, %t<2>, %members<{2}>, %trips<{2}>;
.reg .b64 %state, %tally, %address, %own<3>, %generic<3>, %board<2>;
.reg .pred %q;
mov.u32 %t0, %tid.z; mov.u32 %t1, %tid.y; mad.lo.u32 %t0, %t0, {3}, %t1;
mov.u32 %t1, %tid.x; mad.lo.u32 %thread, %t0, {4}, %t1;
mov.u32 %lane, %laneid;
mov.u32 %block, %ctaid.x;
mad.lo.u32 %uniform, %block, {5}, {6};
sub.u32 %t0, %lane, %thread; add.u32 %t0, %t0, {7}; bmsk.clamp.b32 %members0, 0, %t0;
ld.param.u64 %state, [state];
mad.wide.u32 %state, %block, {8}, %state;
add.u64 %tally, %state, {8}-8;
mad.wide.u32 %state, %thread, {9}, %state;
ld.param.u64 %board0, [scratch];
mad.wide.u32 %board0, %block, {0}, %board0;
mov.u64 %board1, shared_bytes;
mad.wide.u32 %own0, %thread, {1}, %board0; add.u64 %board0, %board0, {7}*{1};
mad.wide.u32 %own1, %thread, {1}, %board1; add.u64 %board1, %board1, {7}*{1};
mov.u64 %own2, local_bytes;
cvta.global.u64 %generic0, %own0; cvta.shared.u64 %generic1, %own1; cvta.local.u64 %generic2, %own2;
mad.wide.u32 %address, %thread, 4, %board1; st.shared.b32 [%address], 0;
ld.global.b32 %sum, [%state+{9}-8];
)",
      threads * kScratchPerThread, kOwnBytes, kMaxDepth + 1, shape.block.y, shape.block.x,
      kUniformStep, uniform, threads, BlockWords(threads) * 8, kThreadWords * 8);
  for (unsigned at = 0; at < kOwnBytes; at += 8) {
    text += std::format("st.shared.b64 [%own1+{0}], 0; st.local.b64 [%own2+{0}], 0;\n", at);
  }
  for (size_t i = 0; i < kRegisterBits.size(); ++i) {
    text +=
        kRegisterBits[i] == 1
            ? std::format(
                  ".reg .pred %v{0}; ld.global.b32 %t0, [%state+{1}]; setp.ne.b32 %v{0}, %t0, 0;\n",
                  i, i * 8)
            : std::format(".reg .b{2} %v{0}; ld.global.b{2} %v{0}, [%state+{1}];\n", i, i * 8,
                          kRegisterBits[i]);
  }
  return text;
}

std::string Epilogue() {
  std::string text =
      std::format("DONE:\nst.global.b32 [%state+{}], %sum;\n", kRegisterBits.size() * 8);
  for (size_t i = 0; i < kRegisterBits.size(); ++i) {
    text +=
        kRegisterBits[i] == 1
            ? std::format("selp.b32 %t0, 1, 0, %v{}; st.global.b32 [%state+{}], %t0;\n", i, i * 8)
            : std::format("st.global.b{} [%state+{}], %v{};\n", kRegisterBits[i], i * 8, i);
  }
  return text + "ret;\n}\n";
}

Thread DrawThread(std::mt19937_64& random) {
  Thread thread{.sum = static_cast<uint32_t>(random())};
  for (size_t i = 0; i < kRegisterBits.size(); ++i) {
    const unsigned bits = kRegisterBits[i];
    thread.registers[i] =
        bits == 1 ? random() % 2
                  : integer::DrawValue(*ptx::FindType(std::format("b{}", bits)), random);
  }
  return thread;
}

void Append(const Block& block, std::vector<uint64_t>& words) {
  for (const Thread& thread : block.threads) {
    words.insert(words.end(), thread.registers.begin(), thread.registers.end());
    words.push_back(thread.sum);
  }
  words.push_back(uint64_t{block.greatest} << 32 | block.total);
}

}  // namespace

std::string Program::Describe(size_t word) const {
  const size_t block_words = BlockWords(Threads(shape));
  const size_t block = word / block_words;
  word %= block_words;
  if (word == block_words - 1) return std::format("the tally of block {}", block);
  const size_t index = word % kThreadWords;
  return std::format("{} of thread {} of block {}",
                     index < kRegisterBits.size() ? std::format("%v{}", index) : "%sum",
                     word / kThreadWords, block);
}

Program MakeProgram(uint64_t seed) {
  std::mt19937_64 random(seed);
  Program program{.shape = {.grid = {kBlocks}, .block = DrawBlock(random)}};
  const unsigned threads = Threads(program.shape);
  const uint32_t uniform = random();
  const Statement body = Generator(random(), threads).Body();
  // The barrier orders the clearing of shared memory before any reading of it.
  program.ptx =
      Header() + Prologue(program.shape, uniform) + "bar.sync 0;\n" + body.text + Epilogue();
  program.scratch_bytes = kBlocks * threads * kScratchPerThread;
  for (unsigned b = 0; b < kBlocks; ++b) {
    Block block{.uniform = b * kUniformStep + uniform};
    for (unsigned t = 0; t < threads; ++t) block.threads.push_back(DrawThread(random));
    Active active(threads);
    std::iota(active.begin(), active.end(), 0);
    Append(block, program.before);
    body.run(block, active);
    Append(block, program.after);
  }
  return program;
}

}  // namespace ptxd::execution::random
