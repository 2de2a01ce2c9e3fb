// How work is shared and ordered, and what a failing worker costs.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <filesystem>
#include <fstream>
#include <future>
#include <list>
#include <string>

#include "server/testing/fixture.h"

namespace ptxd::test {
namespace {

namespace fs = std::filesystem;

// Nothing shows from outside when a request has been queued.
constexpr std::chrono::seconds kTimeToQueue(2);

// An orphan stays a zombie where nothing reaps it.
bool IsGone(pid_t pid) {
  std::string id, name, state;
  std::ifstream("/proc/" + std::to_string(pid) + "/stat") >> id >> name >> state;
  return state.empty() || state == "Z";
}

bool HasLitter(const std::string& folder) {
  std::error_code error;
  for (fs::recursive_directory_iterator it(folder, error), end; it != end; it.increment(error)) {
    if (it->path().filename() == "litter") return true;
  }
  return false;
}

using WorkersTest = DaemonFixture;

TEST_F(WorkersTest, EqualRequestsShareACompileThatNoCancelStops) {
  Start();
  const std::string log = " log=" + files_ / "log";
  const auto request = MakeRequest(rpc_->Upload("module read" + log + "\nkernel a" + log + Gate()));
  grpc::ClientContext first_context;
  auto first = std::async([&] { return rpc_->Translate(request, &first_context); });
  AwaitGate();

  // More than the daemon has threads.
  struct Call {
    grpc::ClientContext context;
    std::unique_ptr<grpc::ClientReader<v1::TranslateResponse>> reader;
  };
  std::list<Call> others(300);
  for (Call& call : others) call.reader = rpc_->stub().Translate(&call.context, request);
  first_context.TryCancel();
  EXPECT_EQ(first.get().status.error_code(), grpc::CANCELLED);
  EXPECT_EQ(Translate("kernel b")->data(), "link:<b gfx90a 0>");
  const auto threads =
      fs::directory_iterator("/proc/" + std::to_string(daemon_->process().pid()) + "/task");
  EXPECT_LT(std::ranges::distance(threads), 150);

  Open();
  for (Call& call : others) {
    v1::TranslateResponse response;
    ASSERT_TRUE(call.reader->Read(&response));
    EXPECT_EQ(response.data(), "link:<a gfx90a 0>");
    EXPECT_TRUE(call.reader->Finish().ok());
  }
  EXPECT_EQ(ReadFile(files_ / "log"), "read a ");
}

TEST_F(WorkersTest, UsesAllWorkersAndServesHitsMeanwhile) {
  Start();
  const std::string digest = rpc_->Upload("kernel known");
  rpc_->Translate(MakeRequest(digest));
  auto busy = TranslateLater("kernel a" + Gate("a") + "\nkernel b" + Gate("b"));
  EXPECT_NE(AwaitGate("a"), AwaitGate("b"));
  EXPECT_TRUE(rpc_->Translate(MakeRequest(digest))->header().cached());
  EXPECT_EQ(rpc_->GetManifest(digest)->kernels_size(), 1);
  Open("b");
  Open("a");
  EXPECT_EQ(busy.get()->data(), "link:<a gfx90a 0><b gfx90a 0>");
}

TEST_F(WorkersTest, TheHeaviestGoesFirstAndARequestPassesWarming) {
  Start({}, 1);
  const std::string log = " log=" + files_ / "log";
  const std::string digest =
      rpc_->Upload("kernel wanted weight=1" + log + "\nkernel light weight=2" + log +
                   "\nkernel middle weight=3" + log + "\nkernel heavy weight=4" + log + Gate());
  auto warm = std::async([&] { return rpc_->Warm(digest); });
  AwaitGate();
  auto wanted =
      std::async([&] { return rpc_->Translate(MakeRequest(digest, "gfx90a", {"wanted"})); });
  EXPECT_EQ(wanted.wait_for(kTimeToQueue), std::future_status::timeout);
  Open();
  EXPECT_EQ(wanted.get()->data(), "link:<wanted gfx90a 0>");
  EXPECT_TRUE(warm.get().status.ok());
  EXPECT_EQ(ReadFile(files_ / "log"), "heavy wanted middle light ");
}

TEST_F(WorkersTest, CompilingAheadLeavesAWorkerFree) {
  Start();
  const std::string log = " log=" + files_ / "log";
  const std::string digest =
      rpc_->Upload("kernel first" + log + "\nkernel second weight=1" + log +
                   "\nkernel heavy weight=3" + log + Gate() + "\nkernel light weight=2" + log);
  auto request = MakeRequest(digest, "gfx90a", {"first"});
  request.set_compile_ahead(true);
  EXPECT_EQ(rpc_->Translate(request)->data(), "link:<first gfx90a 0>");
  AwaitGate();
  request.set_kernels(0, "second");
  EXPECT_EQ(rpc_->Translate(request)->data(), "link:<second gfx90a 0>");
  EXPECT_EQ(rpc_->Stats().compiles(), 2U);
  Open();
  EXPECT_TRUE(Eventually([&] { return rpc_->Stats().compiles() == 4; }));
  EXPECT_THAT(ReadFile(files_ / "log"), testing::EndsWith("light "));
}

TEST_F(WorkersTest, ASmallRequestPassesALargeOne) {
  Start({}, 1);
  const std::string log = " log=" + files_ / "log";
  const std::string small = "kernel small" + log;
  rpc_->GetManifest(rpc_->Upload(small));
  auto large = TranslateLater("kernel a" + log + Gate() + "\nkernel b" + log + "\nkernel c" + log);
  AwaitGate();
  auto wanted = TranslateLater(small);
  EXPECT_EQ(wanted.wait_for(kTimeToQueue), std::future_status::timeout);
  Open();
  EXPECT_TRUE(wanted.get().status.ok());
  EXPECT_TRUE(large.get().status.ok());
  EXPECT_EQ(ReadFile(files_ / "log"), "a small b c ");
}

TEST_F(WorkersTest, CancelledWarmingDropsOnlyWhatNobodyElseWants) {
  Start({}, 1);
  const std::string log = " log=" + files_ / "log";
  const std::string digest = rpc_->Upload("kernel begun" + log + Gate() + "\nkernel dropped" + log +
                                          "\nkernel wanted" + log);
  grpc::ClientContext context;
  [[maybe_unused]] auto warm = std::async([&] { return rpc_->Warm(digest, "gfx90a", &context); });
  AwaitGate();
  auto wanted =
      std::async([&] { return rpc_->Translate(MakeRequest(digest, "gfx90a", {"wanted"})); });
  context.TryCancel();
  EXPECT_EQ(wanted.wait_for(kTimeToQueue), std::future_status::timeout);
  Open();
  EXPECT_EQ(wanted.get()->data(), "link:<wanted gfx90a 0>");
  // This queues behind whatever is left of the first.
  rpc_->Warm(rpc_->Upload("kernel x\nkernel y\nkernel z"));
  EXPECT_EQ(ReadFile(files_ / "log"), "begun wanted ");
  EXPECT_EQ(rpc_->Warm(digest)->compiled(), 1);
}

struct Fault {
  const char* word;
  grpc::StatusCode code;
  const char* message;
  std::vector<std::string> flags;
};

class FaultTest : public DaemonFixture, public testing::WithParamInterface<Fault> {};

TEST_P(FaultTest, FailsOneRequestAndIsNotCached) {
  const Fault& fault = GetParam();
  Start(fault.flags, 1);
  const std::string script =
      std::string("kernel good\nkernel evil ") + fault.word + " unless=" + files_ / "mended";
  const auto reply = Translate(script);
  EXPECT_THAT(reply, FailsWith(fault.code, fault.message));
  EXPECT_THAT(reply, FailsWith(fault.code, "kernel 'evil'"));
  EXPECT_FALSE(HasLitter(daemon_->temp_dir()));
  // The source, the manifest and the good unit.
  EXPECT_EQ(rpc_->Stats().entries(), 3);
  EXPECT_EQ(rpc_->Stats().worker_deaths(), fault.word == std::string("error") ? 0 : 1);

  EXPECT_EQ(Translate("kernel other")->data(), "link:<other gfx90a 0>");
  Open("mended");
  EXPECT_EQ(Translate(script)->data(), "link:<good gfx90a 0><evil gfx90a 0>");
}

INSTANTIATE_TEST_SUITE_P(Faults, FaultTest,
                         testing::Values(Fault{"crash", grpc::INTERNAL, "crashed (Aborted)"},
                                         Fault{"garble", grpc::INTERNAL, "malformed"},
                                         Fault{"error", grpc::INTERNAL, "out of luck"},
                                         Fault{"hang",
                                               grpc::RESOURCE_EXHAUSTED,
                                               "time limit of 3s",
                                               {"--worker-timeout", "3"}},
                                         Fault{"hog",
                                               grpc::RESOURCE_EXHAUSTED,
                                               "memory limit of 100 MiB",
                                               {"--worker-memory", "100MiB"}}),
                         [](const auto& info) { return info.param.word; });

TEST_F(WorkersTest, ACrashWhileReadingIsNotCached) {
  Start();
  const std::string digest = rpc_->Upload("kernel a\nmodule m crash unless=" + files_ / "mended");
  EXPECT_THAT(rpc_->GetManifest(digest), FailsWith(grpc::INTERNAL, "crashed"));
  Open("mended");
  EXPECT_EQ(rpc_->GetManifest(digest)->kernels_size(), 1);
}

TEST_F(WorkersTest, WarmingGoesOnPastACrash) {
  Start({}, 1);
  const auto reply = rpc_->Warm(rpc_->Upload("kernel a crash weight=9\nkernel b"));
  EXPECT_THAT(reply, FailsWith(grpc::INTERNAL, "kernel 'a'"));
  EXPECT_EQ(reply->compiled(), 1);
}

TEST_F(WorkersTest, AWorkerThatDiedIdleCostsNoRequest) {
  Start({}, 1);
  Open();
  Translate("kernel a" + Gate());
  const pid_t worker = AwaitGate();
  kill(worker, SIGKILL);
  ASSERT_TRUE(Eventually([&] { return IsGone(worker); }));
  EXPECT_EQ(Translate("kernel b")->data(), "link:<b gfx90a 0>");
}

TEST_F(WorkersTest, IdleWorkersEndAndAChangedOneIsRefused) {
  Start({"--worker-idle", "0.2"}, 1);
  Open();
  Translate("kernel a" + Gate());
  const pid_t pid = AwaitGate();
  ASSERT_TRUE(
      Eventually([&] { return fs::is_empty(*fs::directory_iterator(daemon_->temp_dir())); }));
  EXPECT_TRUE(IsGone(pid));

  WriteFile(worker() + ".fingerprint", "newer");
  EXPECT_THAT(Translate("kernel b"), FailsWith(grpc::FAILED_PRECONDITION, "restart ptxd"));
  EXPECT_TRUE(Translate("kernel a" + Gate())->header().cached());
  fs::remove(worker() + ".fingerprint");
  EXPECT_EQ(Translate("kernel b")->data(), "link:<b gfx90a 0>");
}

TEST_F(WorkersTest, WorkersDieWithTheDaemonAndTheNextOneCleansUp) {
  Start();
  auto pending = TranslateLater("kernel a" + Gate());
  const pid_t worker = AwaitGate();
  daemon_->Stop(SIGKILL);
  EXPECT_FALSE(pending.get().status.ok());
  EXPECT_TRUE(Eventually([&] { return IsGone(worker); }));
  EXPECT_TRUE(HasLitter(daemon_->temp_dir()));
  daemon_->Start();
  EXPECT_FALSE(HasLitter(daemon_->temp_dir()));
}

TEST_F(WorkersTest, WorkersAreNicerThanTheDaemon) {
  Start({"--worker-nice", "3"});
  [[maybe_unused]] auto pending = TranslateLater("kernel a" + Gate());
  const int own = getpriority(PRIO_PROCESS, 0);
  EXPECT_EQ(getpriority(PRIO_PROCESS, AwaitGate()), std::min(own + 3, 19));
  EXPECT_EQ(getpriority(PRIO_PROCESS, daemon_->process().pid()), own);
  Open();
}

TEST_F(WorkersTest, AnswersWhileTheStoreCannotBeWrittenAndCachesAgainAfter) {
  Start();
  Translate("kernel before");
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  const rlimit none{0, limit.rlim_max};
  ASSERT_EQ(prlimit(daemon_->process().pid(), RLIMIT_FSIZE, &none, nullptr), 0);
  const auto entries = rpc_->Stats().entries();
  EXPECT_EQ(Translate("kernel during")->data(), "link:<during gfx90a 0>");
  EXPECT_EQ(rpc_->Stats().entries(), entries);
  EXPECT_TRUE(Translate("kernel before")->header().cached());

  ASSERT_EQ(prlimit(daemon_->process().pid(), RLIMIT_FSIZE, &limit, nullptr), 0);
  EXPECT_TRUE(Eventually([&] { return Translate("kernel after")->header().cached(); },
                         std::chrono::seconds(20)));
  Restart(SIGKILL);
  EXPECT_TRUE(Translate("kernel before")->header().cached());
  EXPECT_TRUE(Translate("kernel after")->header().cached());
}

}  // namespace
}  // namespace ptxd::test
