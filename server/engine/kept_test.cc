// A warming succeeds only if the cache holds what it made.
#include "server/testing/fixture.h"

namespace ptxd::test {
namespace {

class KeptTest : public DaemonFixture {
 protected:
  KeptTest() { Start({"--max-cache-size", "2MiB"}); }

  Reply<v1::WarmProgress> Verify(const std::string& digest) {
    grpc::ClientContext context;
    v1::WarmRequest request;
    request.set_source_digest(digest);
    request.set_target("gfx90a");
    request.set_verify(true);
    return {rpc_->stub().Warm(&context, request)->Finish()};
  }

  const testing::Matcher<Reply<v1::WarmProgress>> not_kept_ =
      FailsWith(grpc::FAILED_PRECONDITION, "not kept: ");
};

TEST_F(KeptTest, AnEntryThatIsTooLargeFailsIt) {
  EXPECT_THAT(rpc_->Warm(rpc_->Upload("kernel a size=3000000")), not_kept_);
}

TEST_F(KeptTest, AModuleThatEvictsItselfFailsIt) {
  std::string script;
  for (int i = 0; i < 30; ++i) script += "kernel k" + std::to_string(i) + " size=25000\n";
  EXPECT_THAT(rpc_->Warm(rpc_->Upload(script)), not_kept_);
}

TEST_F(KeptTest, VerifyingSeesALaterEvictionAndCompilesNothing) {
  const std::string digest = rpc_->Upload("kernel a size=50000\nkernel b refuse\nkernel c bad");
  EXPECT_THAT(Verify(digest), not_kept_);
  EXPECT_TRUE(rpc_->Warm(digest).status.ok());
  EXPECT_TRUE(Verify(digest).status.ok());
  for (int i = 0; i < 30; ++i) Translate("kernel k" + std::to_string(i) + " size=50000");
  const uint64_t compiles = rpc_->Stats().compiles();
  EXPECT_THAT(Verify(digest), not_kept_);
  EXPECT_EQ(rpc_->Stats().compiles(), compiles);
}

}  // namespace
}  // namespace ptxd::test
