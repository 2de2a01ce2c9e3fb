// Daemons on one bucket. tests/cluster has them on a real store, behind a real proxy.

#include <absl/time/clock.h>

#include <algorithm>
#include <filesystem>
#include <list>

#include "server/testing/fake_s3.h"
#include "server/testing/fixture.h"
#include "tests/support/bytes.h"
#include "tests/support/http.h"

namespace ptxd::test {
namespace {

using Mood = FakeS3::Mood;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kScript = "kernel a size=3000\nkernel b\nkernel c refuse";

struct Node {
  Node(const FakeS3& s3, const std::string& fingerprint, std::vector<std::string> flags) {
    std::filesystem::create_symlink(std::filesystem::absolute(kFakeWorker), files / "worker");
    WriteFile(files / "worker.fingerprint", fingerprint);
    if (std::ranges::count(flags, "--s3-bucket") == 0)
      std::ranges::copy(s3.flags(), std::back_inserter(flags));
    flags.insert(flags.end(), {"--worker-path", files / "worker", "--http", "127.0.0.1:0"});
    daemon.emplace(flags, kDaemonProgram, FakeS3::credentials());
    rpc.emplace(daemon->address());
  }

  void Restart(int signal) {
    daemon->Stop(signal);
    daemon->Start();
    rpc.emplace(daemon->address());
  }

  // Uploads nothing.
  Reply<v1::TranslateResponse> Ask(const std::string& script,
                                   const std::vector<std::string>& kernels = {},
                                   const char* target = "gfx90a") {
    return rpc->Translate(MakeRequest(Digest(script), target, kernels));
  }

  std::string Translate(const std::string& script) {
    rpc->Upload(script);
    const auto reply = Ask(script);
    EXPECT_TRUE(reply.status.ok()) << reply.status.error_message();
    return reply->data();
  }

  void AwaitWrites() {
    ASSERT_TRUE(Eventually([&] { return rpc->Stats().shared_backlog() == 0; }));
  }
  double Metric(const std::string& sample) { return ReadMetric(daemon->http(), sample); }

  TempDir files;
  std::optional<Daemon> daemon;
  std::optional<Rpc> rpc;
};

class SharedTierTest : public testing::Test {
 protected:
  Node& AddNode(std::vector<std::string> flags = {}, const std::string& fingerprint = "one") {
    return nodes_.emplace_back(s3_, fingerprint, std::move(flags));
  }

  // Gives the code.
  std::string FillBucket() {
    Node& node = AddNode();
    std::string code = node.Translate(kScript);
    node.AwaitWrites();
    return code;
  }

  size_t Count(std::string_view folder) const {
    return std::ranges::count_if(s3_.objects(),
                                 [&](const auto& it) { return it.first.starts_with(folder); });
  }

  FakeS3 s3_;
  std::list<Node> nodes_;
};

TEST_F(SharedTierTest, ANewNodeCompilesNothingThatAnotherHas) {
  const std::string code = FillBucket();
  EXPECT_EQ(Count("ptxd/v1/sources/"), 1);
  // A manifest, two units, a refusal and a response.
  EXPECT_EQ(Count("ptxd/v1/toolchains/one/"), 5);

  Node& second = AddNode();
  const auto whole = second.Ask(kScript);
  EXPECT_EQ(whole->data(), code);
  EXPECT_TRUE(whole->header().cached());
  // Nobody has asked for these, so they are linked from the shared units.
  EXPECT_EQ(second.Ask(kScript, {"b"})->data(), "link:<b gfx90a 0>");
  EXPECT_EQ(second.Ask(kScript, {"c"})->failures_size(), 1);
  EXPECT_EQ(AddNode().rpc->Warm(Digest(kScript))->cached(), 2);
  EXPECT_EQ(second.Translate("kernel b\n# another module"), "link:<b gfx90a 0>");
  EXPECT_EQ(second.rpc->Stats().compiles(), 0);
  EXPECT_EQ(nodes_.back().rpc->Stats().compiles(), 0);
}

TEST_F(SharedTierTest, TheSourceIsSharedToo) {
  FillBucket();
  EXPECT_EQ(AddNode().Ask(kScript, {"b"}, "gfx1100")->data(), "link:<b gfx1100 0>");
  EXPECT_THAT(nodes_.back().Ask("kernel unseen"), FailsWith(grpc::NOT_FOUND, "upload"));
}

TEST_F(SharedTierTest, ExplainCountsWhatIsSharedAsAHit) {
  FillBucket();
  grpc::ClientContext context;
  const auto reader =
      AddNode().rpc->stub().Explain(&context, MakeRequest(Digest(kScript), "gfx90a", {"a"}));
  v1::Explanation explanation;
  ASSERT_TRUE(reader->Read(&explanation));
  EXPECT_EQ(explanation.kernel(), "a");
  EXPECT_EQ(explanation.verdict(), v1::Explanation::VERDICT_HIT);
}

TEST_F(SharedTierTest, ToolchainsShareSourcesAndNothingElse) {
  FillBucket();
  Node& upgraded = AddNode({}, "two");
  EXPECT_EQ(upgraded.Ask(kScript)->header().fingerprint(), "two");
  EXPECT_EQ(upgraded.rpc->Stats().compiles(), 3);
  upgraded.AwaitWrites();
  EXPECT_EQ(Count("ptxd/v1/sources/"), 1);
  EXPECT_EQ(Count("ptxd/v1/toolchains/two/"), 5);
  EXPECT_EQ(AddNode().Ask(kScript)->header().fingerprint(), "one");
}

TEST_F(SharedTierTest, ACorruptObjectIsNeverServedAndIsReplaced) {
  const std::string code = FillBucket();
  const FakeS3::Objects sound = s3_.objects();
  const std::vector<std::function<void(std::string&)>> harms = {
      [](std::string& bytes) { bytes.back() ^= 1; },
      [](std::string& bytes) { bytes.resize(bytes.size() / 2); },
      [](std::string& bytes) { bytes.clear(); },
      // Sound, but under another's name.
      [&](std::string& bytes) {
        const std::string& first = sound.begin()->second.bytes;
        bytes = bytes == first ? sound.rbegin()->second.bytes : first;
      }};
  for (const auto& harm : harms) {
    FakeS3::Objects objects = sound;
    for (auto& [name, object] : objects) harm(object.bytes);
    s3_.Replace(objects);
    Node& node = AddNode();
    EXPECT_THAT(node.Ask(kScript), FailsWith(grpc::NOT_FOUND, "upload"));
    EXPECT_EQ(node.Translate(kScript), code);
    EXPECT_GE(node.Metric("ptxd_shared_reads_total{result=\"corrupt\"}"), sound.size());
    node.AwaitWrites();
    for (const auto& [name, object] : s3_.objects()) EXPECT_EQ(object.bytes, sound.at(name).bytes);
  }
}

TEST_F(SharedTierTest, HitsAreAnsweredWhileEveryReadHangs) {
  Node& node = AddNode({"--s3-timeout", "600"});
  const std::string code = node.Translate(kScript);
  node.AwaitWrites();
  s3_.Become(Mood::kHanging);
  std::vector<std::future<void>> misses(40);
  for (int i = 0; auto& miss : misses) {
    miss = std::async(std::launch::async,
                      [&, n = i++] { node.Translate("kernel k" + std::to_string(n)); });
  }
  // All its readers and writers.
  EXPECT_TRUE(Eventually([&] { return s3_.hanging() == 20; }));
  EXPECT_EQ(node.Ask(kScript)->data(), code);
  EXPECT_EQ(node.Ask(kScript, {"b"})->data(), "link:<b gfx90a 0>");
  EXPECT_EQ(node.rpc->GetManifest(Digest(kScript))->kernels_size(), 3);
  s3_.Become(Mood::kWorking);
}

// With no limit on the whole, a miss would make six reads in turn, each within the timeout.
TEST_F(SharedTierTest, AMissWaitsForASlowBucketOnlyOnce) {
  Node& node = AddNode({"--s3-timeout", "1"});
  ASSERT_TRUE(Eventually([&] { return s3_.reads() == 1; }));
  s3_.DelayReads(absl::Milliseconds(700));
  for (const char* script : {"kernel a", "kernel b"}) {
    const int before = s3_.reads();
    EXPECT_THAT(node.Ask(script), FailsWith(grpc::NOT_FOUND, "upload"));
    node.Translate(script);
    EXPECT_THAT(s3_.reads() - before, AllOf(testing::Ge(1), testing::Le(3)));
  }
  node.AwaitWrites();
  Node& other = AddNode({"--s3-timeout", "2"});
  EXPECT_TRUE(other.Ask("kernel a")->header().cached());
}

TEST_F(SharedTierTest, MissesAreCompiledWhileItIsOutAndSharedWhenItIsBack) {
  Node& node = AddNode({"--s3-timeout", "1"});
  for (const Mood mood : {Mood::kHanging, Mood::kFailing, Mood::kDenying}) {
    const std::string script = "kernel k" + std::to_string(static_cast<int>(mood));
    s3_.Become(mood);
    const std::string code = node.Translate(script);
    EXPECT_EQ(node.Metric("ptxd_shared_up"), 0);
    EXPECT_GT(node.rpc->Stats().shared_backlog(), 0);
    s3_.Become(Mood::kWorking);
    node.AwaitWrites();
    EXPECT_TRUE(Eventually([&] { return node.Metric("ptxd_shared_up") == 1; }));
    EXPECT_EQ(AddNode().Ask(script)->data(), code);
    EXPECT_EQ(nodes_.back().rpc->Stats().compiles(), 0);
  }
  EXPECT_THAT(node.daemon->Stop().err,
              AllOf(HasSubstr("403 AccessDenied"), Not(HasSubstr("test-access-key")),
                    Not(HasSubstr("test-secret-key"))));
}

TEST_F(SharedTierTest, TheBacklogOutlivesAKillAndADamagedLine) {
  s3_.Become(Mood::kFailing);
  Node& node = AddNode();
  const std::string code = node.Translate(kScript);
  node.daemon->Stop(SIGKILL);
  const std::string journal = node.daemon->data_dir() + "/outbox";
  WriteFile(journal, ReadFile(journal) + "v1/sources/12");
  s3_.Become(Mood::kWorking);
  node.daemon->Start();
  ASSERT_TRUE(Eventually([&] { return s3_.objects().size() == 6; }));
  EXPECT_EQ(AddNode().Ask(kScript)->data(), code);
}

TEST_F(SharedTierTest, AStopWritesTheBacklogAndDoesNotWaitForADeadStore) {
  Node& node = AddNode();
  node.Translate(kScript);
  node.Restart(SIGTERM);
  EXPECT_EQ(s3_.objects().size(), 6);
  s3_.Become(Mood::kFailing);
  node.Translate("kernel late");
  EXPECT_EQ(node.daemon->Stop().status, 0);
}

TEST_F(SharedTierTest, WhatIsInUseIsRenewedAndTheRestAges) {
  Node& node = AddNode();
  node.Translate(kScript);
  node.Restart(SIGTERM);
  const absl::Time month_ago = absl::Now() - absl::Hours(30 * 24);
  FakeS3::Objects objects = s3_.objects();
  for (auto& [name, object] : objects) object.written = month_ago - absl::Hours(1);
  // The source, as if a lifecycle rule had taken it.
  objects.erase(objects.begin());
  s3_.Replace(objects);
  node.AwaitWrites();
  const auto fresh = [&] {
    return std::ranges::count_if(s3_.objects(),
                                 [&](const auto& it) { return it.second.written > month_ago; });
  };
  s3_.Replace(objects);

  node.Ask(kScript);
  node.AwaitWrites();
  // The response and the source.
  EXPECT_EQ(fresh(), 2);
  EXPECT_EQ(Count("ptxd/v1/sources/"), 1);
  AddNode().rpc->GetManifest(Digest(kScript));
  nodes_.back().AwaitWrites();
  EXPECT_EQ(fresh(), 3);
}

TEST_F(SharedTierTest, AnEntryTooLargeForTheLocalStoreIsStillShared) {
  const std::string script = "kernel big size=400000";
  Node& small = AddNode({"--max-cache-size", "256KiB"});
  const std::string code = small.Translate(script);
  small.AwaitWrites();
  EXPECT_EQ(small.Ask(script)->data(), code);
  EXPECT_EQ(small.rpc->Stats().compiles(), 1);
}

TEST_F(SharedTierTest, AWrongBucketIsNamedAtTheStart) {
  std::vector<std::string> flags = s3_.flags();
  flags[1] = "absent";
  Node& node = AddNode(flags);
  EXPECT_TRUE(Eventually(
      [&] { return node.daemon->process().err().find("NoSuchBucket") != std::string::npos; }));
}

}  // namespace
}  // namespace ptxd::test
