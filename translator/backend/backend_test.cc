#include "translator/backend/backend.h"

#include <amd_comgr/amd_comgr.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <deque>
#include <format>
#include <string>
#include <vector>

#include "proto/object_info.h"
#include "translator/ptx/parse.h"

namespace ptxd::backend {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::string kHeader = ".version 8.0\n.target sm_80\n.address_size 64\n";
const std::string kTwoKernels = kHeader + R"(
.global .u32 total = 7;
.extern .shared .b8 dynamic[];
.entry first(.param .u8 flag, .param .u64 out) .reqntid 32, 2 {
  .reg .b32 %r; .reg .b64 %rd;
  ld.param.u64 %rd, [out];
  ld.global.u32 %r, [total];
  shfl.sync.bfly.b32 %r, %r, 1, 31, -1;
  st.global.u32 [%rd], %r;
}
.entry second() .maxntid 128 {
  .reg .b32 %r;
  ld.volatile.shared.u32 %r, [dynamic];
  bar.sync 0;
  red.global.add.u32 [total], %r;
})";

std::string Bytes(const Output& output) {
  if (const auto* error = std::get_if<InternalError>(&output)) ADD_FAILURE() << error->message;
  if (const auto* refusal = std::get_if<Refusal>(&output)) ADD_FAILURE() << refusal->at(0).message;
  return std::holds_alternative<std::string>(output) ? std::get<std::string>(output) : "";
}

std::string CodeObject(const std::string& source, const Target& target) {
  const auto module = ptx::Parse(source);
  std::deque<std::string> objects;
  std::vector<LinkInput> inputs;
  for (const ptx::Unit& unit : module->units) {
    if (!unit.has_usual_forms) continue;
    inputs.push_back({objects.emplace_back(Bytes(Compile(unit, {target})))});
    for (const ptx::Variable* variable : unit.imports) {
      inputs.back().imports.push_back(variable->name);
    }
  }
  return Bytes(Link(inputs, true, target));
}

// What HIP learns from comgr when it loads the object.
struct Loaded {
  std::string isa;
  size_t kernels = 0;
};

Loaded Load(const std::string& object) {
  amd_comgr_data_t data;
  amd_comgr_create_data(AMD_COMGR_DATA_KIND_EXECUTABLE, &data);
  amd_comgr_set_data(data, object.size(), object.data());
  char isa[64] = "";
  size_t size = sizeof isa;
  amd_comgr_get_data_isa_name(data, &size, isa);
  Loaded loaded{isa};
  amd_comgr_metadata_node_t root;
  amd_comgr_metadata_node_t kernels;
  if (amd_comgr_get_data_metadata(data, &root) == AMD_COMGR_STATUS_SUCCESS &&
      amd_comgr_metadata_lookup(root, "amdhsa.kernels", &kernels) == AMD_COMGR_STATUS_SUCCESS) {
    amd_comgr_get_metadata_list_size(kernels, &loaded.kernels);
  }
  amd_comgr_release_data(data);
  return loaded;
}

// The heap's state is a global with no name.
TEST(BackendTest, AVariableMayHaveTheNameThatLlvmGivesToUnnamedGlobals) {
  EXPECT_EQ(Load(CodeObject(kHeader + R"(
.extern .func free(.param .b64 pointer);
.func own() {}
.global .u64 __unnamed_1;
.entry k() { .reg .b64 %rd; mov.u64 %rd, own; st.global.u64 [__unnamed_1], %rd; call free, (%rd); })",
                            *FindTarget("gfx1100")))
                .kernels,
            1);
}

TEST(BackendTest, EveryTargetGetsAVersion5CodeObjectThatDescribesItself) {
  for (const Target& target : KnownTargets()) {
    SCOPED_TRACE(target.name);
    const std::string object = CodeObject(kTwoKernels, target);
    ASSERT_GT(object.size(), 64);
    EXPECT_EQ(object[8], 3) << "ELFABIVERSION_AMDGPU_HSA_V5";
    const Loaded loaded = Load(object);
    const bool is_later_than_hip = target.name == "gfx950" || target.name == "gfx1153";
    EXPECT_EQ(loaded.isa,
              is_later_than_hip ? "" : std::format("amdgcn-amd-amdhsa--{}", target.name));
    EXPECT_EQ(loaded.kernels, 2);

    const WarpLayout layout = target.wave_size == 32 ? WarpLayout::kWave32 : WarpLayout::kPaired;
    const KernelInfo first{"first", {{0, 1}, {8, 8}}, layout, false, 64, {32, 2, 1}};
    const KernelInfo second{"second", {}, layout, true, 128};
    EXPECT_THAT(ReadObjectInfo(object).value().kernels, ElementsAre(first, second));
  }
}

TEST(BackendTest, OutputDependsOnContentAlone) {
  const Target& target = *FindTarget("gfx942");
  const std::string object = CodeObject(kTwoKernels, target);
  EXPECT_EQ(CodeObject(kTwoKernels, target), object);
  EXPECT_EQ(CodeObject("// moved down\n\n" + kTwoKernels, target), object);
}

TEST(BackendTest, AModuleWithNoKernelsGivesACodeObject) {
  const std::string object = CodeObject(kHeader, *FindTarget("gfx1100"));
  EXPECT_EQ(Load(object).isa, "amdgcn-amd-amdhsa--gfx1100");
  EXPECT_EQ(ReadObjectInfo(object), ObjectInfo());
}

TEST(BackendTest, LinksHundredsOfUnits) {
  std::string source = kHeader;
  for (int i = 0; i < 300; ++i) source += std::format(".entry k{}() {{ ret; }}\n", i);
  const std::string object = CodeObject(source, *FindTarget("gfx1100"));
  EXPECT_EQ(Load(object).kernels, 300);
  EXPECT_EQ(ReadObjectInfo(object).value().kernels.size(), 300);
}

TEST(BackendTest, PacksArithmeticOnlyInShortKernels) {
  const auto assembly = [](int steps) {
    std::string source = kHeader + R"(.entry k(.param .u64 p) { .reg .b64 %a; .reg .f32 %x, %y;
      ld.param.u64 %a, [p]; ld.global.v2.f32 {%x, %y}, [%a];)";
    for (int i = 0; i < steps; ++i)
      source += "fma.rn.f32 %x, %x, %x, %x; fma.rn.f32 %y, %y, %y, %y;";
    const auto module = ptx::Parse(source += "st.global.v2.f32 [%a], {%x, %y}; }");
    const ptx::Unit* const units[] = {&module->units.at(0)};
    return Bytes(DumpAssembly(units, {*FindTarget("gfx942")}));
  };
  EXPECT_THAT(assembly(4), HasSubstr("v_pk_fma_f32"));
  EXPECT_EQ(assembly(1500).find("v_pk_fma_f32"), std::string::npos);
}

TEST(BackendTest, AnObjectThatIsCutShortHasNoDescription) {
  const std::string object = CodeObject(kTwoKernels, *FindTarget("gfx1100"));
  for (size_t size = 0; size < object.size(); size += 7) {
    EXPECT_EQ(ReadObjectInfo(object.substr(0, size)), std::nullopt) << size;
  }
}

// The array alone fits, but a barrier with a thread count needs LDS too.
TEST(BackendTest, RefusesMoreLdsThanTheTargetHas) {
  const std::string source = kHeader + R"(.entry big() {
    .shared .b8 all[65536];
    st.volatile.shared.u8 [all], 1;
    bar.sync 1, 64;
  })";
  const auto module = ptx::Parse(source);
  ASSERT_EQ(module->units.size(), 1);
  const Output output = Compile(module->units[0], {*FindTarget("gfx90a")});
  ASSERT_TRUE(std::holds_alternative<Refusal>(output));
  EXPECT_EQ(std::get<Refusal>(output).at(0).cause, "shared memory");
  EXPECT_THAT(std::get<Refusal>(output).at(0).message, HasSubstr("65536"));
}

TEST(FormsTest, AKernelGetsASmallFormOnlyIfItSpills) {
  const auto forms = [](int words, const std::string& bound) {
    std::string body;
    for (const char* step :
         {"ld.volatile.global.u32 %r{0}, [%a+{1}];", "st.volatile.global.u32 [%a+{1}], %r{0};"}) {
      for (int i = 0, offset = 0; i < words; ++i, offset += 4)
        body += std::vformat(step, std::make_format_args(i, offset));
    }
    const std::string source = kHeader + ".entry k(.param .u64 a) " + bound +
                               "{ .reg .b32 %r<200>; .reg .b64 %a; ld.param.u64 %a, [a];" + body +
                               "}";
    const std::string object = CodeObject(source, *FindTarget("gfx942"));
    const std::vector<FormInfo> found = ReadObjectInfo(object).value().forms;
    EXPECT_EQ(Load(object).kernels, 1 + found.size());
    return found;
  };
  EXPECT_THAT(forms(170, ""), ElementsAre(FormInfo{.kernel = "k", .small_block_threads = 256}));
  EXPECT_THAT(forms(170, ".maxntid 256"), ElementsAre());
  EXPECT_THAT(forms(20, ""), ElementsAre());
}

TEST(FormsTest, AKernelGetsADeviceFormWhereThatHasBetterAtomics) {
  const auto forms = [](const char* target) {
    const std::string source = kHeader + R"(.entry k(.param .u32 n, .param .align 8 .b8 s[16]) {
  .reg .b64 %a; ld.param.u64 %a, [s+8]; red.global.add.f32 [%a+4], 1.0; })";
    return ReadObjectInfo(CodeObject(source, *FindTarget(target))).value().forms;
  };
  for (const char* target : {"gfx90a", "gfx1100"}) {
    EXPECT_THAT(forms(target), ElementsAre(FormInfo{.kernel = "k", .atomic_pointers = {16}}));
  }
  for (const char* target : {"gfx942", "gfx1030"}) EXPECT_THAT(forms(target), ElementsAre());
}

}  // namespace
}  // namespace ptxd::backend
