// The real worker in its sandbox. translator/worker/sandbox tests each guard.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <format>
#include <fstream>
#include <string>

#include "server/testing/old_kernel.h"
#include "tests/support/daemon.h"
#include "tests/support/rpc.h"

namespace ptxd::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

const std::string kSmall =
    ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry k() {\n ret;\n}\n";

Reply<v1::TranslateResponse> Translate(const Daemon& daemon, const std::string& source) {
  Rpc rpc(daemon.address());
  return rpc.Translate(MakeRequest(rpc.Upload(source)));
}

void ExpectLimit(const Daemon& daemon, const std::string& source, const std::string& words) {
  const grpc::Status status = Translate(daemon, source).status;
  EXPECT_EQ(status.error_code(), grpc::RESOURCE_EXHAUSTED);
  EXPECT_THAT(status.error_message(), HasSubstr(words));
  EXPECT_THAT(Translate(daemon, kSmall)->data(), HasSubstr("amdhsa"));
}

// The /proc status of the daemon's one child.
std::string WorkerStatus(Daemon& daemon) {
  const std::string parent = std::format("PPid:\t{}\n", daemon.process().pid());
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    std::string status;
    std::getline(std::ifstream(entry.path() / "status"), status, '\0');
    if (status.find(parent) != std::string::npos) return status;
  }
  return "";
}

TEST(SandboxTest, TheWorkerIsConfinedBeforeItsFirstJobAndGivesTheSameBytes) {
  Daemon confined({"--workers", "1"});
  EXPECT_THAT(WorkerStatus(confined), AllOf(HasSubstr("Seccomp:\t2"), HasSubstr("NoNewPrivs:\t1"),
                                            testing::ContainsRegex("CapPrm:\t0{15}[02]")));
  Daemon free({"--workers", "1", "--worker-sandbox", "off"});
  const std::string object = Translate(free, kSmall)->data();
  EXPECT_THAT(object, HasSubstr("amdhsa"));
  EXPECT_TRUE(Translate(confined, kSmall)->data() == object);
  EXPECT_THAT(free.Stop().err, HasSubstr("--worker-sandbox is off"));
}

TEST(SandboxTest, WithoutSeccompTheDaemonStartsOnlyIfTold) {
  WithoutSystemCalls({"seccomp"}, [] {
    EXPECT_THAT([] { Daemon(); }, testing::ThrowsMessage<std::runtime_error>(
                                      AllOf(HasSubstr("cannot enter the sandbox: seccomp"),
                                            HasSubstr("--worker-sandbox off"))));
    const Daemon told({"--worker-sandbox", "off"});
    EXPECT_THAT(Translate(told, kSmall)->data(), HasSubstr("amdhsa"));
  });
}

TEST(SandboxTest, WithoutLandlockSecretsNeedAChrootOrTheSandboxOffByName) {
  const TempDir files;
  const std::string token = "0123456789abcdef";
  WriteFile(files / "tokens", "compiler ci " + token);
  const std::vector<std::string> flags = {"--tokens", files / "tokens"};
  WithoutSystemCalls({"landlock_create_ruleset", "chroot"}, [&] {
    EXPECT_THAT([&] { Daemon{flags}; },
                testing::ThrowsMessage<std::runtime_error>(HasSubstr("--worker-sandbox off")));
    EXPECT_NO_THROW(Daemon({"--tokens", files / "tokens", "--worker-sandbox", "off"}));
    EXPECT_THAT(Daemon().Stop().err, HasSubstr("no Landlock"));
  });
  if (geteuid() != 0 && RunProgram({"unshare", "-Ur", "true"}).status != 0) return;
  WithoutSystemCalls({"landlock_create_ruleset"}, [&] {
    const Daemon daemon(flags);
    Rpc rpc(daemon.address(), {.token = token});
    EXPECT_THAT(rpc.Translate(MakeRequest(rpc.Upload(kSmall)))->data(), HasSubstr("amdhsa"));
  });
}

TEST(SandboxTest, AFullTemporaryFolderIsNamed) {
  if (RunProgram({"unshare", "-Urm", "true"}).status != 0)
    GTEST_SKIP() << "needs a mount namespace";
  const TempDir files;
  const std::string program = files / "ptxd";
  WriteFile(program, std::format(R"(#!/bin/sh
exec unshare -Urm sh -c 'mount -t tmpfs -o size=2m none "$TMPDIR" && exec "$0" "$@"' {} "$@"
)",
                                 TreePath("bin/ptxd")));
  std::filesystem::permissions(program, std::filesystem::perms::owner_all);
  const Daemon daemon({}, program);
  // The first overflows while it is compiled, and the second while it is linked.
  for (const int size : {2'000'000, 600'000}) {
    ExpectLimit(daemon, std::format("{}.global .u8 v[2][{}] = {{{{1}}, {{1}}}};\n", kSmall, size),
                "temporary folder " + daemon.temp_dir() + " (its TMPDIR) is full");
  }
}

TEST(SandboxTest, TheTemporaryFolderMayHaveAnyName) {
  const TempDir files;
  std::filesystem::create_directory(files / "100% full");
  const std::string address = "unix:" + files / "socket";
  const Process daemon({TreePath("bin/ptxd"), "--data-dir", files / "data", "--listen", address},
                       {{"TMPDIR", files / "100% full"}});
  ASSERT_TRUE(Eventually([&] { return !daemon.out().empty(); }));
  Rpc rpc(address);
  EXPECT_THAT(rpc.Translate(MakeRequest(rpc.Upload(kSmall)))->data(), HasSubstr("amdhsa"));
}

TEST(SandboxTest, AFailedAllocationNamesTheMemoryLimit) {
  const Daemon daemon({"--worker-memory", "250MiB"});
  ExpectLimit(daemon, kSmall + ".global .u8 v[2][250000000] = {{1}, {1}};\n", "--worker-memory");
}

TEST(SandboxTest, ALargeObjectNamesTheFileSizeLimit) {
  const Daemon daemon({"--worker-file-size", "256KiB"});
  ExpectLimit(daemon, kSmall + ".global .u8 v[2][300000] = {{1}, {1}};\n", "--worker-file-size");
}

}  // namespace
}  // namespace ptxd::test
