// The installed daemon with the real translator, through gRPC.
#include "tests/support/daemon.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <format>
#include <random>
#include <string>
#include <vector>

#include "proto/object_info.h"
#include "tests/support/rpc.h"

namespace ptxd::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::string kHeader = ".version 8.0\n.target sm_80\n.address_size 64\n";

// `body` leaves a value in %r, which the kernel stores.
std::string Kernel(std::string_view name, std::string_view body) {
  return std::format(
      ".visible .entry {}(.param .u64 out) {{\n"
      "  .reg .b32 %r;\n  .reg .b64 %p;\n  {}\n"
      "  ld.param.u64 %p, [out];\n  st.u32 [%p], %r;\n  ret;\n}}\n",
      name, body);
}

const std::string kOne = Kernel("one", "mov.u32 %r, 1;");
const std::string kTwo = Kernel("two", "mov.u32 %r, 2;");

ObjectInfo InfoOf(const Reply<v1::TranslateResponse>& reply) {
  EXPECT_TRUE(reply.status.ok()) << reply.status.error_message();
  const auto info = ReadObjectInfo(reply->data());
  EXPECT_TRUE(info) << "not a code object";
  return info.value_or(ObjectInfo{});
}

std::vector<std::string> KernelsOf(const Reply<v1::TranslateResponse>& reply) {
  std::vector<std::string> names;
  for (const KernelInfo& kernel : InfoOf(reply).kernels) names.push_back(kernel.name);
  return names;
}

class DaemonTest : public testing::Test {
 protected:
  Daemon daemon_;
  Rpc rpc_{daemon_.address()};
};

TEST_F(DaemonTest, MissesThenHitsAlsoAfterAKill) {
  const auto request = MakeRequest(rpc_.Upload(kHeader + kOne + kTwo));
  const auto miss = rpc_.Translate(request);
  EXPECT_THAT(KernelsOf(miss), ElementsAre("one", "two"));
  EXPECT_FALSE(miss->header().cached());
  EXPECT_TRUE(rpc_.Translate(request)->header().cached());

  daemon_.Stop(SIGKILL);
  daemon_.Start();
  const auto hit = Rpc(daemon_.address()).Translate(request);
  EXPECT_TRUE(hit->header().cached());
  EXPECT_TRUE(hit->data() == miss->data());
}

TEST_F(DaemonTest, ModulesShareAUnitAndTheBytesDoNotDependOnHistory) {
  rpc_.Translate(MakeRequest(rpc_.Upload(kHeader + kOne)));
  const std::string both = kHeader + kTwo + "// Laid out otherwise.\n\n" + kOne;
  const auto shared = rpc_.Translate(MakeRequest(rpc_.Upload(both)));
  EXPECT_THAT(KernelsOf(shared), ElementsAre("two", "one"));
  EXPECT_EQ(rpc_.Stats().compiles(), 2);

  const Daemon other({"--workers", "1"});
  Rpc fresh(other.address());
  EXPECT_TRUE(fresh.Translate(MakeRequest(fresh.Upload(both)))->data() == shared->data());
}

TEST_F(DaemonTest, ARebuiltLibraryCompilesOnlyWhatChanged) {
  const auto compiles = [&](std::string_view preamble, int in_kernel, int in_function) {
    const std::string source =
        kHeader + std::string(preamble) +
        std::format(".func (.reg .b32 %y) get() {{\n  mov.u32 %y, {};\n  ret;\n}}\n", in_function) +
        Kernel("edited", std::format("mov.u32 %r, {};", in_kernel)) +
        Kernel("calls", "call (%r), get, ();") + kOne;
    const uint64_t before = rpc_.Stats().compiles();
    EXPECT_THAT(KernelsOf(rpc_.Translate(MakeRequest(rpc_.Upload(source)))),
                ElementsAre("edited", "calls", "one"));
    return rpc_.Stats().compiles() - before;
  };
  EXPECT_EQ(compiles("", 1, 1), 3);
  EXPECT_EQ(compiles("", 2, 1), 1);
  EXPECT_EQ(compiles("", 2, 2), 1);
  EXPECT_EQ(compiles("// Rebuilt.\n.func unused() {\n  ret;\n}\n", 2, 2), 0);
}

// Compilers number labels through the whole file, and debug lines move with the source.
TEST_F(DaemonTest, LibrariesShareAKernelWhateverItsLayoutAndLabels) {
  const std::string first =
      ".file 1 \"a.cu\"\n" +
      Kernel("shared", ".loc 1 10 1\n mov.u32 %r, 1;\n bra $L__BB0_1;\n$L__BB0_1:");
  const std::string second =
      ".file 2 \"b.cu\"\n" + kTwo +
      Kernel("shared", ".loc 2 70 3\n\tmov.u32\t%r,1; /* One. */ bra $L__BB1_1; $L__BB1_1:");
  EXPECT_THAT(KernelsOf(rpc_.Translate(MakeRequest(rpc_.Upload(kHeader + first)))),
              ElementsAre("shared"));
  EXPECT_THAT(KernelsOf(rpc_.Translate(MakeRequest(rpc_.Upload(kHeader + second)))),
              ElementsAre("two", "shared"));
  EXPECT_EQ(rpc_.Stats().compiles(), 2);
}

TEST_F(DaemonTest, CompilesOnlyTheNamedKernels) {
  const std::string digest = rpc_.Upload(kHeader + kOne + kTwo);
  EXPECT_EQ(rpc_.GetManifest(digest)->kernels_size(), 2);
  EXPECT_EQ(rpc_.Stats().compiles(), 0);
  EXPECT_THAT(KernelsOf(rpc_.Translate(MakeRequest(digest, "gfx1100", {"two"}))),
              ElementsAre("two"));
  EXPECT_EQ(rpc_.Stats().compiles(), 1);
}

TEST_F(DaemonTest, SpellingsOfATargetShareAnEntry) {
  const std::string digest = rpc_.Upload(kHeader + kOne);
  const auto plain = rpc_.Translate(MakeRequest(digest, "gfx90a"));
  EXPECT_THAT(plain->data(), HasSubstr("amdgcn-amd-amdhsa--gfx90a"));
  for (const char* spelling : {"gfx90a:sramecc+:xnack-", "amdgcn-amd-amdhsa--gfx90a"}) {
    const auto reply = rpc_.Translate(MakeRequest(digest, spelling));
    EXPECT_TRUE(reply->header().cached());
    EXPECT_TRUE(reply->data() == plain->data());
  }
  EXPECT_THAT(rpc_.Translate(MakeRequest(digest, "gfx1100"))->data(), HasSubstr("amdhsa--gfx1100"));
}

TEST_F(DaemonTest, CarriesMoreThan4MiBBothWays) {
  constexpr int kWords = 600'000;
  std::string source = kHeader + std::format(".global .u64 table[{}] = {{", kWords);
  std::string bytes;
  std::mt19937_64 random(1);
  for (int i = 0; i < kWords; ++i) {
    const uint64_t word = random();
    source += std::format("{}{:#x}\n", i == 0 ? "" : ",", word);
    bytes.append(reinterpret_cast<const char*>(&word), sizeof word);
  }
  source += "};\n" + Kernel("first", "ld.global.u32 %r, [table];");
  const auto request = MakeRequest(rpc_.Upload(source));
  for (const bool cached : {false, true}) {
    const auto reply = rpc_.Translate(request);
    EXPECT_THAT(KernelsOf(reply), ElementsAre("first"));
    EXPECT_EQ(reply->header().cached(), cached);
    EXPECT_NE(reply->data().find(bytes), std::string::npos);
  }
}

TEST_F(DaemonTest, LinksVariablesInOrLeavesThemToTheLoader) {
  auto request = MakeRequest(rpc_.Upload(kHeader + ".global .u32 counter;\n" +
                                         Kernel("read", "ld.global.u32 %r, [counter];")),
                             "gfx1100", {"read"});
  const auto imports = [](bool filled) {
    return ElementsAre(testing::FieldsAre(testing::_, ElementsAre("counter"), filled));
  };
  EXPECT_THAT(InfoOf(rpc_.Translate(request)).imports, imports(true));
  request.set_linkage(v1::LINKAGE_IMPORTING);
  EXPECT_THAT(InfoOf(rpc_.Translate(request)).imports, imports(false));
  request.set_linkage(v1::LINKAGE_RESIDENT);
  EXPECT_THAT(rpc_.Translate(request)->data(), HasSubstr("counter"));
}

TEST_F(DaemonTest, ABadKernelFailsAlone) {
  const auto reply = rpc_.Translate(
      MakeRequest(rpc_.Upload(kHeader + Kernel("bad", "frobnicate.u32 %r;") + kOne)));
  EXPECT_THAT(KernelsOf(reply), ElementsAre("one"));
  ASSERT_EQ(reply->failures_size(), 1);
  EXPECT_EQ(reply->failures(0).diagnostics(0).line(), 7);
  EXPECT_THAT(reply->failures(0).diagnostics(0).message(), HasSubstr("frobnicate"));
}

// Only lowering finds this fault, so the modules have a unit in common whose compile is refused.
TEST_F(DaemonTest, ARefusedUnitPointsIntoEachCallersOwnFile) {
  const std::string kernel = Kernel("odd", "vadd.u32.u32.u32 %r, -%r, %r;");
  for (const int blank_lines : {0, 10}) {
    const auto reply = rpc_.Translate(
        MakeRequest(rpc_.Upload(std::string(kHeader).append(blank_lines, '\n').append(kernel))));
    ASSERT_EQ(reply->failures_size(), 1) << reply.status.error_message();
    EXPECT_EQ(reply->failures(0).diagnostics(0).line(), 7 + blank_lines);
  }
  EXPECT_EQ(rpc_.Stats().compiles(), 2);
}

TEST_F(DaemonTest, AModuleWithoutKernelsGivesACodeObject) {
  const auto reply = rpc_.Translate(MakeRequest(rpc_.Upload(kHeader)));
  EXPECT_THAT(KernelsOf(reply), testing::IsEmpty());
}

TEST_F(DaemonTest, PrintsText) {
  auto request = MakeRequest(rpc_.Upload(kHeader + kOne));
  request.set_format(v1::FORMAT_LLVM);
  EXPECT_THAT(rpc_.Translate(request)->data(), HasSubstr("amdgpu_kernel void @one"));
  request.set_format(v1::FORMAT_ASM);
  EXPECT_THAT(rpc_.Translate(request)->data(), HasSubstr("s_endpgm"));
}

}  // namespace
}  // namespace ptxd::test
