#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tests/execution/harness.h"
#include "tests/execution/integer/reference.h"
#include "tests/execution/scalar.h"

namespace ptxd::execution::integer {
namespace {

using VideoTest = ExecutionTest;
PTXD_ON_EVERY_TARGET(VideoTest);

// Each device draws other selectors.
TEST_P(VideoTest, EverySpelling) {
  std::mt19937_64 random(GetParam().device);
  std::vector<ScalarCase> cases;
  for (const std::string_view section : kVideoSections) {
    const std::vector<Row> rows = RowsOf(section);
    EXPECT_FALSE(rows.empty()) << section;
    for (const Row& row : rows) {
      for (unsigned left = Effort(); left > 0; --left) {
        cases.push_back(VideoCase(row, random));
      }
    }
  }
  CheckScalars(cases, Inputs);
}

TEST_P(VideoTest, RefusesMisplacedSelectorsAndSigns) {
  for (const std::string instruction : {
           "vadd.u32.u32.u32 r, r.b4, r",
           "vadd.u32.u32.u32 r, r.h10, r",
           "vadd.u32.u32.u32 r.b0, r, r",
           "vadd.u32.u32.u32 r, -r, r",
           "vmad.u32.u32.u32 r, -r, r, -r",
           "vmad.u32.u32.u32.po r, r, r, -r",
           "vmad.u32.u32.u32 r, r, r, r.b0",
           "vadd2.u32.u32.u32 r.h01, r, r, r",
           "vadd2.u32.u32.u32 r, r.h40, r, r",
           "vadd2.u32.u32.u32 r, r.b10, r, r",
           "vadd4.u32.u32.u32 r, r.b0, r, r",
       }) {
    const Module module(Header() + ".entry k() { .reg .b32 r; " + instruction + "; }");
    const Outcome outcome = module.TryLaunch("k", {}, {});
    EXPECT_FALSE(outcome.ok()) << instruction;
    if (!OnNvidia()) EXPECT_THAT(outcome.message, testing::HasSubstr(instruction));
  }
}

}  // namespace
}  // namespace ptxd::execution::integer
