#include "tests/execution/float/variants.h"

#include <algorithm>
#include <format>
#include <map>
#include <random>
#include <string>

#include "tests/execution/float/inputs.h"
#include "tests/execution/float/reference.h"

namespace ptxd::execution {
namespace {

using ptx::Type;

void Rename(std::string& text, const std::string& from, const std::string& to) {
  if (const size_t at = text.find(from); at != std::string::npos) text.replace(at, from.size(), to);
}

// Floats other than f32 and f64 have no literals, so they come through a register.
ScalarCase WithConstant(ScalarCase scalar, size_t source, uint64_t bits) {
  const Type type = scalar.sources[source];
  if (ptx::IsFloat(type) && type != Type::kF32 && type != Type::kF64) {
    Rename(scalar.text, std::format("%s{}", source), std::format("%c{}", source));
    scalar.text = std::format(".reg .b{0} %c{1}; mov.b{0} %c{1}, %s{1}; {2}", ptx::Bits(type),
                              source, scalar.text);
  }
  return WithImmediate(std::move(scalar), source, bits);
}

void AddIdentities(std::vector<ScalarCase>& cases) {
  for (const std::string operation : {"add.rn", "sub.rn", "mul.rn", "fma.rn", "div.rn", "min",
                                      "max", "div.approx", "add.rm", "setp.eq", "setp.lt"}) {
    for (const std::string ending : {".f32", ".ftz.f32"}) {
      const ScalarCase scalar = FloatCase(operation + ending);
      for (const uint32_t bits : {0x00000000U, 0x80000000U, 0x3f800000U, 0xbf800000U, 0x00400000U,
                                  0x7f000000U, 0x7fc00000U}) {
        for (size_t source = 0; source < 2; ++source) {
          const ScalarCase fixed = WithConstant(scalar, source, bits);
          cases.push_back(scalar.sources.size() == 3 ? WithConstant(fixed, 2, source << 31)
                                                     : fixed);
        }
      }
    }
  }
}

// The second's first source is the first's result, and its second is a source of its own.
ScalarCase Sequence(const ScalarCase& first, const ScalarCase& second) {
  ScalarCase both = second;
  both.sources = first.sources;
  const size_t last = both.sources.size();
  both.sources.push_back(second.sources.back());
  const std::string between = std::format("%between{}", ptx::Bits(first.results[0]));
  std::string head = first.text;
  Rename(head, "%d0", between);
  Rename(both.text, "%s1", std::format("%s{}", last));
  Rename(both.text, "%s0", between);
  both.text =
      std::format(".reg .b{} {}; {} {}", ptx::Bits(first.results[0]), between, head, both.text);
  both.reference = [=](const Tuple& s) {
    return second.reference({first.reference(s)[0], s[last]});
  };
  return both;
}

}  // namespace

std::vector<ScalarCase> CasesWithConstants(unsigned seed) {
  std::mt19937 random(seed);
  std::map<std::vector<Type>, std::vector<Tuple>> inputs;
  std::vector<ScalarCase> cases;
  std::vector<ScalarCase> plain = ComputationCases();
  std::ranges::sample(ComparisonCases(), std::back_inserter(plain), 150, random);
  for (ScalarCase scalar : plain) {
    // There is no mov.b8.
    if (scalar.sources[0] == Type::kE2m1x2) continue;
    std::vector<Tuple>& rows = inputs[scalar.sources];
    if (rows.empty()) rows = FloatInputs(scalar.sources);
    const Tuple& row = rows[random() % rows.size()];
    const size_t chosen = random() % (scalar.sources.size() + 1);
    for (size_t i = 0; i < scalar.sources.size(); ++i) {
      if (scalar.sources[i] != Type::kPred &&
          (chosen == i || chosen == scalar.sources.size() || scalar.sources.size() == 1)) {
        scalar = WithConstant(scalar, i, row[i]);
      }
    }
    cases.push_back(scalar);
  }
  AddIdentities(cases);
  cases.push_back(WithConstant(FloatCase("min.ftz.xorsign.abs.f32"), 1, 0xff800001));
  return cases;
}

std::vector<ScalarCase> CasesInSequence() {
  std::vector<ScalarCase> cases;
  const auto add_pairs = [&](const std::vector<std::string>& firsts,
                             const std::vector<std::string>& seconds) {
    for (const std::string& first : firsts) {
      for (const std::string& second : seconds) {
        cases.push_back(Sequence(FloatCase(first), FloatCase(second)));
      }
    }
  };
  add_pairs({"mul.rn.f32", "mul.rn.ftz.f32", "add.rn.f32", "sub.rn.ftz.f32", "fma.rn.f32",
             "fma.rn.ftz.f32", "neg.f32", "neg.ftz.f32", "abs.ftz.f32", "max.ftz.f32",
             "sqrt.rn.f32", "cvt.f32.f16", "cvt.f32.bf16", "cvt.rn.ftz.f32.f64"},
            {"add.rn.f32", "sub.rn.ftz.f32", "mul.rn.ftz.f32", "neg.f32", "min.ftz.f32",
             "div.rn.f32", "setp.gt.f32", "setp.eq.ftz.f32", "cvt.rn.f16.f32", "cvt.rn.bf16.f32",
             "cvt.rpi.ftz.s32.f32", "cvt.sat.f32.f32", "testp.subnormal.f32"});
  add_pairs({"mul.f32", "mul.ftz.f32"}, {"cvt.rn.f16.f32", "add.rn.f32", "add.rn.ftz.f32"});
  add_pairs({"min.f32", "max.f32", "min.ftz.f32"},
            {"min.f32", "max.f32", "min.ftz.f32", "max.ftz.f32"});
  add_pairs({"min.f16", "max.f16"}, {"min.f16", "max.f16"});
  add_pairs({"mul.rn.f16", "cvt.rn.f16.f32"}, {"add.rn.f16", "cvt.f32.f16"});
  add_pairs({"mul.rn.f16x2"}, {"add.rn.f16x2", "sub.f16x2"});
  add_pairs({"mul.rn.f64", "cvt.f64.f32"}, {"add.rn.f64", "cvt.rn.f32.f64"});
  // A clamp between constants becomes v_med3, or a modifier of another instruction.
  for (const std::string ending : {".f32", ".ftz.f32"}) {
    for (const uint32_t limit : {0x3f800000, 0x40c00000}) {
      const ScalarCase min = FloatCase("min" + ending);
      const ScalarCase max = FloatCase("max" + ending);
      cases.push_back(WithImmediate(WithImmediate(Sequence(max, min), 1, 0), 2, limit));
      cases.push_back(WithImmediate(WithImmediate(Sequence(min, max), 1, limit), 2, 0));
    }
  }
  cases.push_back(
      Sequence(Sequence(FloatCase("mul.f16"), FloatCase("cvt.f32.f16")), FloatCase("add.ftz.f32")));
  return cases;
}

}  // namespace ptxd::execution
