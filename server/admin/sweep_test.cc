// Evicting from the shared tier, on a node that has no copy.
#include <absl/strings/escaping.h>
#include <absl/time/clock.h>

#include <string>
#include <vector>

#include "cache/shared/object.h"
#include "proto/admin.grpc.pb.h"
#include "server/testing/fake_s3.h"
#include "server/testing/fixture.h"
#include "tests/support/bytes.h"

namespace ptxd::test {
namespace {

constexpr const char* kOps = "ops-0123456789abcdef";
constexpr const char* kRed = "red-0123456789abcdef";

class SweepTest : public DaemonFixture {
 protected:
  // Each of the three has a source, a manifest, a unit and a response.
  SweepTest() {
    WriteFile(files_ / "tokens", std::string("admin ops ") + kOps + "\nadmin@red ann " + kRed);
    NewNode();
    Translate("kernel a");
    Translate("kernel b");
    Rpc red(daemon_->address(), {.token = kRed});
    red.Translate(MakeRequest(red.Upload("kernel a")));
    EXPECT_TRUE(Eventually([&] { return s3_.objects().size() == 12; }));
    NewNode();
  }

  ~SweepTest() override { daemon_.reset(); }

  void NewNode(const std::string& size = "1GiB") {
    std::vector<std::string> flags = s3_.flags();
    flags.insert(flags.end(), {"--worker-path", kFakeWorker, "--tokens", files_ / "tokens",
                               "--max-cache-size", size});
    daemon_.emplace(flags, kDaemonProgram, FakeS3::credentials());
    rpc_.emplace(daemon_->address(), RpcOptions{.token = kOps});
  }

  Reply<v1::Change> Evict(const auto& narrow, const char* token = kOps) {
    grpc::ClientContext context;
    v1::EvictRequest request;
    request.set_shared(true);
    narrow(*request.mutable_selection());
    Reply<v1::Change> reply;
    reply.status = v1::Admin::NewStub(Rpc(daemon_->address(), {.token = token}).channel())
                       ->Evict(&context, request, &reply.message);
    return reply;
  }

  // Gives how many objects went, and puts them back.
  size_t Try(const auto& narrow, const char* token = kOps) {
    const FakeS3::Objects before = s3_.objects();
    const auto reply = Evict(narrow, token);
    EXPECT_TRUE(reply.status.ok()) << reply.status.error_message();
    const size_t gone = before.size() - s3_.objects().size();
    EXPECT_EQ(reply->objects(), gone);
    EXPECT_EQ(reply->unlabelled_objects(), 0);
    s3_.Replace(before);
    return gone;
  }

  static void All(v1::Selection& it) { it.set_all(true); }
  static auto Source(const std::string& script, size_t digits = 64) {
    return [=](v1::Selection& it) {
      it.add_sources(absl::BytesToHexString(Digest(script)).substr(0, digits));
    };
  }

  FakeS3 s3_;
};

TEST_F(SweepTest, EachFilterReachesTheBucket) {
  FakeS3::Objects objects = s3_.objects();
  objects["ptxd/v1/sources/notes.txt"] = {"another's"};
  const std::string last = objects.rbegin()->first;
  s3_.Replace(objects);
  using It = v1::Selection&;
  EXPECT_EQ(Try(All), 12);
  EXPECT_EQ(Try(Source("kernel a")), 8);
  EXPECT_EQ(Try(Source("kernel b", 8)), 4);
  EXPECT_EQ(Try(Source("kernel c")), 0);
  EXPECT_EQ(Try([&](It it) { it.add_keys(last.substr(last.size() - 64, 10)); }), 1);
  EXPECT_EQ(Try([](It it) { it.add_kinds(v1::Label::KIND_SOURCE); }), 3);
  EXPECT_EQ(Try([](It it) { it.add_targets("gfx90a"); }), 6);
  EXPECT_EQ(Try([](It it) { it.add_kernels("[b-c]"); }), 1);
  EXPECT_EQ(Try([](It it) { it.add_fingerprints("fa"); }), 9);
  EXPECT_EQ(Try([](It it) { it.set_stale(true); }), 0);
  EXPECT_EQ(Try([](It it) { it.add_tenants("red"); }), 4);
  EXPECT_EQ(Try(All, kRed), 4);
  EXPECT_EQ(Try(Source("kernel b"), kRed), 0);

  for (auto& [name, object] : objects) object.written = absl::Now() - absl::Hours(24 * 40);
  s3_.Replace(objects);
  // They may have been used until they were due to be written again.
  EXPECT_EQ(Try([](It it) { it.set_unused_for(10 * 86400); }), 0);
  EXPECT_EQ(Try([](It it) { it.set_unused_for(8 * 86400); }), 12);
}

TEST_F(SweepTest, AnEarlierReleasesObjectsAreServedAndNeverTakenForGone) {
  FakeS3::Objects objects = s3_.objects();
  for (auto& [path, object] : objects) {
    const std::string name = path.substr(sizeof "ptxd");
    object.bytes = cache::WrapObject(name, "", cache::UnwrapObject(name, object.bytes)->view());
    ASSERT_TRUE(object.bytes.starts_with("ptxd-object 1\n"));
  }
  s3_.Replace(objects);
  EXPECT_TRUE(rpc_->Translate(MakeRequest(Digest("kernel b")))->header().cached());
  // This node knows the manifest and the response that it has read.
  const auto reply = Evict(Source("kernel b"));
  EXPECT_EQ(reply->objects(), 3);
  EXPECT_EQ(reply->unlabelled_objects(), 7);
  EXPECT_EQ(Try([](v1::Selection& it) { it.add_kinds(v1::Label::KIND_UNKNOWN); }), 7);
}

TEST_F(SweepTest, APinnedEntrysObjectStaysAndIsReported) {
  rpc_->GetManifest(Digest("kernel b"));
  grpc::ClientContext context;
  v1::Selection all;
  All(all);
  v1::Change change;
  ASSERT_TRUE(v1::Admin::NewStub(rpc_->channel())->Pin(&context, all, &change).ok());
  EXPECT_EQ(Evict(All)->pinned(), 1);
  EXPECT_EQ(s3_.objects().size(), 1);
}

TEST_F(SweepTest, ABucketThatCannotBeListedFailsIt) {
  rpc_->GetManifest(Digest("kernel b"));
  s3_.Become(FakeS3::Mood::kUnlistable);
  EXPECT_THAT(Evict(All), FailsWith(grpc::INTERNAL, "cannot list the bucket: HTTP 403"));
  EXPECT_EQ(s3_.objects().size(), 11);
}

TEST_F(SweepTest, WhatWaitsToBeWrittenGoesToo) {
  NewNode("256KiB");
  s3_.Become(FakeS3::Mood::kFailing);
  ASSERT_TRUE(Translate("kernel big size=400000").status.ok());
  s3_.Become(FakeS3::Mood::kWorking);
  EXPECT_TRUE(Evict(All).status.ok());
  daemon_->Stop();
  EXPECT_EQ(s3_.objects().size(), 0);
}

}  // namespace
}  // namespace ptxd::test
