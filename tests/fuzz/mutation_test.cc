// The fuzzer's checks on its seeds, and on seeded mutations of them.
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
#include <string>
#include <vector>

#include "tests/fuzz/invariants.h"
#include "translator/ptx/parse.h"

namespace ptxd::fuzz {
namespace {

std::vector<std::string> ReadAll(const std::string& folder) {
  std::vector<std::string> texts;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    std::ifstream file(entry.path(), std::ios::binary);
    texts.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
  }
  std::ranges::sort(texts);
  return texts;
}

// A seed that fails as a whole would leave most of the front end untried.
TEST(MutationTest, SeedsAreModules) {
  for (const std::string& seed : ReadAll("tests/fuzz/seeds")) {
    const auto module = ptx::Parse(seed);
    ASSERT_TRUE(module->diagnostics.empty()) << module->diagnostics[0].message;
    for (const ptx::Kernel& kernel : module->kernels) {
      EXPECT_EQ(kernel.diagnostics.empty(), !kernel.function->name.starts_with("bad"))
          << kernel.function->name << (kernel.unit ? "" : kernel.diagnostics[0].message);
    }
    EXPECT_EQ(BrokenInvariant(seed), "");
  }
}

TEST(MutationTest, InvariantsSurviveMutations) {
  const std::vector<std::string> seeds = ReadAll("tests/fuzz/seeds");
  std::mt19937 random(1);
  // From the start of a word to that of a later one, so that many mutants still parse.
  const auto pick = [&](const std::string& text) {
    const size_t start = std::min(text.find_first_of(" \n", random() % text.size()), text.size());
    return std::pair(
        start, text.find_first_of(" \n,;", start + 1 + random() % 4 * (random() % 8)) - start);
  };
  int parsed = 0;
  for (int round = 0; round < 10000; ++round) {
    std::string text = seeds[random() % seeds.size()];
    const std::string& donor = seeds[random() % seeds.size()];
    const auto [at, length] = pick(text);
    const auto [from, count] = pick(donor);
    switch (random() % 4) {
      case 0:
        text[random() % text.size()] = static_cast<char>(random());
        break;
      case 1:
        text.erase(at, length);
        break;
      default:
        text.replace(at, length, donor, from, count);
    }
    ASSERT_EQ(BrokenInvariant(text), "") << text;
    parsed += ptx::Parse(text)->diagnostics.empty();
  }
  EXPECT_GT(parsed, 500);
}

}  // namespace
}  // namespace ptxd::fuzz
