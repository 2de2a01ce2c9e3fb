// The daemon that clients start when no server is named.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <deque>
#include <filesystem>
#include <string>

#include "tests/client/fixtures.h"

namespace ptxd::test {
namespace {

using testing::HasSubstr;
using testing::SizeIs;

std::vector<std::string> TranslateCommand() {
  return {TreePath("bin/ptxctl"), "translate", kExample, "--target", "gfx90a", "-o", "/dev/null"};
}

TEST(PrivateDaemon, ClientsThatRaceShareOne) {
  const CacheFolder cache;
  std::deque<Process> clients;
  for (int i = 0; i < 8; ++i) clients.emplace_back(TranslateCommand(), cache.environment());
  for (Process& client : clients) EXPECT_EQ(client.Wait().status, 0) << client.err();
  EXPECT_THAT(cache.daemons(), SizeIs(1));
  EXPECT_THAT(RunProgram({TreePath("bin/ptxctl"), "stats", "--json"}, cache.environment()).out,
              HasSubstr("\"compiles\": 2,"));
  EXPECT_EQ(std::filesystem::status(cache.path() + "/daemon").permissions(),
            std::filesystem::perms::owner_all);
}

TEST(PrivateDaemon, IsDetachedAndHoldsNoPipeOfItsStarter) {
  const CacheFolder cache;
  const Outcome outcome =
      RunProgram({"/bin/sh", "-c", "\"$0\" stats 2>&1 3>&1 7>&1 | cat", TreePath("bin/ptxctl")},
                 cache.environment());
  EXPECT_THAT(outcome.out, HasSubstr("hits"));
  const pid_t daemon = cache.daemons().at(0);
  EXPECT_EQ(getsid(daemon), daemon);
  EXPECT_THAT(ReadFile("/proc/" + std::to_string(daemon) + "/cmdline"), HasSubstr("--idle-exit"));
}

TEST(PrivateDaemon, TakesAFolderThatNoSocketAddressCouldName) {
  const CacheFolder cache("two words/%41?#é/" + std::string(200, 'x'));
  const Outcome outcome = RunProgram(TranslateCommand(), cache.environment());
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  const std::string address = "unix:" + cache.path() + "/daemon/ptxd.sock";
  EXPECT_EQ(RunProgram({TreePath("bin/ptxctl"), "--server", address, "stats"}).status, 0);
}

TEST(PrivateDaemon, ComesBackWithItsCacheHoweverItEnded) {
  const CacheFolder cache;
  const ModulePtr module = MakeModule(MakeClient("", cache), ReadFile(kExample));
  ASSERT_EQ(Translate(module).status, PTXD_OK) << ptxd_last_error();
  for (const int signal : {SIGKILL, SIGTERM}) {
    const pid_t old = cache.daemons().at(0);
    kill(old, signal);
    ASSERT_TRUE(Eventually([&] {
      const Translated result = Translate(module);
      EXPECT_TRUE(result.status == PTXD_OK && result.object->cached) << result.error;
      const auto daemons = cache.daemons();
      return daemons.size() == 1 && daemons[0] != old;
    }));
  }
}

TEST(PrivateDaemon, FollowsATreeThatIsMoved) {
  const TempDir folder;
  const CacheFolder cache;
  std::filesystem::copy(TreePath(""), folder / "old", std::filesystem::copy_options::recursive);
  ASSERT_EQ(RunProgram({folder / "old/bin/ptxctl", "stats"}, cache.environment()).status, 0);
  const pid_t old = cache.daemons().at(0);
  std::filesystem::rename(folder / "old", folder / "new");
  std::vector<std::string> command = TranslateCommand();
  command[0] = folder / "new/bin/ptxctl";
  const Outcome outcome = RunProgram(command, cache.environment());
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(cache.daemons(), testing::ElementsAre(testing::Ne(old)));
}

TEST(PrivateDaemon, AFailedStartGivesTheDaemonsReason) {
  const CacheFolder cache;
  std::filesystem::create_directories(cache.path() + "/daemon");
  WriteFile(cache.path() + "/daemon/data", "a file where the folder belongs");
  const Outcome outcome = RunProgram(TranslateCommand(), cache.environment());
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.err, HasSubstr("exited as it started: ptxd: "));
}

TEST(PrivateDaemon, MovesToTheTemporaryFolderOrNamesBoth) {
  const CacheFolder cache;
  WriteFile(cache.path(), "a file");
  const Outcome moved = RunProgram(TranslateCommand(), cache.environment());
  EXPECT_EQ(moved.status, 0);
  EXPECT_THAT(moved.err, HasSubstr("warning: cannot make " + cache.path() + "/daemon: Not a dir"));
  EXPECT_THAT(cache.daemons(), SizeIs(1));

  const TempDir shared;
  const std::string spare = shared / ("ptxd-" + std::to_string(geteuid()));
  std::filesystem::create_directory_symlink(shared.path(), spare);
  Environment environment = cache.environment();
  environment["TMPDIR"] = shared.path();
  const Outcome failed = RunProgram(TranslateCommand(), environment);
  EXPECT_EQ(failed.status, 3);
  EXPECT_THAT(failed.err, HasSubstr("/daemon: Not a directory; " + spare + " is not a folder"));
}

}  // namespace
}  // namespace ptxd::test
