// Units and their digests, what a failure takes with it, linking, and the manifest.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <format>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "translator/ptx/manifest.h"
#include "translator/ptx/parse.h"
#include "translator/ptx/testing.h"

namespace ptxd::ptx {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Edits = std::vector<std::pair<std::string, std::string>>;

const std::string kSource = InModule(R"(
.global .align 4 .u32 first[4] = {1};
.global .u32 second[4];
.const .u64 pointer = first+4;
.shared .u32 tile[8], spare[8];
.func (.reg .u32 sum) twice(.reg .u32 x) { add.u32 sum, x, x; st.shared.u32 [tile], x; }
.func (.reg .u32 same) keep(.reg .u32 y) { mov.u32 same, y; }
.entry kernel(.param .u64 out, .param .u32 count) .maxntid 64 {
  .reg .pred %p<2>; .reg .b32 %r<4>; .reg .b64 %rd; .reg .f32 %f;
  .local .b8 depot[16];
  ld.param.u64 %rd, [out];
  mov.u32 %r0, %tid.x;
again:
  ld.global.u32 %r1, [first+4];
  ld.global.u32 %r2, [second];
  call (%r2), twice, (%r1);
  call (%r3), keep, (%r1);
  setp.lt.and.u32 %p0|%p1, %r2, 16, !%p1;
  @%p0 bra again;
  add.rn.ftz.f32 %f, %f, 0f3F800000;
  vadd.u32.u32.s32 %r3, %r1.b0, %r2;
  st.local.v2.u32 [depot], {%r0, %r1};
  st.shared.u32 [tile], %r3;
  st.global.u32 [first], %r3;
})");

// Of the kernel's unit, and of the resident one.
std::pair<std::string, std::string> TwoDigests(const std::string& source) {
  const std::string all = Digests(source);
  return {all.substr(0, 65), all.substr(all.size() - 65)};
}

TEST(DigestTest, AKernelsIsFreeOfLayoutNamesAndTheRestOfTheModule) {
  const Edits edits = {
      {"\n", " "},
      {";", " /* a */ ; // b\n"},
      {", ", ","},
      {"%r", "%other"},
      {"%r<4>", "%r3, %r2, %r1, %r0, unused<99>"},
      {"again", "$L__BB7_1"},
      {"  add.rn", "unused: add.rn"},
      {"add.rn.ftz.f32", "add.ftz .rn.f32"},
      {", 16,", ", 0x8 * 2,"},
      {"0f3F800000", "1.0"},
      {"[second]", "second[0]"},
      {"twice", "_Z5twicej"},
      {"first", "renamed"},
      {"tile", "renamed"},
      {"count", "renamed"},
      {"= {1}", "= {2}"},
      {".entry", ".visible .entry"},
      {"8.8 .target sm_90", "7.0 .target sm_75"},
      {".global .align", ".global .u8 other; .func unused() { mapa; } .global .align"},
      {"%r3;\n}",
       "%r3;\n} .entry other() { .reg .b32 r; call (r), keep, (r); st.u32 [second], r; }"},
  };
  for (const auto& [from, to] : edits) {
    EXPECT_EQ(TwoDigests(Replace(kSource, from, to)).first, TwoDigests(kSource).first) << to;
  }
}

TEST(DigestTest, AKernelsDiffersWithEveryChangeOfMeaning) {
  const Edits edits = {
      {"kernel", "renamed"},
      {".maxntid 64", ".maxntid 32, 2"},
      {".maxntid", ".reqntid"},
      {".u32 count", ".u64 count"},
      {".u32 count", ".align 8 .u32 count"},
      {".param .u64 out, .param .u32 count", ".param .u32 count, .param .u64 out"},
      {"[out]", "[count]"},
      {"%tid.x", "%tid.y"},
      {"[first+4]", "[first+8]"},
      {"[first+4]", "[second+4]"},
      {"[first],", "[second],"},
      {"first[4]", "first[5]"},
      {".align 4", ".align 16"},
      {"[tile], %r3", "[spare], %r3"},
      {"[tile], x", "[spare+4], x"},
      {"tile[8]", "tile[9]"},
      {".shared .u32 tile[8],", ".extern .shared .u32 tile[]; .shared .u32"},
      {"depot[16]", "depot[32]"},
      {"add.u32 sum", "sub.u32 sum"},
      {"sum, x, x", "sum, x, sum"},
      {"(%r3), keep", "(%r3), twice"},
      {"(%r2), twice", "(%r1), twice"},
      {"setp.lt", "setp.le"},
      {"and.u32 %p0", "and.s32 %p0"},
      {"%p0|%p1", "%p0"},
      {"%p0|%p1", "%p1|%p0"},
      {", 16,", ", 17,"},
      {"!%p1", "%p1"},
      {"@%p0", "@!%p0"},
      {"@%p0", "@%p1"},
      {"@%p0", ""},
      {"again:\n  ld.global.u32 %r1, [first+4];", "ld.global.u32 %r1, [first+4]; again:"},
      {"add.rn.ftz", "add.ftz"},
      {"add.rn.ftz", "add.rn"},
      {"0f3F800000", "0fBF800000"},
      {"u32.u32.s32", "u32.s32.u32"},
      {"%r1.b0", "%r1.b1"},
      {"%r1.b0", "%r1"},
      {"{%r0, %r1}", "{%r1, %r0}"},
      {"{%r0, %r1}", "{%r0, 1}"},
      {"  st.shared.u32 [tile], %r3;", "{ .reg .b32 %r3; st.shared.u32 [tile], %r3; }"},
      {"st.global", "ret; st.global"},
  };
  std::set<std::string> seen = {TwoDigests(kSource).first};
  for (const auto& [from, to] : edits) {
    EXPECT_TRUE(seen.insert(TwoDigests(Replace(kSource, from, to)).first).second)
        << from << " to " << to;
  }
}

TEST(DigestTest, TheResidentUnitsCoversVariablesAndNotKernels) {
  const Edits edits = {
      {"= {1}", "= {2}"},         {"= {1}", "= {0, 1}"},
      {"second", "renamed"},      {"second[4]", "second[5]"},
      {".const", ".global"},      {".u32 second", ".attribute(.managed) .u32 second"},
      {"= first+4", "= first+8"}, {"= first+4", "= second+4"},
      {"= first+4", "= 4"},
  };
  const std::string digest = TwoDigests(kSource).second;
  std::set<std::string> seen = {digest};
  for (const auto& [from, to] : edits) {
    EXPECT_TRUE(seen.insert(TwoDigests(Replace(kSource, from, to)).second).second) << to;
  }
  EXPECT_EQ(TwoDigests(Replace(kSource, "= {1}", "= {1, 0, 0}")).second, digest);
  EXPECT_EQ(TwoDigests(Replace(kSource, "setp.lt", "setp.gt")).second, digest);
}

// Each unit as "kernels | functions | imports | definitions", then each kernel that failed.
std::vector<std::string> Outline(const std::string& source) {
  const auto module = Parse(source);
  const auto names = [](const auto& things) {
    std::string text;
    for (const auto* thing : things) text += (text.empty() ? "" : " ") + thing->name;
    return text;
  };
  std::vector<std::string> lines;
  for (const Unit& unit : module->units) {
    lines.push_back(std::format("{}|{}|{}|{}", names(unit.kernels), names(unit.functions),
                                names(unit.imports), names(unit.definitions)));
  }
  for (const Kernel& kernel : module->kernels) {
    if (!kernel.unit)
      lines.push_back(kernel.function->name + ": " + kernel.diagnostics.at(0).cause);
  }
  return lines;
}

TEST(UnitsTest, AFailureTakesOnlyTheKernelsThatReachIt) {
  EXPECT_THAT(Outline(InModule(R"(
      .extern .global .u32 missing;
      .global .u64 holder = missing;
      .func odd();
      .func even() { call odd; }
      .func odd() { call even; }
      .func bad() { wgmma.fence.sync.aligned; }
      .func middle() { call even; call bad; }
      .entry own() { mapa; }
      .entry deep() { call middle; }
      .entry fine() { call odd; }
      .entry follows() { st.u64 [holder], 0; })")),
              ElementsAre("fine|odd even||", "|||holder", "own: clusters", "deep: wgmma",
                          "follows: undefined missing"));
}

TEST(UnitsTest, KernelsThatUseFunctionAddressesAreResident) {
  const std::string source = InModule(R"(
      .func a() {} .func b() { ret; } .func c() {}
      .global .u64 table = a;
      .func dead() { .reg .b64 p; mov.u64 p, c; }
      .entry takes() { .reg .b64 p; mov.u64 p, b; }
      .entry direct() { call a; }
      .entry calls() { .reg .b64 p; ld.u64 p, [table]; call p, table; })");
  EXPECT_THAT(Outline(source), ElementsAre("direct|a||", "takes calls|a b|table|table"));
  EXPECT_THAT(Outline(Replace(source, "ret;", "mapa;")),
              ElementsAre("direct|a||", "|a b||table", "takes: clusters", "calls: clusters"));
  EXPECT_NE(Digests(Replace(source, "ret;", "trap;")), Digests(source));
  EXPECT_NE(Digests(Replace(source, "table = a", "table = b")), Digests(source));
}

TEST(UnitsTest, ATestForConstantSpaceImportsEveryConstant) {
  EXPECT_THAT(Outline(InKernel("isspacep.const p0, d0;", ".const .b8 a, b; .global .b8 c;")),
              ElementsAre("k||a b|", "|||a b c"));
}

TEST(ManifestTest, ListsKernelsVariablesAndUnits) {
  const std::string source = InModule(R"(
      .global .attribute(.managed) .u32 a;
      .const .u16 b[3];
      .func f() { .global .u8 a; st.u8 [a], 1; }
      .entry bad() { mapa; }
      .entry k() { .reg .b16 h; ld.const.u16 h, [b]; call f; })");
  const v1::Manifest manifest = MakeManifest(*Parse(source), source);
  std::string variables;
  for (const auto& v : manifest.variables())
    variables += std::format("{}:{}:{} ", v.name(), v.size(), v.managed());
  EXPECT_EQ(variables, "a:4:true b:6:false a$1:1:false ");
  ASSERT_EQ(manifest.kernels_size(), 2);
  EXPECT_EQ(manifest.kernels(0).diagnostics_size(), 1);
  const v1::Manifest::Unit& unit = manifest.units().at(manifest.kernels(1).unit());
  EXPECT_THAT(unit.imports(), ElementsAre(1, 2));
  EXPECT_EQ(unit.weight(), 3);
  EXPECT_EQ(unit.digest().size(), 32);
  EXPECT_EQ(manifest.resident_unit(), 1);
  EXPECT_EQ(std::pair(manifest.ptx_version(), manifest.sm_version()), std::pair(88U, 90U));
}

std::string Linked(const std::string& a, const std::string& b) {
  // Each part as a driver gets it, with its NUL.
  return ".ptxd_link \"a.ptx\"\n" + InModule(a) + '\0' + "\n.ptxd_link \"b.ptx\"\n" + InModule(b);
}

TEST(LinkTest, PartsMeanWhatOneModuleWould) {
  const std::string kernel = ".entry k() { call f; st.u32 [x], 1; }";
  const std::string definitions = ".visible .global .u32 x[2] = {5}; .visible .func f() { trap; }";
  const std::string digests = Digests(InModule(definitions + kernel));
  for (const std::string declarations : {".extern .global .u32 x[]; .extern .func f();",
                                         ".weak .global .u32 x[2] = {6}; .weak .func f() { exit; }",
                                         ".common .global .u32 x; .func f();"}) {
    EXPECT_EQ(Digests(Linked(declarations + kernel, definitions)), digests) << declarations;
    EXPECT_EQ(Digests(Linked(definitions, declarations + kernel)), digests) << declarations;
  }
  EXPECT_EQ(Digests(Linked(".common .global .u32 x[2];", ".common .global .u32 x[4];")),
            Digests(InModule(".global .u32 x[4];")));
}

TEST(LinkTest, PrivateNamesStayApart) {
  EXPECT_THAT(Outline(Linked(
                  ".global .u32 x; .func f() { mapa; } .entry a() { st.u32 [x], 1; }",
                  ".visible .global .u32 x; .func f() { st.u32 [x], 1; } .entry b() { call f; }")),
              ElementsAre("a||x$1|", "b|f|x|", "|||x$1 x"));
}

TEST(LinkTest, ErrorsNameThePartAndItsLine) {
  EXPECT_EQ(Problems(Linked(".visible .func f() {}", "\n.visible .func f() {}")),
            "5:16: 'f' is defined twice (line 2 of 'b.ptx')");
  EXPECT_EQ(Problems(Linked("\n.extern .func f(); .entry k() { call f; }", "")),
            "3:15: 'f' is used, but none of the linked modules defines it (line 2 of 'a.ptx')");
  EXPECT_THAT(Problems(Linked(".extern .func f(.param .b32 a);", ".visible .func f() {}")),
              HasSubstr("'f' does not agree"));
  EXPECT_THAT(Problems(Linked(".extern .const .b8 x;", ".visible .global .b8 x;")),
              HasSubstr("'x' does not agree"));
  EXPECT_EQ(Problems(Linked(".extern .func unused();", "")), "");
}

}  // namespace
}  // namespace ptxd::ptx
