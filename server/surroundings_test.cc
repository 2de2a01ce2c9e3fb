// What happens around a running daemon: to the clock, to its terminal and to its temporary files.
#include <unistd.h>

#include <filesystem>
#include <string>
#include <thread>

#include "server/testing/fixture.h"

namespace ptxd::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class SurroundingsTest : public DaemonFixture {
 protected:
  void StartWithShiftableClock(std::vector<std::string> flags, const RpcOptions& options = {}) {
    flags.insert(flags.end(), {"--worker-path", kFakeWorker});
    daemon_.emplace(flags, kDaemonProgram,
                    Environment{{"LD_PRELOAD", "server/testing/libshifted_clock.so"},
                                {"SHIFT_FILE", files_ / "shift"}});
    rpc_.emplace(daemon_->address(), options);
  }

  fs::path Scratch() const { return fs::read_symlink(daemon_->data_dir() + "/ptxd-scratch"); }
};

TEST_F(SurroundingsTest, AClockSetBackKeepsNoTokenAlive) {
  WriteFile(files_ / "tokens", "admin old 0123456789abcdef");
  StartWithShiftableClock({"--tokens", files_ / "tokens"}, {.token = "0123456789abcdef"});
  ASSERT_TRUE(Translate("kernel a").status.ok());
  WriteFile(files_ / "shift", "-3600");
  WriteFile(files_ / "tokens", "admin new fedcba9876543210");
  EXPECT_TRUE(Eventually([&] {
    return rpc_->GetManifest(std::string(32, 'x')).status.error_code() == grpc::UNAUTHENTICATED;
  }));
  EXPECT_EQ(daemon_->Stop().status, 0);
}

TEST_F(SurroundingsTest, AClockSetForwardEndsNeitherACompileNorTheDaemon) {
  StartWithShiftableClock({"--idle-exit", "600"});
  auto pending = TranslateLater("kernel a" + Gate());
  AwaitGate();
  WriteFile(files_ / "shift", "3600");
  EXPECT_EQ(pending.wait_for(std::chrono::milliseconds(300)), std::future_status::timeout);
  Open();
  EXPECT_TRUE(pending.get().status.ok());
  WriteFile(files_ / "shift", "7200");
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  EXPECT_TRUE(Translate("kernel b").status.ok());
}

TEST_F(SurroundingsTest, SighupChangesNothing) {
  Start();
  daemon_->process().Signal(SIGHUP);
  EXPECT_TRUE(Translate("kernel a").status.ok());
  EXPECT_EQ(daemon_->Stop().status, 0);
}

TEST_F(SurroundingsTest, AMissingTemporaryFolderIsNamed) {
  const Outcome outcome = RunProgram({kDaemonProgram, "--data-dir", files_ / "data", "--listen",
                                      "127.0.0.1:0", "--worker-path", kFakeWorker},
                                     {{"TMPDIR", files_ / "absent"}});
  EXPECT_THAT(outcome.err, HasSubstr("temporary folder " + files_ / "absent"));

  Start({"--worker-idle", "600"}, /*workers=*/1);
  fs::remove_all(daemon_->temp_dir());
  EXPECT_THAT(Translate("kernel a"),
              FailsWith(grpc::INTERNAL, "temporary folder " + daemon_->temp_dir()));
  fs::create_directory(daemon_->temp_dir());
  EXPECT_TRUE(Translate("kernel a").status.ok());
}

TEST_F(SurroundingsTest, OnlyTheWorkersFilesAreRemoved) {
  Start();
  ASSERT_TRUE(Translate("kernel a").status.ok());
  const fs::path scratch = Scratch();
  WriteFile(scratch / "notes", "mine");
  Restart(SIGKILL);
  EXPECT_EQ(ReadFile(scratch / "notes"), "mine");
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch), {}), 1);
}

TEST_F(SurroundingsTest, AScratchFolderThatAnotherUserMadeIsLeftAlone) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can give a folder away";
  Start({"--worker-idle", "600"}, /*workers=*/1);
  const fs::path scratch = Scratch();
  fs::remove_all(scratch);
  fs::create_directories(scratch / "worker-theirs");
  ASSERT_EQ(chown(scratch.c_str(), 12345, -1), 0);
  EXPECT_THAT(Translate("kernel a"), FailsWith(grpc::FAILED_PRECONDITION, "own folder"));
  daemon_->Stop();
  EXPECT_TRUE(fs::exists(scratch / "worker-theirs"));
}

TEST_F(SurroundingsTest, OthersFilesWithOurNamesAreLeftAlone) {
  Start();
  daemon_->Stop();
  const fs::path data = daemon_->data_dir();
  fs::create_directories(data / "salvage/0");
  const auto names = {"usage", "usage.new", "salvage/0/photo.jpg"};
  for (const char* name : names) WriteFile(data / name, "mine");
  daemon_->Start();
  rpc_.emplace(daemon_->address());
  ASSERT_TRUE(Translate("kernel a").status.ok());
  daemon_->Stop();
  for (const char* name : names) EXPECT_EQ(ReadFile(data / name), "mine");
}

TEST_F(SurroundingsTest, ADaemonWhoseFolderWasRemovedNeverWritesToItsSuccessors) {
  Start();
  const std::string early = rpc_->Upload("kernel early");
  ASSERT_TRUE(rpc_->Warm(early).status.ok());
  const std::string address = "unix:" + files_ / "next";
  daemon_->process().Signal(SIGSTOP);
  fs::remove_all(daemon_->data_dir());
  Process next({kDaemonProgram, "--data-dir", daemon_->data_dir(), "--listen", address,
                "--worker-path", kFakeWorker});
  ASSERT_TRUE(Eventually([&] { return !next.out().empty(); }));
  daemon_->process().Signal(SIGCONT);
  Rpc successor(address);
  const auto request = MakeRequest(successor.Upload("kernel kept"));
  ASSERT_TRUE(successor.Translate(request).status.ok());
  EXPECT_TRUE(Translate("kernel late").status.ok());
  EXPECT_THAT(rpc_->Warm(rpc_->Upload("kernel late")),
              FailsWith(grpc::FAILED_PRECONDITION, "not kept"));
  daemon_->Stop();
  next.Signal(SIGTERM);
  next.Wait();
  daemon_->Start();
  rpc_.emplace(daemon_->address());
  EXPECT_TRUE(rpc_->Translate(request)->header().cached());
  EXPECT_EQ(rpc_->Stats().entries(), 4);
}

TEST_F(SurroundingsTest, OnlyItsOwnSocketIsRemoved) {
  const std::string path = files_ / "socket";
  Start({"--listen", "unix:" + path});
  daemon_->Stop();
  EXPECT_FALSE(fs::exists(path));

  daemon_->Start();
  fs::remove(path);
  const Daemon next({"--listen", "unix:" + path, "--worker-path", kFakeWorker}, kDaemonProgram);
  daemon_->Stop();
  EXPECT_EQ(Rpc(next.address()).Stats().hits(), 0);
}

}  // namespace
}  // namespace ptxd::test
