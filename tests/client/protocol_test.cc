// What the client says on the wire, and how it takes a daemon that misbehaves.

#include <gmock/gmock.h>
#include <grpcpp/grpcpp.h>
#include <gtest/gtest.h>

#include <atomic>
#include <functional>
#include <future>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>

#include "client/common/sha256.h"
#include "proto/ptxd.grpc.pb.h"
#include "tests/client/fixtures.h"

namespace ptxd::test {
namespace {

using Output = grpc::ServerWriter<v1::TranslateResponse>;
using testing::HasSubstr;

constexpr ptxd_translate_options kAsText{.target = "gfx90a", .format = PTXD_FORMAT_ASM};

// Keeps one source, and by default gives it back as its translation.
class ProtocolTest : public testing::Test, v1::Translator::Service {
 protected:
  ProtocolTest() {
    int port = 0;
    server_ = grpc::ServerBuilder()
                  .AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port)
                  .RegisterService(this)
                  .BuildAndStart();
    address_ = "127.0.0.1:" + std::to_string(port);
  }

  ModulePtr Load(std::string_view text) { return MakeModule(MakeClient(address_, cache_), text); }

  // Announces the whole source, and sends its first `size` bytes.
  grpc::Status Echo(Output& out, size_t size = std::string::npos) const {
    v1::TranslateResponse response;
    response.mutable_header()->set_size(source_.size());
    for (size_t at = 0; at < std::min(size, source_.size()); at += 1 << 20) {
      response.set_data(source_.substr(at, std::min<size_t>(size - at, 1 << 20)));
      out.Write(response);
      response.Clear();
    }
    return grpc::Status::OK;
  }

  CacheFolder cache_;
  std::string address_;
  std::string source_;
  std::atomic<int> uploads_ = 0;
  std::atomic<int> answers_ = 0;
  bool forgetful_ = false;
  std::function<grpc::Status(grpc::ServerContext&)> admit_ = [](auto&) { return grpc::Status::OK; };
  std::function<grpc::Status(Output&)> answer_ = [this](Output& out) { return Echo(out); };

 private:
  grpc::Status GetInfo(grpc::ServerContext*, const v1::GetInfoRequest*, v1::Info*) override {
    return grpc::Status::OK;
  }

  grpc::Status Upload(grpc::ServerContext* context, grpc::ServerReader<v1::Chunk>* in,
                      v1::UploadResponse* response) override {
    if (grpc::Status status = admit_(*context); !status.ok()) return status;
    ++uploads_;
    source_.clear();
    for (v1::Chunk chunk; in->Read(&chunk);) source_ += chunk.data();
    response->set_source_digest(client::Sha256(source_));
    return grpc::Status::OK;
  }

  grpc::Status Translate(grpc::ServerContext* context, const v1::TranslateRequest* request,
                         Output* out) override {
    if (grpc::Status status = admit_(*context); !status.ok()) return status;
    if (forgetful_ || request->source_digest() != client::Sha256(source_)) {
      return {grpc::NOT_FOUND, "unknown source"};
    }
    ++answers_;
    return answer_(*out);
  }

  grpc::Status Warm(grpc::ServerContext*, const v1::WarmRequest*,
                    grpc::ServerWriter<v1::WarmProgress>* out) override {
    v1::WarmProgress progress;
    progress.set_kernels(5);
    progress.set_compiled(2);
    out->Write(progress);
    return {grpc::INTERNAL, "the worker crashed"};
  }

  std::unique_ptr<grpc::Server> server_;
};

TEST_F(ProtocolTest, ALargeSourceGoesUpOnceAndALargeOutputComesBack) {
  std::string text;
  while (text.size() < (9 << 20)) text += std::to_string(text.size());
  for (int client = 0; client < 2; ++client) {
    const Translated result = test::Translate(Load(text), kAsText);
    ASSERT_EQ(result.status, PTXD_OK) << result.error;
    EXPECT_TRUE(result.bytes() == text);
    EXPECT_EQ(uploads_, 1);
  }
}

TEST_F(ProtocolTest, EveryCallForASourceNamesItForTheProxy) {
  std::vector<std::string> headers;
  admit_ = [&](grpc::ServerContext& context) {
    for (const auto& [name, value] : context.client_metadata()) {
      if (name == "ptxd-source") headers.emplace_back(value.data(), value.size());
    }
    return grpc::Status::OK;
  };
  ASSERT_EQ(test::Translate(Load("abc"), kAsText).status, PTXD_OK);
  EXPECT_EQ(headers, std::vector<std::string>(
                         3, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"));
}

TEST_F(ProtocolTest, AnOverloadedDaemonIsAskedAgainNoSoonerThanItSays) {
  using Clock = std::chrono::steady_clock;
  int calls = 0;
  Clock::time_point not_before;
  admit_ = [&](grpc::ServerContext& context) {
    EXPECT_GE(Clock::now(), not_before);
    ++calls;
    // The first upload and many requests after it.
    if (calls != 2 && (calls < 5 || calls > 14)) return grpc::Status::OK;
    not_before = Clock::now() + std::chrono::milliseconds(30);
    context.AddTrailingMetadata("grpc-retry-pushback-ms", "30");
    return grpc::Status(grpc::RESOURCE_EXHAUSTED, "busy");
  };
  EXPECT_EQ(test::Translate(Load("text"), kAsText).status, PTXD_OK);
  EXPECT_EQ(calls, 15);
}

TEST_F(ProtocolTest, OverloadEndsAtTheTimeoutAndAWorkersLimitAtOnce) {
  admit_ = [&](grpc::ServerContext& context) {
    context.AddTrailingMetadata("grpc-retry-pushback-ms", "200");
    return grpc::Status(grpc::RESOURCE_EXHAUSTED, "busy");
  };
  const ModulePtr module = MakeModule(
      MakeClient(address_, cache_, {{"PTXD_TIMEOUT", "1"}, {"PTXD_FALLBACK", "off"}}), "text");
  EXPECT_THAT(test::Translate(module, kAsText).error,
              HasSubstr("overloaded for longer than PTXD_TIMEOUT"));

  int calls = 0;
  admit_ = [&](auto&) { return grpc::Status(grpc::RESOURCE_EXHAUSTED, std::to_string(++calls)); };
  EXPECT_EQ(test::Translate(module, kAsText).status, PTXD_ERROR_INTERNAL);
  EXPECT_EQ(calls, 1);
}

TEST_F(ProtocolTest, ASlowCallHoldsUpNoOther) {
  const ModulePtr module = Load("text");
  std::promise<void> release;
  answer_ = [&](Output& out) {
    if (answers_ == 2) release.get_future().wait();
    return Echo(out);
  };
  ASSERT_EQ(test::Translate(module, kAsText).status, PTXD_OK);
  auto slow =
      std::async(std::launch::async, [&] { return test::Translate(module, kAsText).status; });
  EXPECT_TRUE(Eventually([&] { return answers_ == 2; }));
  EXPECT_EQ(test::Translate(module, kAsText).status, PTXD_OK);
  release.set_value();
  EXPECT_EQ(slow.get(), PTXD_OK);
}

TEST_F(ProtocolTest, ABrokenStreamIsAskedForAgainFromItsStart) {
  answer_ = [&](Output& out) {
    if (answers_ > 1) return Echo(out);
    Echo(out, 2);
    return grpc::Status(grpc::UNAVAILABLE, "going away");
  };
  const Translated result = test::Translate(Load("text"), kAsText);
  ASSERT_EQ(result.status, PTXD_OK) << result.error;
  EXPECT_EQ(result.bytes(), "text");
}

TEST_F(ProtocolTest, AShortOutputIsAnError) {
  answer_ = [&](Output& out) { return Echo(out, 2); };
  const Translated result = test::Translate(Load("text"), kAsText);
  EXPECT_EQ(result.status, PTXD_ERROR_INTERNAL);
  EXPECT_EQ(result.object, nullptr);
}

TEST_F(ProtocolTest, ADaemonThatKeepsForgettingIsGivenUp) {
  forgetful_ = true;
  EXPECT_EQ(test::Translate(Load("text"), kAsText).status, PTXD_ERROR_INTERNAL);
  EXPECT_EQ(uploads_, 3);
}

TEST_F(ProtocolTest, WarmCountsTheKernelsThatAnErrorCutOff) {
  const Outcome outcome = RunProgram({TreePath("bin/ptxctl"), "warm", kExample, "--target",
                                      "gfx90a", "--json", "--server", address_});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("the worker crashed"));
  const auto report = nlohmann::json::parse(outcome.out);
  EXPECT_EQ(report["kernels"], 5);
  EXPECT_EQ(report["compiled"], 2);
  EXPECT_EQ(report["failed"], 3);
}

}  // namespace
}  // namespace ptxd::test
