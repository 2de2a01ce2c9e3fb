// Every float spelling that can be in a kernel where the hardware flushes f32 denormals.
#include <gtest/gtest.h>

#include <format>
#include <string>
#include <vector>

#include "tests/execution/float/inputs.h"
#include "tests/execution/float/reference.h"
#include "tests/execution/float/variants.h"
#include "tests/execution/harness.h"
#include "translator/lower/denormal_mode.h"
#include "translator/ptx/parse.h"

namespace ptxd::execution {
namespace {

using FlushingTest = ExecutionTest;
PTXD_ON_EVERY_TARGET(FlushingTest);

ScalarCase WithFlushingNeighbour(ScalarCase scalar) {
  scalar.text += " .reg .f32 %flushed; add.ftz.f32 %flushed, 0f00000001, 0f00000001;";
  return scalar;
}

bool KernelFlushes(const ScalarCase& scalar) {
  std::string source = Header() + ".entry k() {\n";
  for (const auto& [types, letter] : {std::pair{scalar.sources, 's'}, {scalar.results, 'd'}}) {
    for (size_t i = 0; i < types.size(); ++i) {
      const std::string type =
          types[i] == ptx::Type::kPred ? "pred" : std::format("b{}", ptx::Bits(types[i]));
      source += std::format(".reg .{} %{}{};\n", type, letter, i);
    }
  }
  source += scalar.text + "\n}\n";
  const auto module = ptx::Parse(source);
  EXPECT_EQ(module->units.size(), 1) << source;
  return !module->units.empty() && lower::ShouldFlushF32(module->units[0]);
}

// The mode does not touch an instruction that has nothing of f32 or bf16.
void CheckFlushing(const std::vector<ScalarCase>& candidates, const InputMaker& inputs) {
  std::vector<ScalarCase> cases;
  for (const ScalarCase& candidate : candidates) {
    const auto has = [&](const char* word) {
      return candidate.text.find(word) != std::string::npos;
    };
    if (!has("f32") && !has("bf16") && !has("cvt") && !has("approx")) continue;
    const ScalarCase scalar = WithFlushingNeighbour(candidate);
    if (KernelFlushes(scalar)) cases.push_back(scalar);
  }
  CheckScalars(cases, inputs);
}

TEST(DenormalModeTest, FastMathKernelsKeepTheHardwaresFlushing) {
  for (const std::string spelling :
       {"fma.rn.ftz.f32", "add.rz.ftz.f32", "tanh.approx.f32", "cvt.f32.f16", "cvt.rn.f16.f32",
        "cvt.rn.bf16.f32", "cvt.f32.bf16", "cvt.rn.f16x2.f32", "cvt.rzi.f32.f32", "cvt.rni.f32.f32",
        "cvt.rn.f32.s32", "cvt.rn.ftz.f32.f64", "mul.f16x2", "rcp.rn.f64"}) {
    EXPECT_TRUE(KernelFlushes(WithFlushingNeighbour(FloatCase(spelling)))) << spelling;
  }
  EXPECT_FALSE(KernelFlushes(WithFlushingNeighbour(FloatCase("add.f32"))));
  EXPECT_FALSE(KernelFlushes(FloatCase("cvt.f32.f16")));
}

TEST_P(FlushingTest, ComputesAndConverts) { CheckFlushing(ComputationCases(), FloatInputs); }

TEST_P(FlushingTest, Compares) { CheckFlushing(ComparisonCases(), ComparisonInputs); }

TEST_P(FlushingTest, FoldsConstantsExactly) {
  CheckFlushing(CasesWithConstants(GetParam().device), ComparisonInputs);
}

TEST_P(FlushingTest, RoundsEachInstructionOfASequence) {
  CheckFlushing(CasesInSequence(), FloatInputs);
}

}  // namespace
}  // namespace ptxd::execution
