// Literal results where the ISA is silent or easy to misread, so that the lowering and the
// reference cannot drift together. They are model-labelled: PTXD_TEST_LIBCUDA checks them on
// NVIDIA's hardware.
#include <gtest/gtest.h>

#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "tests/execution/float/reference.h"
#include "tests/execution/harness.h"
#include "tests/execution/integer/reference.h"
#include "tests/execution/scalar.h"

namespace ptxd::execution::random {
namespace {

struct Edge {
  std::string_view spelling;
  Tuple sources;
  Tuple results;
};

constexpr uint64_t kOnes = ~0UL;
constexpr uint64_t kTop = uint64_t{1} << 63;
constexpr uint64_t kNan = 0x7fc00000;
constexpr uint64_t kNan64 = 0x7ff8000000000000;
constexpr uint64_t kOne = 0x3f800000;

// A carry flag is the last source and the last result.
constexpr Edge kEdges[] = {
    {"div.u16", {7, 0}, {kOnes}},
    {"div.u32", {7, 0}, {kOnes}},
    {"div.s32", {0xfffffff9, 0}, {kOnes}},
    {"div.u64", {kTop, 0}, {kOnes}},
    {"div.s64", {kTop, 0}, {kOnes}},
    {"rem.u32", {7, 0}, {kOnes}},
    {"rem.s64", {7, 0}, {kOnes}},
    {"div.s32", {0x80000000, 0xffffffff}, {0x80000000}},
    {"div.s64", {kTop, kOnes}, {kTop}},
    {"rem.s64", {kTop, kOnes}, {0}},
    {"rem.s32", {0xfffffff9, 2}, {kOnes}},
    {"abs.s32", {0x80000000}, {0x80000000}},
    {"sub.cc.u32", {2, 1, 0}, {1, 1}},
    {"subc.u32", {2, 1, 0}, {0, 0}},
    {"shr.s32", {0x80000000, 256}, {kOnes}},
    {"bfe.u32", {0xff, 257, 260}, {15}},
    {"fns.b32", {0xff, 3, 0}, {3}},
    {"cvt.rzi.s32.f32", {kNan}, {0}},
    {"cvt.rzi.u64.f32", {kNan}, {kTop}},
    {"cvt.rzi.s64.f16", {0x7e00}, {kTop}},
    {"cvt.rzi.u32.f64", {kNan64}, {0x80000000}},
    {"cvt.rzi.s16.f64", {kNan64}, {0x8000}},
    {"cvt.rpi.s32.f32", {1}, {1}},
    {"cvt.rpi.ftz.s32.f32", {1}, {0}},
    {"cvt.rn.ftz.f16.f32", {0x33800000}, {1}},
    {"cvt.rn.relu.f16.f32", {0x80000000}, {0}},
    {"cvt.rn.relu.f16.f32", {0xffc00000}, {0x7fff}},
    {"cvt.rna.tf32.f32", {0x3f801000}, {0x3f802000}},
    {"cvt.rn.satfinite.e4m3x2.f32", {0xff800000, 0xffc00000}, {0xfe7f}},
    {"cvt.rn.satfinite.e5m2x2.f32", {0xff800000, 0xffc00000}, {0xfb7f}},
    {"cvt.sat.f32.f32", {0x80000000}, {0}},
    {"add.sat.f32", {kNan, kOne}, {0}},
    {"add.rm.f32", {kOne, 0xbf800000}, {0x80000000}},
    {"min.f32", {0, 0x80000000}, {0x80000000}},
    {"max.f32", {0x7f800001, kOne}, {kOne}},
    {"max.f64", {0x7ff0000000000001, 1}, {1}},
    {"max.NaN.f32", {kNan, kOne}, {0x7fffffff}},
    {"min.xorsign.abs.f32", {0xffc00000, kOne}, {0xbf800000}},
    {"neg.ftz.f32", {1}, {0x80000000}},
    {"testp.normal.f32", {0}, {1}},
    {"div.approx.f32", {kOne, 0x7f000000}, {0}},
    {"rcp.approx.ftz.f64", {kNan64}, {0x7fffffff00000000}},
    // These are as on an H200, which departs from the manual.
    {"mul.rn.ftz.f32", {0x00800000, 0x3f7fffff}, {0}},
    {"cvt.rn.ftz.f32.f64", {0x380fffffe0000000}, {0}},
    {"cvt.rp.ftz.f16.f32", {1}, {1}},
    {"cvt.rna.tf32.f32", {0x7f800001}, {0x7f800000}},
};

ScalarCase CaseOf(std::string_view spelling) {
  std::mt19937_64 unused(0);
  for (const std::string_view section : integer::kIntegerSections) {
    for (const integer::Row& row : integer::RowsOf(section)) {
      if (row.spelling.text == spelling) return IntegerCase(row, unused);
    }
  }
  return FloatCase(std::string(spelling));
}

using EdgeTest = ExecutionTest;
PTXD_ON_EVERY_TARGET(EdgeTest);

TEST_P(EdgeTest, GivesTheListedResults) {
  std::vector<ScalarCase> cases;
  std::map<std::vector<ptx::Type>, std::vector<Tuple>> inputs;
  for (const Edge& edge : kEdges) {
    ScalarCase& scalar = cases.emplace_back(CaseOf(edge.spelling));
    inputs[scalar.sources].push_back(edge.sources);
    scalar.reference = [&edge](const Tuple&) { return edge.results; };
    // The other inputs of the kernel belong to other edges.
    scalar.tolerates = [&edge](const Tuple& sources, const Tuple&, const Tuple&) {
      return sources != edge.sources;
    };
  }
  CheckScalars(cases, [&](const std::vector<ptx::Type>& sources) { return inputs.at(sources); });
}

}  // namespace
}  // namespace ptxd::execution::random
