// Every float spelling, in kernels that keep denormals. flushing_test.cc has the other mode.
#include <gtest/gtest.h>

#include <regex>
#include <string>
#include <vector>

#include "tests/execution/float/inputs.h"
#include "tests/execution/float/reference.h"
#include "tests/execution/float/variants.h"
#include "tests/execution/harness.h"

namespace ptxd::execution {
namespace {

using FloatTest = ExecutionTest;
PTXD_ON_EVERY_TARGET(FloatTest);

// NVIDIA's driver is given PTX for sm_90.
bool RunsHere(const ScalarCase& scalar) {
  static const std::regex kNeedsSm100(
      R"(f32x2|e2m|e3m|ue8m0|(add|sub|fma)\S*f32\.b?f16|(min|max)([^,;]*,){3}|r[nz]\.\S*satfinite\.tf32)");
  return !OnNvidia() || !std::regex_search(scalar.text, kNeedsSm100);
}

// The result of the added instruction is not used, but it decides the kernel's mode.
void CheckKeepingDenormals(std::vector<ScalarCase> cases, const InputMaker& inputs) {
  std::erase_if(cases, [](const ScalarCase& scalar) { return !RunsHere(scalar); });
  for (ScalarCase& scalar : cases) {
    scalar.text += " .reg .f32 %kept; add.f32 %kept, 0f00000001, 0f00000001;";
  }
  CheckScalars(cases, inputs);
}

TEST_P(FloatTest, ComputesAndConverts) { CheckKeepingDenormals(ComputationCases(), FloatInputs); }

TEST_P(FloatTest, Compares) { CheckKeepingDenormals(ComparisonCases(), ComparisonInputs); }

TEST_P(FloatTest, FoldsConstantsExactly) {
  CheckKeepingDenormals(CasesWithConstants(GetParam().device), ComparisonInputs);
}

TEST_P(FloatTest, RoundsEachInstructionOfASequence) {
  CheckKeepingDenormals(CasesInSequence(), FloatInputs);
}

}  // namespace
}  // namespace ptxd::execution
