// The SDK's results, from a real daemon.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <span>
#include <string>
#include <vector>

#include "client/sdk/ptxd.hpp"
#include "tests/client/fixtures.h"
#include "tests/support/daemon.h"

namespace ptxd::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

constexpr std::string_view kWithVariables = R"(.version 7.8
.target sm_80
.address_size 64
.visible .global .align 4 .u32 counter = 5;
.visible .global .attribute(.managed) .align 8 .b8 shared_with_host[24];
.visible .entry count() .reqntid 64, 2, 1 {
  red.global.add.u32 [counter], 1;
  ret;
}
)";

class SdkTest : public testing::Test {
 protected:
  Daemon daemon_;
  CacheFolder cache_;
  ClientPtr client_ = MakeClient(daemon_.address(), cache_);
};

TEST_F(SdkTest, AMissThenAHitGiveTheSameBytes) {
  const ModulePtr module = MakeModule(client_, ReadFile(kExample));
  client_.reset();
  const Translated first = Translate(module);
  ASSERT_EQ(first.status, PTXD_OK) << first.error;
  EXPECT_FALSE(first.object->cached);
  EXPECT_THAT(first.bytes(), StartsWith("\177ELF"));
  const Translated second = Translate(module, {.target = "gfx90a:sramecc+:xnack-"});
  ASSERT_EQ(second.status, PTXD_OK) << second.error;
  EXPECT_TRUE(second.object->cached);
  EXPECT_TRUE(second.bytes() == first.bytes());
}

TEST_F(SdkTest, TheObjectDescribesTheKernelThatWasAskedFor) {
  const ModulePtr module = MakeModule(client_, ReadFile(kExample));
  const char* const names[] = {"saxpy"};
  const Translated result = Translate(module, {.target = "gfx942",
                                               .kernels = names,
                                               .kernel_count = 1,
                                               .wave_mode = PTXD_WAVE_MODE_SPARSE});
  ASSERT_EQ(result.status, PTXD_OK) << result.error;
  ASSERT_EQ(result.object->kernel_count, 1U);
  const ptxd_object_kernel& kernel = *result.object->kernels[0];
  EXPECT_STREQ(kernel.name, "saxpy");
  EXPECT_THAT(std::span(kernel.parameter_offsets, kernel.parameter_count),
              ElementsAre(0, 4, 8, 16));
  EXPECT_THAT(std::span(kernel.parameter_sizes, kernel.parameter_count), ElementsAre(4, 4, 8, 8));
  EXPECT_EQ(kernel.layout, PTXD_LAYOUT_SPARSE);
  EXPECT_EQ(kernel.max_threads, 512U);
}

TEST_F(SdkTest, VariablesAppearInTheManifestAndTheImportTable) {
  const ModulePtr module = MakeModule(client_, kWithVariables);
  const ptxd_manifest* manifest = nullptr;
  ASSERT_EQ(ptxd_module_get_manifest(module.get(), &manifest), PTXD_OK) << ptxd_last_error();
  EXPECT_EQ(manifest->ptx_version, 78U);
  EXPECT_EQ(manifest->sm_version, 80U);
  EXPECT_TRUE(manifest->has_resident_unit);
  ASSERT_EQ(manifest->kernel_count, 1U);
  EXPECT_STREQ(manifest->kernels[0]->name, "count");
  EXPECT_FALSE(manifest->kernels[0]->resident);
  EXPECT_EQ(manifest->kernels[0]->diagnostics, nullptr);
  ASSERT_EQ(manifest->variable_count, 2U);
  EXPECT_FALSE(manifest->variables[0]->managed);
  EXPECT_STREQ(manifest->variables[1]->name, "shared_with_host");
  EXPECT_EQ(manifest->variables[1]->size, 24U);
  EXPECT_TRUE(manifest->variables[1]->managed);

  const Translated lazy =
      Translate(module, {.target = "gfx1100", .linkage = PTXD_LINKAGE_IMPORTING});
  ASSERT_EQ(lazy.status, PTXD_OK) << lazy.error;
  EXPECT_THAT(lazy.object->kernels[0]->required_block, ElementsAre(64, 2, 1));
  ASSERT_EQ(lazy.object->import_table_count, 1U);
  const ptxd_object_import_table& table = *lazy.object->import_tables[0];
  EXPECT_FALSE(table.filled);
  EXPECT_THAT(std::span(table.variables, table.variable_count),
              ElementsAre(testing::StrEq("counter")));

  const Translated resident =
      Translate(module, {.target = "gfx1100", .linkage = PTXD_LINKAGE_RESIDENT});
  ASSERT_EQ(resident.status, PTXD_OK) << resident.error;
  EXPECT_EQ(resident.object->kernel_count, 0U);
  EXPECT_THAT(resident.bytes(), HasSubstr("counter"));
}

TEST_F(SdkTest, KernelsThatFailLeaveTheRest) {
  const ModulePtr module = MakeModule(client_, kPartlyRefused);
  const Translated result = Translate(module);
  EXPECT_EQ(result.status, PTXD_ERROR_REFUSED);
  EXPECT_THAT(result.error, HasSubstr("1 of 3 kernels translated"));
  ASSERT_NE(result.object, nullptr);
  ASSERT_EQ(result.object->kernel_count, 1U);
  EXPECT_STREQ(result.object->kernels[0]->name, "fine");
  ASSERT_EQ(result.object->failure_count, 2U);
  EXPECT_STREQ(result.object->failures[0]->kernel, "fenced");
  EXPECT_THAT(result.object->failures[0]->diagnostics, StartsWith("test.ptx:6:3: error: "));

  const ptxd_manifest* manifest = nullptr;
  ASSERT_EQ(ptxd_module_get_manifest(module.get(), &manifest), PTXD_OK);
  EXPECT_STREQ(manifest->kernels[1]->diagnostics, result.object->failures[0]->diagnostics);
}

TEST_F(SdkTest, ASyntaxErrorFailsTheModule) {
  const ModulePtr module = MakeModule(client_, kBadSyntax);
  const Translated result = Translate(module);
  EXPECT_EQ(result.status, PTXD_ERROR_REFUSED);
  EXPECT_EQ(result.object, nullptr);
  EXPECT_THAT(result.error, StartsWith("test.ptx:4:"));
  const ptxd_manifest* manifest = nullptr;
  EXPECT_EQ(ptxd_module_get_manifest(module.get(), &manifest), PTXD_ERROR_REFUSED);
  EXPECT_EQ(ptxd_last_error(), result.error);
}

TEST_F(SdkTest, AProgramInCUsesTheHeader) {
  const Outcome outcome = RunProgram({"tests/client/translate_in_c", kExample, "gfx1100"},
                                     daemon_.client_environment());
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("sum takes 3 parameters"));
}

TEST_F(SdkTest, TheWrapperThrowsWhatFailsOrKeepsWhatWorks) {
  const Module module = Client(daemon_.address(), cache_.path()).Load(kPartlyRefused, "mixed.ptx");
  EXPECT_EQ(module.Manifest().kernel_count, 3U);
  EXPECT_THAT([&] { module.Translate("gfx90a"); },
              testing::ThrowsMessage<Error>(StartsWith("mixed.ptx:6:3: error: ")));
  const Object rest = module.TranslateWhatWorks({.target = "gfx90a"});
  EXPECT_EQ(rest.Kernel("fine").parameter_count, 0U);
  EXPECT_THROW(rest.Kernel("fenced"), std::out_of_range);
  EXPECT_THAT([] { Client("no port"); }, testing::Throws<Error>(testing::Property(
                                             &Error::status, PTXD_ERROR_INVALID_ARGUMENT)));
}

TEST(SdkArguments, WrongCallsAreRefusedBeforeAnythingStarts) {
  const CacheFolder cache;
  const ClientPtr client = MakeClient("", cache);
  const ModulePtr module = MakeModule(client, "x");
  EXPECT_THAT(Translate(module, {.target = "gfx9000"}).error, HasSubstr("gfx906 gfx908"));
  const char* const null_name[] = {nullptr};
  for (const ptxd_translate_options& options : std::vector<ptxd_translate_options>{
           {},
           {.target = "gfx90a", .kernel_count = 1},
           {.target = "gfx90a", .kernels = null_name, .kernel_count = 1},
           {.target = "gfx90a", .wave_mode = 3},
           {.target = "gfx90a", .linkage = 3},
           {.target = "gfx90a", .format = 3},
           {.target = "gfx90a", .flags = 2}}) {
    EXPECT_EQ(Translate(module, options).status, PTXD_ERROR_INVALID_ARGUMENT);
  }
  ptxd_module* none = nullptr;
  EXPECT_EQ(ptxd_module_create(nullptr, "x", 1, nullptr, &none), PTXD_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(ptxd_module_create(client.get(), "x", size_t{1} << 40, nullptr, &none),
            PTXD_ERROR_REFUSED);
  EXPECT_EQ(ptxd_module_get_manifest(module.get(), nullptr), PTXD_ERROR_INVALID_ARGUMENT);
  EXPECT_THAT(cache.helpers(), testing::IsEmpty());
}

TEST(SdkArguments, OptionsOfOtherVersionsAreReadByTheirSize) {
  struct {
    ptxd_client_options known;
    size_t later;
  } options{{sizeof options, "host:1"}, 0};
  const auto create = [&] {
    ptxd_client* client = nullptr;
    const ptxd_status status = ptxd_client_create(&options.known, &client);
    ptxd_client_destroy(client);
    return status;
  };
  EXPECT_EQ(create(), PTXD_OK);
  options.later = 1;
  EXPECT_EQ(create(), PTXD_ERROR_INVALID_ARGUMENT);
  options.known.struct_size = offsetof(ptxd_client_options, cache_dir);
  options.known.cache_dir = reinterpret_cast<const char*>(1);
  EXPECT_EQ(create(), PTXD_OK);
  options.known.struct_size = 0;
  EXPECT_EQ(create(), PTXD_ERROR_INVALID_ARGUMENT);
}

}  // namespace
}  // namespace ptxd::test
