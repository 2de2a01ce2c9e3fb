// What a request means, and what is cached of it.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <string>

#include "cache/local/data_folder.h"
#include "server/testing/fixture.h"

namespace ptxd::test {
namespace {

using testing::HasSubstr;

constexpr const char* kWithVariables =
    "kernel plain\nvariable x\nvariable y\nkernel user imports\nkernel inside resident\n";

class TranslateTest : public DaemonFixture {
 protected:
  void SetUp() override { Start(); }

  Translation Ask(const std::string& script, const std::vector<std::string>& kernels,
                  v1::Linkage linkage, v1::Format format = v1::FORMAT_HSACO) {
    auto request = MakeRequest(rpc_->Upload(script), "gfx90a", kernels);
    request.set_linkage(linkage);
    request.set_format(format);
    return rpc_->Translate(request);
  }
};

TEST_F(TranslateTest, MissesThenHits) {
  const auto miss = Translate("kernel a\nkernel b weight=9");
  ASSERT_TRUE(miss.status.ok()) << miss.status.error_message();
  EXPECT_EQ(miss->data(), "link:<a gfx90a 0><b gfx90a 0>");
  EXPECT_FALSE(miss->header().cached());

  const auto hit = Translate("kernel a\nkernel b weight=9");
  EXPECT_EQ(hit->data(), miss->data());
  EXPECT_TRUE(hit->header().cached());
  EXPECT_EQ(hit->header().fingerprint(), "fake");
  EXPECT_EQ(hit->header().size(), hit->data().size());
  EXPECT_EQ(hit->header().kernels_translated(), 2);

  const v1::Stats stats = rpc_->Stats();
  EXPECT_EQ(stats.hits(), 1);
  EXPECT_EQ(stats.misses(), 1);
  EXPECT_EQ(stats.compiles(), 2);
  // The source, the manifest, two units and the response.
  EXPECT_EQ(stats.entries(), 5);
}

TEST_F(TranslateTest, AsksForAnUnknownSource) {
  const std::string digest(32, 'x');
  EXPECT_THAT(rpc_->Translate(MakeRequest(digest)), FailsWith(grpc::NOT_FOUND, "upload"));
  EXPECT_THAT(rpc_->GetManifest(digest), FailsWith(grpc::NOT_FOUND, "upload"));
  EXPECT_THAT(rpc_->Warm(digest), FailsWith(grpc::NOT_FOUND, "upload"));
  EXPECT_EQ(rpc_->Stats().misses(), 0);
}

TEST_F(TranslateTest, RefusesWrongArguments) {
  const std::string digest = rpc_->Upload("kernel a");
  const auto invalid = [](const char* words) { return FailsWith(grpc::INVALID_ARGUMENT, words); };
  EXPECT_THAT(rpc_->Translate(MakeRequest("short")), invalid("32 bytes"));
  EXPECT_THAT(rpc_->Translate(MakeRequest(digest, "sm_80")), invalid("gfx1100"));
  EXPECT_THAT(rpc_->Warm(digest, ""), invalid("gfx1100"));
  auto request = MakeRequest(digest);
  request.set_format(static_cast<v1::Format>(7));
  EXPECT_THAT(rpc_->Translate(request), invalid("format"));
  request.set_linkage(static_cast<v1::Linkage>(7));
  EXPECT_THAT(rpc_->Translate(request), invalid("linkage"));
  request.set_wave_mode(static_cast<v1::WaveMode>(7));
  EXPECT_THAT(rpc_->Translate(request), invalid("wave mode"));
}

TEST_F(TranslateTest, EqualRequestsShareOneEntry) {
  const std::string digest = rpc_->Upload("kernel a\nkernel b\nkernel c");
  auto request = MakeRequest(digest, "gfx1100", {"c", "a"});
  EXPECT_EQ(rpc_->Translate(request)->data(), "link:<a gfx1100 0><c gfx1100 0>");
  const auto entries = rpc_->Stats().entries();
  request = MakeRequest(digest, "amdgcn-amd-amdhsa--gfx1100:xnack-", {"a", "c", "a"});
  request.set_wave_mode(v1::WAVE_MODE_SPARSE);
  EXPECT_EQ(rpc_->Translate(request)->data(), "link:<a gfx1100 0><c gfx1100 0>");
  EXPECT_EQ(rpc_->Stats().entries(), entries);
}

TEST_F(TranslateTest, TargetWaveModeAndFingerprintAreInTheKey) {
  const std::string digest = rpc_->Upload("kernel a");
  auto request = MakeRequest(digest);
  EXPECT_EQ(rpc_->Translate(request)->data(), "link:<a gfx90a 0>");
  request.set_wave_mode(v1::WAVE_MODE_SPARSE);
  EXPECT_EQ(rpc_->Translate(request)->data(), "link:<a gfx90a 2>");
  request.set_target("gfx942");
  EXPECT_EQ(rpc_->Translate(request)->data(), "link:<a gfx942 2>");

  WriteFile(worker() + ".fingerprint", "newer");
  Restart();
  const auto rebuilt = rpc_->Translate(request);
  EXPECT_EQ(rebuilt->header().fingerprint(), "newer");
  EXPECT_EQ(rpc_->Stats().compiles(), 1);
}

TEST_F(TranslateTest, ModulesShareEqualUnits) {
  Translate("kernel a\nkernel b");
  EXPECT_EQ(Translate("kernel c\nkernel a")->data(), "link:<c gfx90a 0><a gfx90a 0>");
  EXPECT_TRUE(Translate("comment\nkernel b")->header().cached());
  EXPECT_EQ(rpc_->Stats().compiles(), 3);
}

TEST_F(TranslateTest, LinkageDecidesOnTheResidentUnit) {
  const auto link = [&](const std::vector<std::string>& kernels, v1::Linkage linkage) {
    return Ask(kWithVariables, kernels, linkage)->data();
  };
  const std::string plain = "<plain gfx90a 0>";
  const std::string resident = "<x y inside gfx90a 0>";
  const std::string user = "<user gfx90a 0>[x,y]";
  EXPECT_EQ(link({}, v1::LINKAGE_STANDALONE), "link:" + plain + resident + user + "+variables");
  EXPECT_EQ(link({"plain"}, v1::LINKAGE_STANDALONE), "link:" + plain);
  EXPECT_EQ(link({"user"}, v1::LINKAGE_STANDALONE), "link:" + resident + user + "+variables");
  EXPECT_EQ(link({"user"}, v1::LINKAGE_IMPORTING), "link:" + user);
  EXPECT_EQ(link({"inside"}, v1::LINKAGE_IMPORTING), "link:" + resident + "+variables");
  EXPECT_EQ(link({"plain"}, v1::LINKAGE_RESIDENT), "link:" + resident + "+variables");
  EXPECT_EQ(rpc_->Stats().compiles(), 3);
}

TEST_F(TranslateTest, FailedKernelsLeaveTheOthers) {
  const std::string script = "kernel a bad\nkernel b refuse\nkernel c";
  for (const bool cached : {false, true}) {
    const auto reply = Translate(script, {"a", "b", "c", "d"});
    EXPECT_EQ(reply->header().cached(), cached);
    EXPECT_EQ(reply->data(), "link:<c gfx90a 0>");
    EXPECT_EQ(reply->header().kernels_translated(), 1);
    std::map<std::string, std::string> failures;
    for (const auto& it : reply->failures()) failures[it.kernel()] = it.diagnostics(0).message();
    EXPECT_EQ(failures,
              (std::map<std::string, std::string>{
                  {"a", "bad"}, {"b", "refused"}, {"d", "the module has no kernel named 'd'"}}));
  }
  const auto none = Translate(script, {"a", "b"});
  EXPECT_EQ(none->failures_size(), 2);
  EXPECT_EQ(none->data(), "");
  EXPECT_EQ(rpc_->Stats().compiles(), 2);
}

TEST_F(TranslateTest, ARefusalPointsIntoTheCallersSource) {
  const std::string kernel = "kernel a refuse" + Gate();
  auto first = TranslateLater(kernel);
  AwaitGate();
  auto second = TranslateLater("\n\n" + kernel);
  // Two sources and two manifests: the second request is joining the first one's compile.
  ASSERT_TRUE(Eventually([&] { return rpc_->Stats().entries() == 4; }));
  Open();
  EXPECT_EQ(first.get()->failures(0).diagnostics(0).line(), 1);
  EXPECT_EQ(second.get()->failures(0).diagnostics(0).line(), 3);
  EXPECT_EQ(Translate("\n" + kernel)->failures(0).diagnostics(0).line(), 2);
}

TEST_F(TranslateTest, ARefusedResidentUnitIsNeverDroppedSilently) {
  const auto with_user = Translate("variable x refuse\nkernel user imports\nkernel plain");
  EXPECT_EQ(with_user->data(), "link:<plain gfx90a 0>");
  ASSERT_EQ(with_user->failures_size(), 1);
  EXPECT_EQ(with_user->failures(0).kernel(), "user");

  const auto without = Translate("variable x refuse\nkernel plain");
  EXPECT_EQ(without->data(), "");
  EXPECT_EQ(without->diagnostics_size(), 1);
}

TEST_F(TranslateTest, AModuleErrorIsCached) {
  for (const bool cached : {false, true}) {
    const auto reply = Translate("kernel a\nsyntax-error");
    EXPECT_EQ(reply->header().cached(), cached);
    ASSERT_EQ(reply->diagnostics_size(), 1);
    EXPECT_EQ(reply->diagnostics(0).line(), 2);
    EXPECT_EQ(reply->header().size(), 0);
  }
}

TEST_F(TranslateTest, AModuleWithoutKernelsHasOutput) {
  EXPECT_EQ(Translate("")->data(), "link:");
  EXPECT_EQ(Translate("variable x")->data(), "link:<x gfx90a 0>+variables");
}

TEST_F(TranslateTest, TextLeavesOutRefusedKernels) {
  const auto text = Ask("kernel a\nkernel b", {}, v1::LINKAGE_STANDALONE, v1::FORMAT_LLVM);
  EXPECT_EQ(text->data(), "text1:<a gfx90a 0><b gfx90a 0>");
  EXPECT_FALSE(text->header().cached());
  const auto partial = Ask("kernel a refuse\nkernel b", {}, v1::LINKAGE_STANDALONE, v1::FORMAT_ASM);
  EXPECT_EQ(partial->data(), "text2:<b gfx90a 0>");
  EXPECT_EQ(partial->failures_size(), 1);
}

TEST_F(TranslateTest, StreamsPastTheMessageLimit) {
  std::string script = "kernel big size=6000000\n";
  for (int i = 0; i < 5000; ++i)
    script += "kernel " + std::to_string(i) + std::string(1000, 'k') + " bad\n";
  const auto miss = Translate(script);
  ASSERT_TRUE(miss.status.ok()) << miss.status.error_message();
  EXPECT_EQ(miss->failures_size(), 5000);
  EXPECT_EQ(miss->data().size(), 6000000 + std::string("link:<big gfx90a 0>").size());
  EXPECT_TRUE(Translate(script)->data() == miss->data());
  const std::string digest = rpc_->Upload(script);
  EXPECT_EQ(rpc_->GetManifest(digest)->kernels_size(), 5001);
  EXPECT_EQ(rpc_->Warm(digest)->failures_size(), 5000);
}

TEST_F(TranslateTest, RefusesASourcePastTheLimit) {
  grpc::ClientContext context;
  Reply<v1::UploadResponse> reply;
  const auto writer = rpc_->stub().Upload(&context, &reply.message);
  v1::Chunk chunk;
  chunk.set_data(std::string(1 << 20, ' '));
  for (int sent = 0; sent <= 512 && writer->Write(chunk);) ++sent;
  writer->WritesDone();
  reply.status = writer->Finish();
  EXPECT_THAT(reply, FailsWith(grpc::OUT_OF_RANGE, "512 MiB"));
}

TEST_F(TranslateTest, WarmingLeavesNothingToDo) {
  Translate("kernel plain");
  const std::string script = std::string(kWithVariables) + "kernel a bad\nkernel b refuse";
  const auto cold = rpc_->Warm(rpc_->Upload(script));
  ASSERT_TRUE(cold.status.ok()) << cold.status.error_message();
  EXPECT_EQ(cold->kernels(), 5);
  EXPECT_EQ(cold->compiled(), 2);
  EXPECT_EQ(cold->cached(), 1);
  EXPECT_EQ(cold->failures_size(), 2);

  const v1::Stats before = rpc_->Stats();
  const auto again = rpc_->Warm(rpc_->Upload(script));
  EXPECT_EQ(again->compiled(), 0);
  EXPECT_EQ(again->cached(), 3);
  EXPECT_EQ(again->failures_size(), 2);
  EXPECT_THAT(Translate(script)->data(), HasSubstr("<user"));
  EXPECT_THAT(Ask(script, {}, v1::LINKAGE_RESIDENT)->data(), HasSubstr("<x y"));
  EXPECT_THAT(Ask(script, {"user"}, v1::LINKAGE_IMPORTING)->data(), HasSubstr("<user"));
  EXPECT_EQ(rpc_->Stats().entries(), before.entries());
  EXPECT_EQ(rpc_->Stats().hits(), before.hits() + 3);
}

TEST_F(TranslateTest, WarmingReportsWhatFailsTheModule) {
  EXPECT_EQ(rpc_->Warm(rpc_->Upload("syntax-error"))->diagnostics_size(), 1);
  EXPECT_EQ(rpc_->Warm(rpc_->Upload("variable x refuse\nkernel a"))->diagnostics_size(), 1);
  const auto reply = rpc_->Warm(rpc_->Upload("kernel a imports weight=9\nvariable x refuse"));
  EXPECT_EQ(reply->failures_size(), 1);
  EXPECT_EQ(reply->compiled(), 0);
}

class SmallCacheTest : public DaemonFixture {};

TEST_F(SmallCacheTest, AnswersWhatIsLargerThanTheCache) {
  Start({"--max-cache-size", "256KiB"});
  std::string script = "kernel big size=1000000\n";
  for (std::mt19937 random(1); script.size() < 2'000'000;) script += std::to_string(random());
  const std::string digest = rpc_->Upload(script);
  for (int i = 0; i < 2; ++i) {
    const auto reply = rpc_->Translate(MakeRequest(digest));
    EXPECT_GT(reply->data().size(), 1000000);
    EXPECT_FALSE(reply->header().cached());
  }
  EXPECT_EQ(rpc_->Warm(digest)->compiled(), 1);

  // The manifest is stored, but the source that it needs is gone.
  Restart();
  EXPECT_THAT(rpc_->Translate(MakeRequest(digest)), FailsWith(grpc::NOT_FOUND, "upload"));
  const auto warm = rpc_->Warm(digest);
  EXPECT_THAT(warm, FailsWith(grpc::NOT_FOUND, "upload"));
  EXPECT_EQ(warm->kernels(), 0);
}

TEST_F(SmallCacheTest, KeepsTheFolderUnderTheLimitAndWhatIsInUse) {
  Start({"--max-cache-size", "2MiB"});
  const auto script = [](int i) { return "kernel k" + std::to_string(i) + " size=50000"; };
  for (int i = 0; i < 30; ++i) {
    ASSERT_GT(Translate(script(i))->data().size(), 50000);
    ASSERT_TRUE(Translate(script(0))->header().cached()) << i;
    ASSERT_LE(cache::DiskUsage(daemon_->data_dir()), 2 << 20);
  }
  EXPECT_GT(rpc_->Stats().evictions(), 0);
  EXPECT_FALSE(Translate(script(1))->header().cached());
}

}  // namespace
}  // namespace ptxd::test
