// Each guard, as a worker meets it. Where it can, a test shows that the deed succeeds unconfined.
#include "translator/worker/sandbox/sandbox.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "server/testing/fixture.h"
#include "server/testing/old_kernel.h"

namespace ptxd::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr const char* kDone = "link:done";
constexpr const char* kFiltered = "link:Function not implemented";
constexpr const char* kHidden = "link:Permission denied";

class SandboxTest : public DaemonFixture {
 protected:
  using Deeds = std::vector<std::pair<std::string, std::string>>;

  // There is one worker, so all later deeds are confined.
  void Confine() { ASSERT_TRUE(Translate("kernel enter confine").status.ok()); }

  Translation Try(const std::string& deed, const std::string& on = "") {
    return Translate("kernel k" + std::to_string(++tries_) + " try=" + deed + " on=" + on);
  }

  void ExpectAll(const Deeds& deeds, const testing::Matcher<std::string>& outcome) {
    for (const auto& [deed, on] : deeds) {
      const Translation reply = Try(deed, on);
      EXPECT_TRUE(reply.status.ok()) << reply.status.error_message();
      EXPECT_THAT(reply->data(), outcome) << deed << " on " << on;
    }
  }

  std::string DaemonsOwn(const std::string& name) {
    return "/proc/" + std::to_string(daemon_->process().pid()) + "/" + name;
  }

  // Stopped first, so that its log is complete.
  std::string Log() { return daemon_->Stop().err; }

 private:
  int tries_ = 0;
};

TEST_F(SandboxTest, HasNoNetwork) {
  Start({}, 1);
  const int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  ASSERT_EQ(bind(listener, reinterpret_cast<sockaddr*>(&address), size), 0);
  ASSERT_EQ(listen(listener, 8), 0);
  ASSERT_EQ(getsockname(listener, reinterpret_cast<sockaddr*>(&address), &size), 0);
  const std::string port = std::to_string(ntohs(address.sin_port));
  const Deeds deeds = {
      {"tcp", port}, {"udp", port}, {"unix", daemon_->address().substr(sizeof "unix")}};
  ExpectAll(deeds, kDone);
  Confine();
  ExpectAll(deeds, kFiltered);
  ExpectAll({{"io_uring", ""}}, kFiltered);
  close(listener);
}

TEST_F(SandboxTest, CannotReachOtherProcessesOrUndoItsLimits) {
  Start({}, 1);
  const Process other({"sleep", "600"});
  const std::string pid = std::to_string(other.pid());
  const Deeds deeds = {{"signal", pid}, {"own", pid},   {"trace", pid},
                       {"peek", pid},   {"fork", ""},   {"run", files_ / "absent"},
                       {"raise", ""},   {"outlive", ""}};
  ExpectAll(deeds, Not(kFiltered));
  Confine();
  ExpectAll(deeds, kFiltered);
  // A traced process cannot be reaped before its tracer ends.
  daemon_->Stop();
}

TEST_F(SandboxTest, SeesOnlyItsOwnFolder) {
  if (!sandbox::HasLandlock()) GTEST_SKIP() << "this kernel has no Landlock";
  Start({}, 1);
  const std::string key = files_ / "key";
  const Deeds opens = {{"read", key},
                       {"write", key},
                       {"read", daemon_->data_dir()},
                       {"read", daemon_->data_dir() + "/ptxd-format"},
                       {"read", daemon_->temp_dir()},
                       {"read", DaemonsOwn("environ")},
                       {"read", DaemonsOwn("fd/2")}};
  const Deeds changes = {{"chmod", key}, {"truncate", key}, {"empty", key}};
  WriteFile(key, "secret");
  ExpectAll(opens, kDone);
  ExpectAll(changes, kDone);

  WriteFile(key, "secret");
  Confine();
  ExpectAll(opens, kHidden);
  ExpectAll({{"read", DaemonsOwn("mem")}, {"write", "../new"}, {"take", key}, {"remove", key}},
            kHidden);
  ExpectAll(changes, kFiltered);
  EXPECT_EQ(ReadFile(key), "secret");
  ExpectAll({{"write", "own"}, {"read", "own"}, {"take", "own"}, {"remove", "own.taken"}}, kDone);
}

TEST_F(SandboxTest, WithoutLandlockAChrootHidesFiles) {
  if (geteuid() != 0 && RunProgram({"unshare", "-Ur", "true"}).status != 0) {
    GTEST_SKIP() << "this user may not chroot";
  }
  WithoutSystemCalls({"landlock_create_ruleset"}, [&] { Start({}, 1); });
  const std::string key = files_ / "key";
  WriteFile(key, "secret");
  const Deeds opens = {
      {"read", key}, {"read", "../../../../../../.." + key}, {"read", DaemonsOwn("environ")}};
  ExpectAll({opens[0], opens[2]}, kDone);
  Confine();
  ExpectAll(opens, "link:No such file or directory");
  ExpectAll({{"write", "own"}, {"read", "own"}}, kDone);
}

TEST_F(SandboxTest, WithNeitherTheDaemonWarnsAndHidesItself) {
  WithoutSystemCalls({"landlock_create_ruleset", "chroot"}, [&] { Start({}, 1); });
  Confine();
  ExpectAll({{"read", DaemonsOwn("cmdline")}}, kDone);
  ExpectAll(
      {{"read", DaemonsOwn("environ")}, {"read", DaemonsOwn("mem")}, {"read", DaemonsOwn("fd/2")}},
      kHidden);
  EXPECT_THAT(Log(), HasSubstr("no Landlock"));
}

TEST_F(SandboxTest, InheritsNoSecretAndNoOpenFile) {
  WriteFile(files_ / "key", "secret");
  const int left_open = open((files_ / "key").c_str(), O_RDONLY);
  const int high = fcntl(left_open, F_DUPFD, 500);
  setenv("AWS_SECRET_ACCESS_KEY", "hunter2", 1);
  for (const char* lacking : {"sync", "close_range"}) {
    std::filesystem::remove(worker());
    WithoutSystemCalls({lacking}, [&] { Start({}, 1); });
    EXPECT_THAT(Try("inherit")->data(),
                AllOf(StartsWith("link:input of 0, descriptors 0 1 2 3, TMPDIR="),
                      Not(HasSubstr("hunter2"))));
  }
  unsetenv("AWS_SECRET_ACCESS_KEY");
  close(left_open);
  close(high);
}

TEST_F(SandboxTest, OnlyTheEndOfItsOutputIsLoggedAndOnlyIfItDies) {
  Start({}, 1);
  ExpectAll({{"print", "4096"}}, kDone);
  EXPECT_THAT(daemon_->process().err(), Not(HasSubstr("....")));
  EXPECT_THAT(Translate("kernel a confine try=print on=4096 crash"),
              AllOf(FailsWith(grpc::INTERNAL, "crashed (Aborted)"),
                    Not(FailsWith(grpc::INTERNAL, "...."))));
  const std::string log = Log();
  EXPECT_THAT(log, AllOf(HasSubstr("x1b[2Jlast"), Not(HasSubstr("first.")), Not(HasSubstr("\33"))));
  EXPECT_LT(log.size(), 16U << 10);
}

TEST_F(SandboxTest, EndlessOutputDoesNotStopTheClock) {
  Start({"--worker-timeout", "2"}, 1);
  EXPECT_THAT(Try("babble"), FailsWith(grpc::RESOURCE_EXHAUSTED, "2s (ptxd --worker-timeout)"));
}

TEST_F(SandboxTest, TheKernelRefusesMemory) {
  Start({"--worker-memory", "200MiB"}, 1);
  Confine();
  ExpectAll({{"reserve", "300"}}, kDone);
  EXPECT_THAT(Try("reserve", "300"), FailsWith(grpc::RESOURCE_EXHAUSTED,
                                               "memory limit of 200 MiB (ptxd --worker-memory)"));
}

TEST_F(SandboxTest, EachJobHasItsOwnCpuTime) {
  Start({"--worker-cpu-time", "0.5"}, 1);
  Confine();
  for (int job = 0; job < 4; ++job) ExpectAll({{"compute", "0.4"}}, kDone);
  EXPECT_THAT(Try("compute", "5"), FailsWith(grpc::RESOURCE_EXHAUSTED,
                                             "CPU time limit of 500ms (ptxd --worker-cpu-time)"));
}

TEST_F(SandboxTest, FilesHaveALimit) {
  Start({"--worker-file-size", "1MiB"}, 1);
  Confine();
  ExpectAll({{"fill", "1024"}}, kDone);
  EXPECT_THAT(Try("fill", "1025"), FailsWith(grpc::RESOURCE_EXHAUSTED,
                                             "file size limit of 1 MiB (ptxd --worker-file-size)"));
}

}  // namespace
}  // namespace ptxd::test
