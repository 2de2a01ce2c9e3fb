// Who may call the Admin service, and what it does to the shared tier. tests/client has the rest.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <string>
#include <vector>

#include "proto/admin.grpc.pb.h"
#include "server/testing/fake_s3.h"
#include "server/testing/fixture.h"

namespace ptxd::test {
namespace {

using testing::Each;
using testing::ElementsAre;

// The status of each call, with Restore last.
std::vector<grpc::StatusCode> CallEach(const Rpc& rpc) {
  const auto stub = v1::Admin::NewStub(rpc.channel());
  std::array<grpc::ClientContext, 7> contexts;
  const auto finish = []<typename Message>(std::unique_ptr<grpc::ClientReader<Message>> reader) {
    for (Message message; reader->Read(&message);) continue;
    return reader->Finish().error_code();
  };
  v1::EvictRequest all;
  all.mutable_selection()->set_all(true);
  v1::Change change;
  v1::RestoreResponse totals;
  const auto restore = stub->Restore(&contexts[6], &totals);
  restore->WritesDone();
  return {finish(stub->List(&contexts[0], {})),
          stub->Pin(&contexts[1], all.selection(), &change).error_code(),
          stub->Unpin(&contexts[2], all.selection(), &change).error_code(),
          stub->Evict(&contexts[3], all, &change).error_code(),
          finish(stub->Verify(&contexts[4], {})),
          finish(stub->Backup(&contexts[5], {})),
          restore->Finish().error_code()};
}

auto SucceedBefore(grpc::StatusCode restore) {
  return ElementsAre(grpc::OK, grpc::OK, grpc::OK, grpc::OK, grpc::OK, grpc::OK, restore);
}

class AdminServiceTest : public DaemonFixture {};

TEST_F(AdminServiceTest, EveryCallNeedsTheRoleAdmin) {
  WriteFile(files_ / "tokens", "compiler ci compiler-0123456789\nadmin ops admin-0123456789abc\n");
  Start({"--tokens", files_ / "tokens", "--listen", "127.0.0.1:0"});
  EXPECT_THAT(CallEach(*rpc_), Each(grpc::UNAUTHENTICATED));
  EXPECT_THAT(CallEach(Rpc(daemon_->address(), {.token = "compiler-0123456789"})),
              Each(grpc::PERMISSION_DENIED));
  // The backup is empty.
  EXPECT_THAT(CallEach(Rpc(daemon_->address(), {.token = "admin-0123456789abc"})),
              SucceedBefore(grpc::FAILED_PRECONDITION));
}

TEST_F(AdminServiceTest, AnOpenPortCannotStoreBinaries) {
  Start({"--listen", "127.0.0.1:0"});
  EXPECT_THAT(CallEach(*rpc_), SucceedBefore(grpc::PERMISSION_DENIED));
}

TEST_F(AdminServiceTest, ASelectionFromALaterClientEvictsNothing) {
  Start();
  ASSERT_TRUE(Translate("kernel a").status.ok());
  v1::EvictRequest request;
  // The field 99, which might have narrowed it.
  ASSERT_TRUE(request.mutable_selection()->ParseFromString("\x98\x06\x01"));
  request.mutable_selection()->add_targets("gfx90a");
  grpc::ClientContext context;
  v1::Change change;
  EXPECT_EQ(v1::Admin::NewStub(rpc_->channel())->Evict(&context, request, &change).error_code(),
            grpc::INVALID_ARGUMENT);
  EXPECT_EQ(rpc_->Stats().entries(), 4);
}

TEST(AdminSharedTest, EvictsFromTheSharedTierOnRequest) {
  FakeS3 s3;
  std::vector<std::string> flags = s3.flags();
  flags.insert(flags.end(), {"--worker-path", std::filesystem::absolute(kFakeWorker)});
  const Daemon daemon(flags, kDaemonProgram, FakeS3::credentials());
  Rpc rpc(daemon.address());
  const auto request = MakeRequest(rpc.Upload("kernel a"));
  const auto evict = [&](bool shared) {
    grpc::ClientContext context;
    v1::EvictRequest selected;
    selected.mutable_selection()->add_targets("gfx90a");
    selected.set_shared(shared);
    v1::Change change;
    return v1::Admin::NewStub(rpc.channel())->Evict(&context, selected, &change).ok();
  };
  ASSERT_TRUE(rpc.Translate(request).status.ok());
  ASSERT_TRUE(Eventually([&] { return s3.objects().size() == 4; }));

  s3.Become(FakeS3::Mood::kDenying);
  EXPECT_FALSE(evict(/*shared=*/true));
  EXPECT_EQ(rpc.Stats().entries(), 4);
  s3.Become(FakeS3::Mood::kWorking);
  EXPECT_TRUE(evict(/*shared=*/true));
  EXPECT_EQ(s3.objects().size(), 2);
  EXPECT_FALSE(rpc.Translate(request)->header().cached());

  ASSERT_TRUE(Eventually([&] { return s3.objects().size() == 4; }));
  EXPECT_TRUE(evict(/*shared=*/false));
  EXPECT_EQ(rpc.Stats().entries(), 2);
  EXPECT_TRUE(rpc.Translate(request)->header().cached());
}

}  // namespace
}  // namespace ptxd::test
