// How the daemon starts, is found and ends.
#include <gmock/gmock.h>
#include <grpcpp/impl/client_unary_call.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string>

#include "proto/health.pb.h"
#include "server/testing/fixture.h"

namespace ptxd::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr const char* kReflect = "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo";

class LifecycleTest : public DaemonFixture {
 protected:
  static Outcome RunDaemon(std::vector<std::string> flags) {
    flags.insert(flags.begin(), {kDaemonProgram, "--worker-path", kFakeWorker});
    return RunProgram(flags);
  }

  void ExpectRefusal(const std::string& address, const std::string& data_dir, const char* cause) {
    const Outcome outcome = RunDaemon({"--listen", address, "--data-dir", data_dir});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr(cause));
    EXPECT_EQ(outcome.out, "");
  }

  // Sends one serialized message to a service whose stubs we do not have, and gives the answer.
  std::string CallRaw(const char* method, const std::string& request) {
    grpc::ClientContext context;
    const grpc::Slice slice(request);
    grpc::ByteBuffer response;
    grpc::internal::BlockingUnaryCall(
        rpc_->channel().get(),
        grpc::internal::RpcMethod(method, grpc::internal::RpcMethod::NORMAL_RPC), &context,
        grpc::ByteBuffer(&slice, 1), &response);
    grpc::Slice joined;
    if (!response.DumpToSingleSlice(&joined).ok()) return "";
    return {joined.begin(), joined.end()};
  }

  bool IsServing(const std::string& service) {
    const std::string request = "\x0a" + std::string(1, service.size()) + service;
    return CallRaw("/grpc.health.v1.Health/Check", request) == "\x08\x01";
  }
};

TEST_F(LifecycleTest, ServesHealthReflectionAndInfoOverTcp) {
  Start({"--listen", "127.0.0.1:0"});
  EXPECT_TRUE(IsServing(""));
  EXPECT_TRUE(IsServing("ptxd.v1.Translator"));
  const std::string list_services = "\x3a\x01*";
  EXPECT_THAT(CallRaw(kReflect, list_services), HasSubstr("ptxd.v1.Translator"));
  const std::string describe_health = "\x22\x15grpc.health.v1.Health";
  EXPECT_THAT(CallRaw(kReflect, describe_health), HasSubstr("HealthCheckResponse"));
  grpc::ClientContext context;
  v1::Info info;
  ASSERT_TRUE(rpc_->stub().GetInfo(&context, {}, &info).ok());
  EXPECT_EQ(info.fingerprint(), "fake");
  EXPECT_THAT(info.targets(), testing::Contains("gfx942"));
}

TEST_F(LifecycleTest, RefusesAPortOrAFolderInUse) {
  Start({"--listen", "127.0.0.1:0"});
  ExpectRefusal(daemon_->address(), files_ / "data", "Address already in use");
  ExpectRefusal("127.0.0.1:0", daemon_->data_dir(), "in use by another ptxd");
  EXPECT_TRUE(Translate("kernel a").status.ok());
}

TEST_F(LifecycleTest, TakesAStaleSocketButNotALiveOneOrAnotherFile) {
  Start();
  ExpectRefusal(daemon_->address(), files_ / "data", "Address already in use");
  EXPECT_EQ(Rpc(daemon_->address()).Stats().hits(), 0);
  Restart(SIGKILL);
  EXPECT_TRUE(Translate("kernel a").status.ok());

  WriteFile(files_ / "notes", "mine");
  ExpectRefusal("unix:" + files_ / "notes", files_ / "data", "not a socket");
  EXPECT_EQ(ReadFile(files_ / "notes"), "mine");
  ExpectRefusal("unix:" + files_ / "absent/socket", files_ / "data", "No such file");
  ExpectRefusal("127.0.0.1:0", files_ / "notes", "cannot use the data folder");
}

TEST_F(LifecycleTest, ListensOnAPathThatLooksLikeAUri) {
  const std::string path = files_ / "a b%41?c#d";
  const Daemon daemon({"--listen", "unix:" + path, "--worker-path", kFakeWorker}, kDaemonProgram);
  EXPECT_EQ(daemon.address(), "unix:" + path);
  EXPECT_TRUE(std::filesystem::is_socket(path));
}

TEST_F(LifecycleTest, NamesAMissingWorker) {
  const Outcome outcome = RunProgram({kDaemonProgram, "--listen", "127.0.0.1:0", "--data-dir",
                                      files_ / "data", "--worker-path", files_ / "absent"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr(files_ / "absent"), HasSubstr("No such file")));
}

TEST_F(LifecycleTest, WrongUsageExitsWith2) {
  const std::vector<std::pair<std::string, std::string>> mistakes = {
      {"--listen", "7890"},
      {"--listen", "127.0.0.1:70000"},
      {"--listen", "unix:"},
      {"--listen", "unix:" + files_ / std::string(100, 'x')},
      {"--workers", "0"},
      {"--max-cache-size", "10 apples"},
      {"--max-cache-size", "-1GB"},
      {"--max-cache-size", "100"},
      {"--idle-exit", "soon"},
      {"--worker-nice", "-1"},
      {"--unknown", "1"}};
  for (const auto& [flag, value] : mistakes) {
    const Outcome outcome = RunDaemon({"--data-dir", files_ / "data", flag, value});
    EXPECT_EQ(outcome.status, 2) << flag << ' ' << value;
    EXPECT_THAT(outcome.err, HasSubstr(flag));
  }
  EXPECT_EQ(RunDaemon({}).status, 2);
  EXPECT_EQ(RunDaemon({"--help"}).status, 0);
}

TEST_F(LifecycleTest, SigtermDrains) {
  Start();
  auto pending = TranslateLater("kernel a" + Gate());
  AwaitGate();
  using Health = grpc::health::v1::HealthCheckResponse;
  using grpc::internal::RpcMethod;
  grpc::ClientContext context;
  const std::unique_ptr<grpc::ClientReader<Health>> watch(
      grpc::internal::ClientReaderFactory<Health>::Create(
          rpc_->channel().get(),
          RpcMethod("/grpc.health.v1.Health/Watch", RpcMethod::SERVER_STREAMING), &context,
          grpc::health::v1::HealthCheckRequest()));
  Health health;
  EXPECT_TRUE(watch->Read(&health));
  EXPECT_EQ(health.status(), Health::SERVING);
  daemon_->process().Signal(SIGTERM);
  EXPECT_TRUE(Eventually([&] {
    return rpc_->GetManifest(std::string(32, 'x')).status.error_code() == grpc::UNAVAILABLE;
  }));
  EXPECT_FALSE(IsServing(""));
  EXPECT_TRUE(watch->Read(&health));
  EXPECT_EQ(health.status(), Health::NOT_SERVING);
  Open();
  EXPECT_EQ(pending.get()->data(), "link:<a gfx90a 0>");
  EXPECT_EQ(daemon_->process().Wait().status, 0);
  EXPECT_TRUE(std::filesystem::is_empty(daemon_->temp_dir()));
}

TEST_F(LifecycleTest, DrainingHasALimit) {
  Start({"--drain-timeout", "0.1"}, 1);
  auto pending = TranslateLater("kernel a" + Gate() + "\nkernel queued");
  AwaitGate();
  EXPECT_EQ(daemon_->Stop().status, 0);
  EXPECT_FALSE(pending.get().status.ok());
}

TEST_F(LifecycleTest, ExitsWhenIdleButNotDuringACall) {
  Start({"--idle-exit", "2"});
  auto pending = TranslateLater("kernel a" + Gate());
  AwaitGate();
  EXPECT_EQ(pending.wait_for(std::chrono::seconds(3)), std::future_status::timeout);
  EXPECT_TRUE(IsServing(""));
  Open();
  EXPECT_TRUE(pending.get().status.ok());
  EXPECT_EQ(daemon_->process().Wait().status, 0);
}

TEST_F(LifecycleTest, OnDemandItMakesWayForAnUpgrade) {
  Start({"--idle-exit", "600"});
  EXPECT_TRUE(Translate("kernel a").status.ok());
  std::filesystem::remove(worker());
  std::filesystem::copy_file(kFakeWorker, worker());
  grpc::ClientContext context;
  v1::Info info;
  EXPECT_EQ(rpc_->stub().GetInfo(&context, {}, &info).error_code(), grpc::UNAVAILABLE);
  EXPECT_EQ(daemon_->process().Wait().status, 0);
}

TEST_F(LifecycleTest, GivesMemoryBackWhenIdle) {
  Start();
  UploadALibrary(daemon_->address());
  const Process& daemon = daemon_->process();
  EXPECT_TRUE(
      Eventually([&] { return daemon.ResidentMegabytes() < 150; }, std::chrono::seconds(30)))
      << daemon.ResidentMegabytes();
}

TEST_F(LifecycleTest, WhatWasAnsweredOutlivesAKill) {
  Start();
  const auto request = MakeRequest(rpc_->Upload("kernel a size=3000000\nkernel b"));
  const auto before = rpc_->Translate(request);
  Restart(SIGKILL);
  const auto after = rpc_->Translate(request);
  EXPECT_TRUE(after->header().cached());
  EXPECT_TRUE(after->data() == before->data());
  // The source is kept as well.
  EXPECT_TRUE(rpc_->Translate(MakeRequest(request.source_digest(), "gfx942")).status.ok());
}

TEST_F(LifecycleTest, RecompilesWhatIsDamaged) {
  Start();
  const std::string script = "kernel a size=3000000";
  const auto before = Translate(script);
  daemon_->Stop();
  for (const auto& file : std::filesystem::recursive_directory_iterator(daemon_->data_dir())) {
    if (file.path().extension() != ".blob" || file.file_size() < 3000000) continue;
    std::string bytes = ReadFile(file.path());
    bytes[bytes.size() / 2] ^= 1;
    WriteFile(file.path(), bytes);
  }
  Restart();
  const auto after = Translate(script);
  EXPECT_FALSE(after->header().cached());
  EXPECT_TRUE(after->data() == before->data());
  EXPECT_TRUE(Translate(script)->header().cached());
}

}  // namespace
}  // namespace ptxd::test
