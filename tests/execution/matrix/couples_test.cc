// Random programs that go from product to product through arithmetic, as attention does. Most of
// it treats the two tiles alike, so that it can be done in AMD's layout. Sums are integers, so any
// word can be a factor, and results are exact.
#include <algorithm>
#include <format>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "tests/execution/matrix/kernel.h"

namespace ptxd::execution {
namespace {

constexpr int kPrograms = 12;
constexpr int kSteps = 28;
// They are %c0 to %c7 and %d0 to %d7. Words i and i + 2 of a group of four are a couple.
constexpr int kRegisters = 16;

std::string Name(int index) { return std::format("%{}{}", index < 8 ? 'c' : 'd', index % 8); }

std::string List(const std::vector<int>& indices) {
  std::string text;
  for (const int index : indices) text += (text.empty() ? "{" : ", ") + Name(index);
  return text + "}";
}

struct Operation {
  // With the result and two sources.
  const char* text;
  uint32_t (*apply)(uint32_t a, uint32_t b, uint32_t lane);
};

constexpr Operation kOperations[] = {
    {"add.u32 {0}, {1}, {2};", [](uint32_t a, uint32_t b, uint32_t) { return a + b; }},
    {"xor.b32 {0}, {1}, {2};", [](uint32_t a, uint32_t b, uint32_t) { return a ^ b; }},
    {"max.u32 {0}, {1}, {2};", [](uint32_t a, uint32_t b, uint32_t) { return std::max(a, b); }},
    {"mad.lo.u32 {0}, {1}, %n, {2};", [](uint32_t a, uint32_t b, uint32_t) { return 3 * a + b; }},
    {"mad.lo.u32 {0}, {1}, %lane, {2};",
     [](uint32_t a, uint32_t b, uint32_t lane) { return a * lane + b; }},
    {"setp.lt.u32 %p, {1}, {2}; selp.b32 {0}, 77, {1}, %p;",
     [](uint32_t a, uint32_t b, uint32_t) { return a < b ? 77 : a; }},
    {"setp.lt.u32 %p, %lane, 9; selp.b32 {0}, {1}, {2}, %p;",
     [](uint32_t a, uint32_t b, uint32_t lane) { return lane < 9 ? a : b; }},
    {"{{ .reg .b16 x, y; cvt.u16.u32 x, {1}; cvt.u16.u32 y, {2}; mov.b32 {0}, {{x, y}}; }}",
     [](uint32_t a, uint32_t b, uint32_t) { return (a & 0xffff) | b << 16; }},
};

// Its text, and what that does to a warp's registers.
class Program {
 public:
  Program(std::mt19937_64& random, const Slot& b) : random_(random), b_(b) {
    for (int i = 0; i < kSteps; ++i) {
      const int kind = Draw(16);
      if (kind < 4) {
        AddProduct(kind == 0 ? 1 : 2);
      } else if (kind < 14) {
        AddAlike();
      } else if (kind < 15) {
        Add(kOperations[Draw(3)], Draw(kRegisters), Draw(kRegisters), Draw(kRegisters));
      } else {
        AddShuffle();
      }
    }
  }

  const std::string& text() const { return text_; }
  void Run(int warp, Fragment& registers) const {
    for (const auto& step : steps_) step(warp, registers);
  }

 private:
  int Draw(size_t count) { return static_cast<int>(random_() % count); }
  int DrawCouple() { return 4 * Draw(kRegisters / 4) + Draw(2); }

  void Add(const Operation& operation, int to, int a, int b) {
    const std::string names[] = {Name(to), Name(a), Name(b)};
    text_ += std::vformat(operation.text, std::make_format_args(names[0], names[1], names[2]));
    text_ += '\n';
    steps_.emplace_back([=](int, Fragment& r) {
      for (int lane = 0; lane < 32; ++lane)
        r[lane][to] = operation.apply(r[lane][a], r[lane][b], lane);
    });
  }

  // A chain for one tile, and then the same for the other.
  void AddAlike() {
    const int to = DrawCouple();
    const int first = Draw(2) * 2;
    std::vector<std::pair<int, int>> chain(1 + Draw(3));
    for (auto& link : chain) link = {Draw(std::size(kOperations)), DrawCouple()};
    for (const int tile : {first, 2 - first}) {
      for (const auto [operation, other] : chain)
        Add(kOperations[operation], to + tile, to + tile, other + tile);
    }
  }

  void AddShuffle() {
    const int word = Draw(kRegisters);
    text_ += std::format("shfl.sync.bfly.b32 {0}, {0}, 1, 31, -1;\n", Name(word));
    steps_.emplace_back([=](int, Fragment& r) {
      for (int lane = 0; lane < 32; lane += 2) std::swap(r[lane][word], r[lane + 1][word]);
    });
  }

  void AddProduct(int chunks) {
    const std::string spelling =
        std::format("mma.sync.aligned.m16n8k{}.row.col.s32.s8.s8.s32", 16 * chunks);
    const int first = 4 * Draw(kRegisters / 4);
    const std::vector<int> sums = {first, first + 1, first + 2, first + 3};
    std::vector<int> a;
    for (int i = 0; i < chunks; ++i) {
      a.push_back(DrawCouple());
      a.push_back(a.back() + 2);
    }
    text_ += std::format("{0} {1}, {2}, {3}, {1};\n", spelling, List(sums), List(a),
                         RegisterList("%b", chunks));
    steps_.emplace_back([=, this](int warp, Fragment& r) {
      const auto gather = [&](const std::vector<int>& indices) {
        Fragment fragment{};
        for (int lane = 0; lane < 32; ++lane) {
          for (size_t i = 0; i < indices.size(); ++i) fragment[lane][i] = r[lane][indices[i]];
        }
        return fragment;
      };
      const Fragment d = MatrixInstruction(spelling).Multiply(gather(a), b_[warp], gather(sums));
      for (int lane = 0; lane < 32; ++lane) std::copy_n(d[lane].begin(), 4, &r[lane][first]);
    });
  }

  std::mt19937_64& random_;
  const Slot& b_;
  std::string text_;
  std::vector<std::function<void(int warp, Fragment&)>> steps_;
};

Slot RandomWords(std::mt19937_64& random) {
  Slot slot;
  for (Fragment& fragment : slot) {
    for (auto& words : fragment) std::ranges::generate(words, std::ref(random));
  }
  return slot;
}

class MatrixCouplesTest : public ExecutionTest {};
PTXD_IN_EVERY_WAVE_MODE(MatrixCouplesTest);

TEST_P(MatrixCouplesTest, RandomProgramsAgreeWithTheReference) {
  for (int seed = 0; seed < kPrograms; ++seed) {
    std::mt19937_64 random(seed);
    const Slot b = RandomWords(random);
    const Slot c = RandomWords(random);
    const Slot d = RandomWords(random);
    const Program program(random, b);
    // Every third program has each warp make another number of rounds.
    const bool by_warp = seed % 3 == 2;
    MatrixKernel kernel;
    std::string body = kernel.Load("%b", 2, b);
    body += kernel.Load("%c", 8, c);
    body += kernel.Load("%d", 8, d);
    body += std::format("mov.u32 %r0, {};\nLOOP:\n{}", by_warp ? "%warp" : "0", program.text());
    body += "add.u32 %r0, %r0, 1; setp.lt.u32 %p, %r0, %n; @%p bra LOOP;\n";
    body += kernel.Store("%c", 8);
    body += kernel.Store("%d", 8);
    ASSERT_TRUE(kernel.Run(body)) << body;
    const Slot actual[] = {kernel.Output(), kernel.Output()};
    for (int warp = 0; warp < kWarps; ++warp) {
      Fragment expected;
      Fragment found;
      for (int i = 0; i < 32 * kRegisters; ++i) {
        const int lane = i / kRegisters;
        const int word = i % kRegisters;
        expected[lane][word] = (word < 8 ? c : d)[warp][lane][word % 8];
        found[lane][word] = actual[word / 8][warp][lane][word % 8];
      }
      for (int round = by_warp ? warp : 0; round < 3; ++round) program.Run(warp, expected);
      ASSERT_TRUE(found == expected) << "seed " << seed << ", warp " << warp << ":\n" << body;
    }
  }
}

}  // namespace
}  // namespace ptxd::execution
