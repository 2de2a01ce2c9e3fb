// What can be checked of arithmetic without running it, also for targets that the test GPU lacks.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <iterator>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "tests/execution/float/reference.h"
#include "tests/execution/integer/reference.h"
#include "tests/execution/scalar.h"
#include "tests/support/daemon.h"
#include "tests/support/process.h"

namespace ptxd::execution::random {
namespace {

class CompileTest : public testing::TestWithParam<std::string> {
 protected:
  std::string Translate(const std::string& ptx, const std::string& format) const {
    test::WriteFile(folder_ / "in.ptx", ptx);
    const test::Outcome outcome =
        test::RunProgram({test::TreePath("bin/ptxctl"), "translate", folder_ / "in.ptx", "--target",
                          GetParam(), "--emit", format, "-o", "-"},
                         daemon_.client_environment());
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  }

 private:
  test::Daemon daemon_;
  test::TempDir folder_;
};

using UnemulatedTargetTest = CompileTest;
INSTANTIATE_TEST_SUITE_P(, UnemulatedTargetTest, testing::Values("gfx906", "gfx908", "gfx1010"));

// One spelling of each row, and a sample of all. An effort of 40 takes every one.
TEST_P(UnemulatedTargetTest, CompilesArithmetic) {
  std::seed_seq seed(GetParam().begin(), GetParam().end());
  std::mt19937_64 random(seed);
  std::vector<ScalarCase> cases;
  for (const ptx::Form& form : ptx::Forms()) {
    const bool is_integer = std::ranges::count(integer::kIntegerSections, form.section) > 0;
    const bool is_video = std::ranges::count(integer::kVideoSections, form.section) > 0;
    if (!is_integer && !is_video && std::ranges::count(kFloatSections, form.section) == 0) continue;
    const std::vector<std::string> all = ptx::Spellings(form);
    std::vector<std::string> sample;
    std::ranges::sample(all, std::back_inserter(sample), 1 + all.size() * Effort() / 40, random);
    for (const std::string& text : sample) {
      const integer::Row row = {&form, integer::Spelling(text)};
      cases.push_back(is_integer ? IntegerCase(row, random)
                      : is_video ? VideoCase(row, random)
                                 : FloatCase(text));
    }
  }
  ASSERT_FALSE(cases.empty());
  for (const std::string& ptx : ScalarModules(cases)) {
    EXPECT_THAT(Translate(ptx, "hsaco"), testing::StartsWith("\177ELF"));
  }
}

using DotProductTest = CompileTest;
INSTANTIATE_TEST_SUITE_P(, DotProductTest,
                         testing::Values("gfx906", "gfx908", "gfx90a", "gfx942", "gfx1010",
                                         "gfx1012", "gfx1013", "gfx1030", "gfx1100", "gfx1201"));

TEST_P(DotProductTest, MultipliesOnlyWithDotInstructionsWhereThereAreAny) {
  std::mt19937_64 random(1);
  std::vector<ScalarCase> cases;
  for (const integer::Row& row : integer::RowsOf("Integer arithmetic")) {
    if (row.spelling.opcode.starts_with("dp")) cases.push_back(IntegerCase(row, random));
  }
  const std::string assembly = Translate(ScalarModules(cases).at(0), "asm");
  const auto multiplies = testing::ContainsRegex("v_(mul|mad)_[iu]32_[iu](16|24)|v_mul_lo_");
  if (GetParam() == "gfx1010" || GetParam() == "gfx1013") {
    EXPECT_THAT(assembly, multiplies);
  } else {
    EXPECT_THAT(assembly, testing::AllOf(testing::HasSubstr("v_dot4"), testing::Not(multiplies)));
  }
}

}  // namespace
}  // namespace ptxd::execution::random
