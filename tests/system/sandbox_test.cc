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
