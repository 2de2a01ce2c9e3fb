// Checks instructions that only compute, many to a kernel, with one thread for each input.
//
//   ScalarCase add{.text = "add.s32 %d0, %s0, %s1;",
//                  .results = {Type::kS32},
//                  .sources = {Type::kS32, Type::kS32},
//                  .reference = [](const Tuple& s) { return Tuple{s[0] + s[1]}; }};
//   CheckScalars({add, WithImmediate(add, 1, 7)}, MyInputs);
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "translator/ptx/type.h"

namespace ptxd::execution {

// The bits of some operands, each zero-extended. A predicate is 0 or 1.
using Tuple = std::array<uint64_t, 8>;

struct ScalarCase {
  // Whole statements, in a scope of their own. They read %s0, %s1... and write %d0, %d1..., which
  // are predicates or untyped registers as wide as the types below.
  std::string text;
  std::vector<ptx::Type> results;
  std::vector<ptx::Type> sources;
  // From sources to results. Bits beyond a result's width are dropped.
  std::function<Tuple(const Tuple& sources)> reference;
  // If set, it judges results that differ from the reference's: for NaNs and error bounds.
  std::function<bool(const Tuple& sources, const Tuple& expected, const Tuple& actual)> tolerates =
      nullptr;
};

// The inputs for all cases with these sources. Bits beyond a source's width are dropped.
using InputMaker = std::function<std::vector<Tuple>(const std::vector<ptx::Type>& sources)>;

// Runs the cases on the selected device, and fails the test for each that gives a wrong result.
// Cases with equal sources share kernels, in the order given. `sm` is for Header().
void CheckScalars(const std::vector<ScalarCase>& cases, const InputMaker& inputs, int sm = 90);
// The same with a block for each input, so that the compiler knows all threads to agree.
void CheckUniformScalars(const std::vector<ScalarCase>& cases, const InputMaker& inputs,
                         int sm = 90);

// The modules that CheckScalars would load, each with one kernel.
std::vector<std::string> ScalarModules(const std::vector<ScalarCase>& cases);

InputMaker EveryNth(size_t n, InputMaker inputs);

// PTXD_TEST_EFFORT, or 1: a factor on the number of random inputs.
unsigned Effort();

// The case with a constant in place of one source. There are no f16 or bf16 constants.
ScalarCase WithImmediate(ScalarCase scalar, size_t source, uint64_t bits);

// The low bits of the value that the type holds.
uint64_t Truncate(uint64_t value, ptx::Type type);

}  // namespace ptxd::execution
