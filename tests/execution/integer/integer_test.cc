#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <format>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "tests/execution/harness.h"
#include "tests/execution/integer/reference.h"
#include "tests/execution/scalar.h"

namespace ptxd::execution::integer {
namespace {

using ptx::Type;

using IntegerTest = ExecutionTest;
PTXD_ON_EVERY_TARGET(IntegerTest);

std::vector<ScalarCase> EverySpelling() {
  std::mt19937_64 random(1);
  std::vector<ScalarCase> cases;
  for (const std::string_view section : kIntegerSections) {
    const std::vector<Row> rows = RowsOf(section);
    EXPECT_FALSE(rows.empty()) << section;
    for (const Row& row : rows) cases.push_back(IntegerCase(row, random));
  }
  return cases;
}

std::vector<ScalarCase> StartingWith(const std::vector<std::string_view>& prefixes) {
  std::vector<ScalarCase> cases = EverySpelling();
  std::erase_if(cases, [&](const ScalarCase& scalar) {
    return std::ranges::none_of(prefixes, [&](auto p) { return scalar.text.starts_with(p); });
  });
  return cases;
}

TEST_P(IntegerTest, EverySpelling) { CheckScalars(EverySpelling(), Inputs); }

TEST_P(IntegerTest, EverySpellingWithImmediates) {
  std::mt19937_64 random(2);
  std::vector<ScalarCase> cases;
  for (const ScalarCase& scalar : EverySpelling()) {
    // The many comparisons differ too little to need every position.
    if (scalar.text.starts_with("set")) {
      cases.push_back(WithDrawnImmediate(scalar, random() % 2, random));
      continue;
    }
    ScalarCase constant = scalar;
    for (size_t i = 0; i < scalar.sources.size(); ++i) {
      cases.push_back(WithDrawnImmediate(scalar, i, random));
      constant = WithDrawnImmediate(constant, i, random);
    }
    cases.push_back(constant);
  }
  CheckScalars(cases, Inputs);
}

// Values that every thread shares go through the scalar unit, which has instructions of its own.
TEST_P(IntegerTest, UniformOperands) {
  std::vector<ScalarCase> cases = EverySpelling();
  std::erase_if(cases, [](const ScalarCase& scalar) { return scalar.text.starts_with("set."); });
  CheckUniformScalars(cases, EveryNth(13, Inputs));
}

TEST_P(IntegerTest, ConstantDivisors) {
  std::vector<ScalarCase> cases;
  for (const ScalarCase& scalar : StartingWith({"div.", "rem."})) {
    const int64_t least = uint64_t{1} << (ptx::Bits(scalar.sources[1]) - 1);
    for (const int64_t divisor : {0L, 1L, -1L, 7L, -7L, 16L, least}) {
      cases.push_back(WithImmediate(scalar, 1, divisor));
    }
  }
  CheckScalars(cases, Inputs);
}

// For every length of divisor and of quotient: an exact multiple, its neighbours, and one between.
std::vector<Tuple> DivisionInputs(const std::vector<Type>& sources) {
  const unsigned bits = ptx::Bits(sources[0]);
  std::mt19937_64 random(4);
  const auto of_length = [&](unsigned length) {
    const uint64_t top = uint64_t{1} << (length - 1);
    const std::array<uint64_t, 6> low_bits = {0, 1, ~0UL, random(), random(), random()};
    return top | (low_bits[random() % low_bits.size()] & (top - 1));
  };
  std::vector<Tuple> rows;
  for (unsigned divisor_bits = 1; divisor_bits <= bits; ++divisor_bits) {
    for (unsigned quotient_bits = 1; divisor_bits + quotient_bits <= bits + 1; ++quotient_bits) {
      for (unsigned left = 2 * Effort(); left > 0; --left) {
        const uint64_t divisor = of_length(divisor_bits);
        const uint64_t most = Truncate(~0UL, sources[0]) / divisor;
        const uint64_t multiple = std::min(of_length(quotient_bits), most) * divisor;
        for (const uint64_t offset : {~0UL, 0UL, 1UL, divisor - 1, random() % divisor}) {
          const uint64_t signs = ptx::IsSigned(sources[0]) ? random() : 0;
          rows.push_back({(signs & 1) != 0 ? -(multiple + offset) : multiple + offset,
                          (signs & 2) != 0 ? -divisor : divisor});
        }
      }
    }
  }
  return rows;
}

TEST_P(IntegerTest, DividesNumbersOfEveryLength) {
  const std::vector<ScalarCase> cases = StartingWith({"div.", "rem."});
  CheckScalars(cases, DivisionInputs);
  CheckUniformScalars(cases, EveryNth(23, DivisionInputs));
}

TEST_P(IntegerTest, ConstantShiftsAndFields) {
  const std::vector<uint64_t> counts = {0, 1, 15, 16, 31, 32, 63, 64, 255};
  std::vector<ScalarCase> cases;
  for (const ScalarCase& scalar :
       StartingWith({"shl.", "shr.", "shf.", "szext.", "bfe.", "bfi."})) {
    const size_t last = scalar.sources.size() - 1;
    for (const uint64_t count : counts) {
      const ScalarCase fixed = WithImmediate(scalar, last, count);
      if (!scalar.text.starts_with("bf")) {
        cases.push_back(fixed);
        continue;
      }
      for (const uint64_t position : {0, 5, 31, 32, 64}) {
        cases.push_back(WithImmediate(fixed, last - 1, position));
      }
    }
  }
  CheckScalars(cases, Inputs);
}

TEST_P(IntegerTest, ConstantPermutations) {
  std::mt19937_64 random(3);
  std::vector<ScalarCase> cases;
  for (const ScalarCase& scalar : StartingWith({"prmt."})) {
    const unsigned count = scalar.text.starts_with("prmt.b32 ") ? 16 : 4;
    for (unsigned low = 0; low < count; ++low) {
      cases.push_back(WithImmediate(scalar, 2, random() << 4 | low));
      cases.push_back(WithImmediate(scalar, 2, low * 0x1111));
    }
  }
  CheckScalars(cases, Inputs);
}

TEST_P(IntegerTest, EveryTruthTable) {
  std::vector<ScalarCase> cases;
  cases.reserve(256);
  for (unsigned table = 0; table < 256; ++table) {
    cases.push_back({std::format("lop3.b32 %d0, %s0, %s1, %s2, {};", table),
                     {Type::kB32},
                     {Type::kB32, Type::kB32, Type::kB32},
                     [=](const Tuple& s) { return Tuple{Lop3(s[0], s[1], s[2], table)}; }});
  }
  CheckScalars(cases, Inputs);
}

TEST_P(IntegerTest, ConversionsInWiderRegisters) {
  std::vector<ScalarCase> cases = StartingWith({"cvt."});
  std::erase_if(cases, [](const ScalarCase& scalar) { return scalar.sources.size() > 1; });
  for (ScalarCase& scalar : cases) scalar.results = scalar.sources = {Type::kB64};
  CheckScalars(cases, Inputs);
}

TEST_P(IntegerTest, PredicateOperands) {
  const std::vector<Type> sources = {Type::kB32, Type::kB32, Type::kPred};
  const std::vector<Type> two = {Type::kPred, Type::kPred};
  CheckScalars({{"setp.lo.and.u32 %d0, %s0, %s1, !%s2;",
                 {Type::kPred},
                 sources,
                 [](const Tuple& s) { return Tuple{s[0] < s[1] && s[2] == 0}; }},
                {"setp.lo.u32 _|%d0, %s0, %s1;",
                 {Type::kPred},
                 sources,
                 [](const Tuple& s) { return Tuple{s[0] >= s[1]}; }},
                {"mov.pred %d1, %s2; setp.lo.xor.u32 %d0|%d1, %s0, %s1, %d1;", two, sources,
                 [](const Tuple& s) { return Tuple{(s[0] < s[1]) ^ s[2], (s[0] >= s[1]) ^ s[2]}; }},
                {"lop3.and.b32 _|%d0, %s0, %s1, 0, 0x3c, !%s2;",
                 {Type::kPred},
                 sources,
                 [](const Tuple& s) { return Tuple{s[0] != s[1] && s[2] == 0}; }},
                {"selp.b32 %d0, %s0, %s1, !%s2;",
                 {Type::kB32},
                 sources,
                 [](const Tuple& s) { return Tuple{s[s[2]]}; }}},
               Inputs);
}

// These look alike to a compiler that swaps operands and forgets which part of each it reads.
TEST_P(IntegerTest, MirroredOperationsOnPartsOfWords) {
  const auto part = [](uint64_t word, unsigned first) { return Extend(word >> first, 8, true); };
  std::vector<ScalarCase> cases;
  for (const bool subtracts : {false, true}) {
    for (const unsigned first : {0, 8, 24}) {
      for (const size_t left : {0, 1}) {
        cases.push_back({std::format(".reg .b32 %x, %y; bfe.s32 %x, %s{}, {}, 8; "
                                     "bfe.s32 %y, %s{}, 8, 8; {}.s32 %d0, %x, %y;",
                                     left, first, 1 - left, subtracts ? "sub" : "mul.lo"),
                         {Type::kB32},
                         {Type::kB32, Type::kB32},
                         [=](const Tuple& s) {
                           const Exact x = part(s[left], first);
                           const Exact y = part(s[1 - left], 8);
                           return Tuple{static_cast<uint64_t>(subtracts ? x - y : x * y)};
                         }});
      }
    }
  }
  CheckScalars(cases, Inputs);
}

TEST_P(IntegerTest, CarryCrossesBranchesAndSkippedInstructions) {
  const ScalarCase sum = {R"(add.cc.u64 %d0, %s0, %s1;
@%s2 sub.cc.u64 %d0, %s0, %s1;
@%s2 bra ADD;
not.b64 %d0, %d0;
ADD: addc.u64 %d1, %s0, 0;)",
                          {Type::kB64, Type::kB64},
                          {Type::kB64, Type::kB64, Type::kPred},
                          [](const Tuple& s) {
                            return s[2] != 0 ? Tuple{s[0] - s[1], s[0] + (s[0] >= s[1])}
                                             : Tuple{~(s[0] + s[1]), s[0] + (s[0] + s[1] < s[0])};
                          }};
  CheckScalars({sum}, Inputs);
}

}  // namespace
}  // namespace ptxd::execution::integer
