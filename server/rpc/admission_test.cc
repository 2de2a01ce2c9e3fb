// Overload, fairness, and clients that stall or vanish.

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <grpcpp/grpcpp.h>

#include <list>

#include "proto/admin.grpc.pb.h"
#include "server/testing/fixture.h"
#include "tests/support/http.h"

namespace ptxd::test {
namespace {

using testing::HasSubstr;

// An upload that has sent its first chunk.
struct OpenUpload {
  OpenUpload(Rpc& rpc, std::string_view text, const std::string& announced = "") {
    if (!announced.empty()) context.AddMetadata("ptxd-source", absl::BytesToHexString(announced));
    writer = rpc.stub().Upload(&context, &response);
    v1::Chunk chunk;
    chunk.set_data(text);
    writer->Write(chunk);
  }

  grpc::Status Finish() const {
    writer->WritesDone();
    return writer->Finish();
  }

  grpc::ClientContext context;
  v1::UploadResponse response;
  std::unique_ptr<grpc::ClientWriter<v1::Chunk>> writer;
};

class AdmissionTest : public DaemonFixture {
 protected:
  // On TCP, where connections can be told apart.
  void StartWith(std::vector<std::string> flags) {
    flags.insert(flags.end(), {"--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"});
    Start(flags, /*workers=*/1);
  }

  bool Reaches(const std::string& sample, double value) {
    return Eventually([&] { return ReadMetric(daemon_->http(), sample) == value; });
  }

  // Gives its digest once it has been read, so that all it lacks is compiling.
  std::string Prepare(const std::string& script) {
    std::string digest = rpc_->Upload(script);
    rpc_->GetManifest(digest);
    return digest;
  }

  static std::future<Translation> AskLater(Rpc& rpc, const std::string& digest,
                                           const std::string& kernel = "") {
    return std::async(std::launch::async, [&rpc, digest, kernel] {
      return rpc.Translate(MakeRequest(
          digest, "gfx90a", kernel.empty() ? std::vector<std::string>() : std::vector{kernel}));
    });
  }
};

TEST_F(AdmissionTest, AFloodIsRefusedWithADelayWhileOthersAndHitsGetThrough) {
  StartWith({"--max-queue", "4"});
  const std::string warm = Prepare("kernel warm");
  AskLater(*rpc_, warm).wait();
  const std::string digest = Prepare("kernel a" + Gate() + "\nkernel b\nkernel c\nkernel d");
  std::list<std::future<Translation>> waiting;
  waiting.push_back(AskLater(*rpc_, digest, "a"));
  AwaitGate();
  waiting.push_back(AskLater(*rpc_, digest, "b"));
  ASSERT_TRUE(Reaches("ptxd_queue_requests", 2));

  grpc::ClientContext context;
  EXPECT_THAT(rpc_->Translate(MakeRequest(digest, "gfx90a", {"c"}), &context),
              FailsWith(grpc::RESOURCE_EXHAUSTED, "4 requests in the queue (ptxd --max-queue)"));
  EXPECT_THAT(context.GetServerTrailingMetadata(),
              testing::Contains(testing::Pair("grpc-retry-pushback-ms", "500")));
  EXPECT_THAT(rpc_->Warm(digest), FailsWith(grpc::RESOURCE_EXHAUSTED, "overloaded"));
  EXPECT_TRUE(AskLater(*rpc_, warm).get()->header().cached());

  Rpc other(daemon_->address());
  waiting.push_back(AskLater(other, digest, "d"));
  EXPECT_TRUE(Reaches("ptxd_queue_requests", 3));
  // Waiting for what is under way takes no place.
  for (int i = 0; i < 20; ++i) waiting.push_back(AskLater(*rpc_, digest, "a"));
  EXPECT_TRUE(Reaches("ptxd_calls_active", 23));
  Open();
  for (auto& reply : waiting) EXPECT_EQ(reply.get()->header().kernels_translated(), 1);
  EXPECT_TRUE(Reaches("ptxd_queue_requests", 0));
  EXPECT_EQ(AskLater(*rpc_, digest, "c").get()->data(), "link:<c gfx90a 0>");
}

TEST_F(AdmissionTest, ALateClientDoesNotWaitForAnothersBacklog) {
  StartWith({});
  const std::string log = " log=" + files_ / "order";
  std::string many = "kernel held" + Gate();
  for (int i = 0; i < 20; ++i) absl::StrAppend(&many, "\nkernel f", i, log);
  const std::string flood = Prepare(many);
  const std::string late = Prepare("kernel late1" + log + "\nkernel late2" + log);
  std::list<std::future<Translation>> waiting;
  waiting.push_back(AskLater(*rpc_, flood, "held"));
  AwaitGate();
  for (int i = 0; i < 20; ++i) waiting.push_back(AskLater(*rpc_, flood, absl::StrCat("f", i)));
  EXPECT_TRUE(Reaches("ptxd_queue_jobs{priority=\"interactive\"}", 20));
  Rpc other(daemon_->address());
  waiting.push_back(AskLater(other, late));
  EXPECT_TRUE(Reaches("ptxd_queue_jobs{priority=\"interactive\"}", 22));
  Open();
  waiting.clear();
  EXPECT_THAT(ReadFile(files_ / "order"), testing::StartsWith("late1 "));
}

TEST_F(AdmissionTest, UploadsInFlightAreLimited) {
  StartWith({"--max-uploads", "1"});
  const OpenUpload first(*rpc_, "kernel a");
  ASSERT_TRUE(Reaches("ptxd_calls_active", 1));
  Rpc other(daemon_->address());
  const grpc::Status status = OpenUpload(other, "kernel b").Finish();
  EXPECT_EQ(status.error_code(), grpc::RESOURCE_EXHAUSTED);
  EXPECT_THAT(status.error_message(), HasSubstr("--max-uploads"));
  EXPECT_TRUE(first.Finish().ok());
  ASSERT_TRUE(Reaches("ptxd_calls_active", 0));
  EXPECT_TRUE(OpenUpload(other, "kernel b").Finish().ok());
}

TEST_F(AdmissionTest, AnUploadThatVanishesOrStallsLeavesNothing) {
  StartWith({"--max-uploads", "1", "--stall-timeout", "1"});
  {
    OpenUpload gone(*rpc_, "kernel a");
    ASSERT_TRUE(Reaches("ptxd_calls_active", 1));
    gone.context.TryCancel();
  }
  ASSERT_TRUE(Reaches("ptxd_calls_active", 0));
  const OpenUpload stalled(*rpc_, "kernel a");
  EXPECT_EQ(stalled.writer->Finish().error_code(), grpc::CANCELLED);
  ASSERT_TRUE(Reaches("ptxd_calls_active", 0));
  EXPECT_EQ(rpc_->Stats().entries(), 0);
  EXPECT_EQ(Translate("kernel a")->data(), "link:<a gfx90a 0>");
  EXPECT_THAT(daemon_->Stop().err, HasSubstr("--stall-timeout"));
}

TEST_F(AdmissionTest, AnAnnouncedDigestCannotNameOtherBytes) {
  StartWith({});
  const std::string known = rpc_->Upload("kernel a");
  const OpenUpload needless(*rpc_, "kernel evil", known);
  EXPECT_TRUE(needless.Finish().ok());
  EXPECT_EQ(rpc_->Translate(MakeRequest(known))->data(), "link:<a gfx90a 0>");

  const std::string unknown(32, 'x');
  const OpenUpload wrong(*rpc_, "kernel evil", unknown);
  EXPECT_TRUE(wrong.Finish().ok());
  EXPECT_NE(wrong.response.source_digest(), unknown);
  EXPECT_THAT(rpc_->Translate(MakeRequest(unknown)), FailsWith(grpc::NOT_FOUND, "upload"));
}

// Its windows stay small, however the connection's speed is guessed.
std::shared_ptr<grpc::Channel> SlowChannel(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
}

std::unique_ptr<v1::Translator::Stub> SlowReader(const std::string& address) {
  return v1::Translator::NewStub(SlowChannel(address));
}

TEST_F(AdmissionTest, EveryCallWhoseRequestNeverComesIsCutOff) {
  StartWith({"--stall-timeout", "1", "--allow-restore"});
  std::vector<std::string> paths = {
      "/grpc.health.v1.Health/Check", "/grpc.health.v1.Health/Watch",
      "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
      "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"};
  for (const auto* file : {v1::Stats::descriptor()->file(), v1::Change::descriptor()->file()}) {
    const auto& service = *file->service(0);
    for (int i = 0; i < service.method_count(); ++i) {
      paths.push_back(absl::StrCat("/", service.full_name(), "/", service.method(i)->name()));
    }
  }
  std::list<std::future<void>> calls;
  for (const std::string& path : paths) {
    calls.push_back(std::async(std::launch::async, [&] {
      using grpc::internal::RpcMethod;
      grpc::ClientContext context;
      context.set_deadline(std::chrono::system_clock::now() + std::chrono::minutes(1));
      const std::unique_ptr<grpc::ClientReaderWriter<v1::Chunk, v1::Chunk>> stream(
          grpc::internal::ClientReaderWriterFactory<v1::Chunk, v1::Chunk>::Create(
              rpc_->channel().get(), RpcMethod(path.c_str(), RpcMethod::BIDI_STREAMING), &context));
      EXPECT_EQ(stream->Finish().error_code(), grpc::CANCELLED) << path;
    }));
  }
}

TEST_F(AdmissionTest, ABackupThatIsNotReadIsCutOff) {
  StartWith({"--stall-timeout", "1"});
  Translate("kernel big size=8000000");
  const auto stub = v1::Admin::NewStub(SlowChannel(daemon_->address()));
  grpc::ClientContext context;
  const auto reader = stub->Backup(&context, {});
  EXPECT_TRUE(Reaches("ptxd_calls_total{method=\"Backup\",code=\"CANCELLED\"}", 1));
}

TEST_F(AdmissionTest, AClientThatNeverReadsIsCutOffAndALongCompileIsNot) {
  StartWith({"--stall-timeout", "1"});
  const std::string digest = Prepare("kernel big size=8000000");
  const std::string code = AskLater(*rpc_, digest).get()->data();
  auto slow_compile = TranslateLater("kernel slow" + Gate());
  AwaitGate();

  const auto stub = SlowReader(daemon_->address());
  grpc::ClientContext context;
  const auto reader = stub->Translate(&context, MakeRequest(digest));
  EXPECT_EQ(AskLater(*rpc_, digest).get()->data(), code);
  EXPECT_TRUE(Reaches("ptxd_calls_total{method=\"Translate\",code=\"CANCELLED\"}", 1));
  EXPECT_TRUE(Reaches("ptxd_calls_active", 1));
  Open();
  EXPECT_TRUE(slow_compile.get().status.ok());
}

TEST_F(AdmissionTest, UnreadAnswersShareMemoryAndAreLimitedForEachConnection) {
  StartWith({});
  const std::string digest = Prepare("kernel big size=30000000");
  AskLater(*rpc_, digest).wait();
  const auto stub = SlowReader(daemon_->address());
  const double before = daemon_->process().ResidentMegabytes();
  std::list<grpc::ClientContext> contexts(40);
  std::list<std::unique_ptr<grpc::ClientReader<v1::TranslateResponse>>> readers;
  for (grpc::ClientContext& context : contexts)
    readers.push_back(stub->Translate(&context, MakeRequest(digest)));
  // 36 make up 1 GiB.
  EXPECT_TRUE(Reaches("ptxd_calls_total{method=\"Translate\",code=\"RESOURCE_EXHAUSTED\"}", 4));
  // They share a copy, but for the few that read it at the same moment.
  EXPECT_LT(daemon_->process().ResidentMegabytes() - before, 500);
  EXPECT_TRUE(AskLater(*rpc_, digest).get().status.ok());
}

}  // namespace
}  // namespace ptxd::test
