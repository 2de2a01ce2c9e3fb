// The SDK while daemons stop, hang and change. client/cache/cache_test.cc has the finer rules.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>
#include <filesystem>
#include <future>
#include <string>

#include "tests/client/fixtures.h"

namespace ptxd::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class OutageTest : public testing::Test {
 protected:
  // A program's run, which loads the script and asks for its text. Gives that, or the error.
  std::string Run(const std::string& servers, const std::string& script,
                  Environment settings = {}) {
    settings.try_emplace("PTXD_FALLBACK", "off");
    module_ = MakeModule(MakeClient(servers, cache_, settings), script);
    const ptxd_manifest* manifest = nullptr;
    if (ptxd_module_get_manifest(module_.get(), &manifest) != PTXD_OK) return ptxd_last_error();
    const Translated result = Translate(module_, {.target = "gfx90a", .format = PTXD_FORMAT_ASM});
    return result.status == PTXD_OK ? result.bytes() : result.error;
  }

  static constexpr const char* kAnswer = "text2:<a gfx90a 0>";
  const Environment kAlwaysCheck = {{"PTXD_CACHE_MAX_AGE", "0"}};
  TempDir files_;
  CacheFolder cache_;
  ScriptedDaemon daemon_;
  const std::string address_ = daemon_->address();
  ModulePtr module_{nullptr, nullptr};
};

TEST_F(OutageTest, ASecondRunStartsNoHelperAndOutlivesTheDaemon) {
  EXPECT_EQ(Run(address_, "kernel a"), kAnswer);
  module_.reset();
  ASSERT_TRUE(Eventually([&] { return cache_.helpers().empty(); }));
  EXPECT_EQ(Run(address_, "kernel a"), kAnswer);
  EXPECT_THAT(cache_.helpers(), IsEmpty());

  daemon_->Stop();
  EXPECT_EQ(Run(address_, "kernel a", kAlwaysCheck), kAnswer);
  const std::string other = "unix:" + files_ / "absent";
  EXPECT_THAT(Run(address_ + "," + other, "kernel new"),
              AllOf(HasSubstr("at " + address_ + ": "), HasSubstr("at " + other + ": ")));
  EXPECT_THAT(cache_.daemons(), IsEmpty());
}

TEST_F(OutageTest, AFixReachesAClientThatHasTheOldAnswer) {
  const std::string script = "kernel a refuse unless=" + files_ / "fixed";
  EXPECT_THAT(Run(address_, script), HasSubstr("refused"));
  WriteFile(files_ / "fixed", "");
  EXPECT_THAT(Run(address_, script, kAlwaysCheck), HasSubstr("refused"));
  daemon_.Upgrade("later");
  EXPECT_EQ(Run(address_, script, kAlwaysCheck), kAnswer);
  daemon_->Stop();
  EXPECT_EQ(Run(address_, script), kAnswer);
}

TEST_F(OutageTest, ThePrivateDaemonStandsInForTheSdkButNotForPtxctl) {
  daemon_->Stop();
  EXPECT_EQ(Ptxctl({"stats"}, cache_.environment(address_)).status, 3);
  EXPECT_THAT(cache_.daemons(), IsEmpty());
  const Translated result =
      Translate(MakeModule(MakeClient(address_, cache_, {}), ReadFile(kExample)));
  EXPECT_EQ(result.status, PTXD_OK) << result.error;
  EXPECT_THAT(cache_.daemons(), SizeIs(1));
}

TEST_F(OutageTest, ACallLeavesADaemonThatHangsForTheNext) {
  const std::string gate = files_ / "gate";
  ScriptedDaemon next;
  next->process().Signal(SIGSTOP);
  auto call = std::async(std::launch::async, [&] {
    return Run("unix:" + files_ / "absent," + next->address() + "," + address_,
               "kernel a gate=" + gate);
  });
  EXPECT_TRUE(Eventually([&] { return std::filesystem::exists(gate + ".reached"); }));
  daemon_->process().Signal(SIGSTOP);
  next->process().Signal(SIGCONT);
  WriteFile(gate, "");
  EXPECT_EQ(call.wait_for(std::chrono::seconds(50)), std::future_status::ready);
  daemon_->process().Signal(SIGCONT);
  EXPECT_EQ(call.get(), kAnswer);
}

TEST_F(OutageTest, ACompileHasADeadline) {
  EXPECT_THAT(Run(address_, "kernel a hang", {{"PTXD_TIMEOUT", "1"}}),
              HasSubstr(address_ + ": no answer within 1 s, which is PTXD_TIMEOUT"));
}

}  // namespace
}  // namespace ptxd::test
