// What tenants, and the users of one, learn of each other.

#include <absl/strings/str_cat.h>

#include <map>

#include "proto/admin.grpc.pb.h"
#include "server/testing/fake_s3.h"
#include "server/testing/fixture.h"
#include "tests/support/http.h"

namespace ptxd::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;
using testing::UnorderedElementsAre;

template <typename Message>
std::vector<Message> ReadAll(std::unique_ptr<grpc::ClientReader<Message>> reader) {
  std::vector<Message> all;
  for (Message message; reader->Read(&message);) all.push_back(message);
  EXPECT_TRUE(reader->Finish().ok());
  return all;
}

class TenantsTest : public DaemonFixture {
 protected:
  TenantsTest() {
    std::string tokens;
    for (const auto& [name, role] : std::map<std::string, std::string>{{"ann", "compiler@red"},
                                                                       {"amy", "compiler@red"},
                                                                       {"red-admin", "admin@red"},
                                                                       {"bob", "compiler@blue"},
                                                                       {"pat", "compiler"},
                                                                       {"ops", "admin"}}) {
      absl::StrAppend(&tokens, role, " ", name, " ", Token(name), "\n");
    }
    WriteFile(tokens_, tokens);
  }

  static std::string Token(const std::string& name) { return name + "-0123456789abcdef"; }
  Rpc As(const std::string& name) { return Rpc(daemon_->address(), {.token = Token(name)}); }

  Translation Ask(const std::string& name, const std::string& script) {
    Rpc rpc = As(name);
    return rpc.Translate(MakeRequest(rpc.Upload(script)));
  }

  // How often each listed object was used.
  std::vector<uint64_t> Uses(const std::string& name) {
    grpc::ClientContext context;
    Rpc rpc = As(name);
    std::vector<uint64_t> uses;
    for (const v1::Usage& usage : ReadAll(rpc.stub().ListUsage(&context, {}))) {
      uses.push_back(usage.uses());
    }
    return uses;
  }

  // The tenant of each listed entry.
  std::vector<std::string> Listed(const std::string& name) {
    grpc::ClientContext context;
    std::vector<std::string> tenants;
    for (const auto& part : ReadAll(v1::Admin::NewStub(As(name).channel())->List(&context, {}))) {
      for (const v1::Entry& entry : part.entries()) tenants.push_back(entry.label().tenant());
    }
    return tenants;
  }

  const std::string tokens_ = files_ / "tokens";
};

TEST_F(TenantsTest, ShareNoSourceAnswerOrUnit) {
  Start({"--tokens", tokens_});
  const std::string digest = As("ann").Upload("kernel a");
  ASSERT_TRUE(As("ann").Translate(MakeRequest(digest)).status.ok());
  EXPECT_TRUE(As("amy").Translate(MakeRequest(digest))->header().cached());
  for (const char* name : {"bob", "pat", "ops"}) {
    EXPECT_THAT(As(name).Translate(MakeRequest(digest)), FailsWith(grpc::NOT_FOUND, "upload"));
    EXPECT_THAT(As(name).GetManifest(digest), FailsWith(grpc::NOT_FOUND, "upload"));
    EXPECT_THAT(As(name).Warm(digest), FailsWith(grpc::NOT_FOUND, "upload"));
  }

  Rpc bob = As("bob");
  EXPECT_EQ(bob.Stats().compiles(), 0);
  grpc::ClientContext context;
  const auto explained = ReadAll(bob.stub().Explain(&context, MakeRequest(bob.Upload("kernel a"))));
  EXPECT_EQ(explained.at(0).verdict(), v1::Explanation::VERDICT_OTHER_CONTENT);
  EXPECT_FALSE(Ask("bob", "the same unit\nkernel a")->header().cached());
  EXPECT_FALSE(Ask("pat", "kernel a")->header().cached());
  EXPECT_EQ(bob.Stats().compiles(), 1);
  EXPECT_EQ(bob.Stats().hits(), 0);
  EXPECT_EQ(As("ops").Stats().compiles(), 3);
}

TEST_F(TenantsTest, ShareNoCompileInFlight) {
  Start({"--tokens", tokens_, "--http", "127.0.0.1:0"});
  const std::string script = "kernel a" + Gate();
  auto first = std::async(std::launch::async, [&] { return Ask("ann", script); });
  auto second = std::async(std::launch::async, [&] { return Ask("bob", script); });
  EXPECT_TRUE(Eventually([&] {
    return std::filesystem::exists(files_ / "gate.reached") &&
           ReadMetric(daemon_->http(), "ptxd_cache_entries") == 4 &&
           ReadMetric(daemon_->http(), "ptxd_workers_busy") == 2;
  }));
  Open();
  first.wait();
  second.wait();
  EXPECT_EQ(As("ops").Stats().compiles(), 2);
}

TEST_F(TenantsTest, ShareNoWorkerProcessNorLookAhead) {
  Start({"--tokens", tokens_, "--worker-idle", "600"}, /*workers=*/1);
  const auto worker_of = [&](const std::string& name, const std::string& gate) {
    Open(gate);
    Ask(name, "kernel a" + Gate(gate));
    return AwaitGate(gate);
  };
  const pid_t red = worker_of("ann", "1");
  EXPECT_EQ(worker_of("amy", "2"), red);
  const pid_t plain = worker_of("pat", "3");
  EXPECT_NE(plain, red);

  Open("ahead");
  Rpc bob = As("bob");
  auto request = MakeRequest(bob.Upload("kernel a\nkernel b" + Gate("ahead")), "gfx90a", {"a"});
  request.set_compile_ahead(true);
  ASSERT_TRUE(bob.Translate(request).status.ok());
  const pid_t blue = AwaitGate("ahead");
  EXPECT_THAT(blue, AllOf(Not(red), Not(plain)));
  EXPECT_TRUE(Eventually([&] { return bob.Stats().compiles() == 2; }));
  EXPECT_EQ(worker_of("bob", "4"), blue);
}

TEST_F(TenantsTest, OnlyAnAdminLearnsOfOthersUses) {
  Start({"--tokens", tokens_});
  for (const char* name : {"ann", "ann", "amy", "bob"}) Ask(name, "kernel a");
  Ask("amy", "kernel b");
  for (int run = 0; run < 2; ++run) {
    EXPECT_THAT(Uses("ann"), ElementsAre(2));
    EXPECT_THAT(Uses("amy"), ElementsAre(1, 1));
    EXPECT_THAT(Uses("red-admin"), UnorderedElementsAre(3, 1));
    EXPECT_THAT(Uses("pat"), IsEmpty());
    EXPECT_THAT(Uses("ops"), IsEmpty());
    Restart();
  }
}

TEST_F(TenantsTest, AnAdminReachesOnlyItsTenantAndMayNotRestore) {
  Start({"--tokens", tokens_});
  Ask("ann", "kernel ours");
  Ask("bob", "kernel theirs");
  Ask("pat", "kernel theirs");
  EXPECT_THAT(Listed("red-admin"), AllOf(SizeIs(4), Each("red")));
  EXPECT_THAT(Listed("ops"), SizeIs(12));

  const auto admin = v1::Admin::NewStub(As("red-admin").channel());
  std::array<grpc::ClientContext, 3> contexts;
  std::string backup;
  for (const auto& part : ReadAll(admin->Backup(&contexts[0], {}))) backup += part.data();
  EXPECT_THAT(backup, AllOf(HasSubstr("ours"), Not(HasSubstr("theirs")), Not(HasSubstr("bob"))));
  v1::RestoreResponse restored;
  EXPECT_THAT(admin->Restore(&contexts[1], &restored)->Finish().error_message(),
              HasSubstr("admin with no tenant"));

  v1::EvictRequest all;
  all.mutable_selection()->set_all(true);
  v1::Change change;
  ASSERT_TRUE(admin->Evict(&contexts[2], all, &change).ok());
  EXPECT_THAT(Listed("ops"), AllOf(SizeIs(8), Each(Not("red"))));
}

TEST_F(TenantsTest, ShareNothingInTheBucket) {
  FakeS3 s3;
  std::vector<std::string> flags = s3.flags();
  flags.insert(flags.end(), {"--worker-path", kFakeWorker, "--tokens", tokens_});
  daemon_.emplace(flags, kDaemonProgram, FakeS3::credentials());
  const auto request = MakeRequest(As("ann").Upload("kernel a"));
  ASSERT_TRUE(As("ann").Translate(request).status.ok());
  ASSERT_TRUE(Eventually([&] { return s3.objects().size() == 4; }));
  EXPECT_THAT(s3.objects(), Each(testing::Key(HasSubstr("/tenants/red/"))));

  daemon_.emplace(flags, kDaemonProgram, FakeS3::credentials());
  EXPECT_THAT(As("bob").Translate(request), FailsWith(grpc::NOT_FOUND, "upload"));
  EXPECT_FALSE(Ask("pat", "kernel a")->header().cached());
  EXPECT_TRUE(As("amy").Translate(request)->header().cached());
}

TEST_F(TenantsTest, MetricsQuoteNothingOfATenants) {
  Start({"--tokens", tokens_, "--http", "127.0.0.1:0"});
  Ask("ann", "kernel a bad cause=secret");
  EXPECT_THAT(HttpGet(daemon_->http() + "/metrics").body, Not(HasSubstr("secret")));
}

}  // namespace
}  // namespace ptxd::test
