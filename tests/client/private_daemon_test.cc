// The daemon that clients start when no server is named.

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <deque>
#include <filesystem>
#include <string>

#include "client/common/posix.h"
#include "tests/client/fixtures.h"

namespace ptxd::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;

std::vector<std::string> TranslateCommand() {
  return {TreePath("bin/ptxctl"), "translate", kExample, "--target", "gfx90a", "-o", "/dev/null"};
}

// `ptxctl stats`, after these words of a shell's command line.
Outcome StatsAfter(const std::string& words, const Environment& environment) {
  return RunProgram({"/bin/bash", "-c", words + " \"$0\" stats", TreePath("bin/ptxctl")},
                    environment);
}

std::string ProcessFile(pid_t process, const std::string& name) {
  return "/proc/" + std::to_string(process) + "/" + name;
}

void Stop(const CacheFolder& cache) {
  for (const pid_t daemon : cache.daemons()) kill(daemon, SIGTERM);
  ASSERT_TRUE(Eventually([&] { return cache.daemons().empty(); }));
}

TEST(PrivateDaemon, ClientsThatRaceShareOne) {
  const CacheFolder cache;
  std::deque<Process> clients;
  for (int i = 0; i < 8; ++i) clients.emplace_back(TranslateCommand(), cache.environment());
  for (Process& client : clients) EXPECT_EQ(client.Wait().status, 0) << client.err();
  EXPECT_THAT(cache.daemons(), SizeIs(1));
  EXPECT_THAT(RunProgram({TreePath("bin/ptxctl"), "stats", "--json"}, cache.environment()).out,
              HasSubstr("\"compiles\": 2,"));
  EXPECT_EQ(fs::status(cache.path() + "/daemon").permissions(), fs::perms::owner_all);
}

TEST(PrivateDaemon, IsDetachedAndHoldsNoPipeOfItsStarter) {
  const CacheFolder cache;
  const Outcome outcome =
      RunProgram({"/bin/sh", "-c", "\"$0\" stats 2>&1 3>&1 7>&1 | cat", TreePath("bin/ptxctl")},
                 cache.environment());
  EXPECT_THAT(outcome.out, HasSubstr("hits"));
  const pid_t daemon = cache.daemons().at(0);
  EXPECT_EQ(getsid(daemon), daemon);
  EXPECT_THAT(ReadFile(ProcessFile(daemon, "cmdline")), HasSubstr("--idle-exit"));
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
  fs::copy(TreePath(""), folder / "old", fs::copy_options::recursive);
  ASSERT_EQ(RunProgram({folder / "old/bin/ptxctl", "stats"}, cache.environment()).status, 0);
  const pid_t old = cache.daemons().at(0);
  fs::rename(folder / "old", folder / "new");
  std::vector<std::string> command = TranslateCommand();
  command[0] = folder / "new/bin/ptxctl";
  const Outcome outcome = RunProgram(command, cache.environment());
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(cache.daemons(), ElementsAre(testing::Ne(old)));
}

TEST(PrivateDaemon, AFailedStartGivesTheDaemonsReason) {
  const CacheFolder cache;
  ASSERT_EQ(StatsAfter("", cache.environment()).status, 0);
  Stop(cache);
  fs::remove_all(cache.path() + "/daemon/data");
  WriteFile(cache.path() + "/daemon/data", "a file where the folder belongs");
  const Outcome outcome = RunProgram(TranslateCommand(), cache.environment());
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.err, HasSubstr("exited as it started: ptxd: "));
  EXPECT_THAT(outcome.err, HasSubstr(cache.path() + "/daemon/data"));
}

TEST(PrivateDaemon, MovesToATemporaryFolderOfItsOwnAndSaysWhy) {
  const CacheFolder cache;
  WriteFile(cache.path(), "a file");
  const std::string spare = cache.environment()["TMPDIR"] + "/ptxd-" + std::to_string(geteuid());
  const TempDir elsewhere;
  fs::create_directory_symlink(elsewhere.path(), spare);
  const Outcome moved = RunProgram(TranslateCommand(), cache.environment());
  EXPECT_EQ(moved.status, 0);
  EXPECT_THAT(moved.err, HasSubstr("warning: cannot make " + cache.path() +
                                   "/daemon: Not a directory; " + spare + " is not a folder"));
  EXPECT_THAT(cache.daemons(), SizeIs(1));
  EXPECT_TRUE(fs::is_empty(elsewhere.path()));
}

TEST(PrivateDaemon, LeavesAFolderOfOthersAsItIs) {
  const CacheFolder cache;
  const std::string folder = cache.path() + "/daemon";
  fs::create_directories(folder);
  fs::permissions(folder, fs::perms::all);
  WriteFile(folder + "/log", "of another daemon");
  const Outcome outcome = StatsAfter("", cache.environment());
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr(folder + " holds files that ptxd did not make"));
  EXPECT_EQ(ReadFile(folder + "/log"), "of another daemon");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::all);
}

TEST(PrivateDaemon, KeepsTheCacheInAFolderWithoutAMarker) {
  const CacheFolder cache;
  ASSERT_EQ(RunProgram(TranslateCommand(), cache.environment()).status, 0);
  Stop(cache);
  ASSERT_TRUE(fs::remove(cache.path() + "/daemon/ptxd-machines"));
  EXPECT_THAT(RunProgram(TranslateCommand(), cache.environment()).err, HasSubstr("cache hit"));
}

TEST(PrivateDaemon, TakesNothingFromItsFirstClient) {
  const CacheFolder cache;
  Environment odd = cache.environment();
  odd["TMPDIR"] += "/missing";
  odd["LD_LIBRARY_PATH"] = odd["GRPC_DNS_RESOLVER"] = odd["A_SECRET"] = "native";
  const Outcome first =
      StatsAfter("umask 0; ulimit -S -t 9 -f 9 -n 40 -s 512 -v 9000000; taskset -c " +
                     std::to_string(sched_getcpu()),
                 odd);
  ASSERT_EQ(first.status, 0) << first.err;
  const pid_t daemon = cache.daemons().at(0);
  EXPECT_THAT(ReadFile(ProcessFile(daemon, "environ")), Not(HasSubstr("=native")));
  EXPECT_FALSE(fs::exists(odd["TMPDIR"]));
  for (const auto resource : {RLIMIT_CPU, RLIMIT_FSIZE, RLIMIT_NOFILE, RLIMIT_AS}) {
    rlimit limit{};
    ASSERT_EQ(prlimit(daemon, resource, nullptr, &limit), 0);
    EXPECT_EQ(limit.rlim_cur, limit.rlim_max) << resource;
  }
  cpu_set_t ours, its;
  sched_getaffinity(0, sizeof ours, &ours);
  sched_getaffinity(daemon, sizeof its, &its);
  EXPECT_GE(CPU_COUNT(&its), CPU_COUNT(&ours));

  EXPECT_EQ(RunProgram(TranslateCommand(), cache.environment()).status, 0);
  EXPECT_THAT(cache.daemons(), ElementsAre(daemon));
  for (const char* name : {"", "data", "lock", "log", "tmp"}) {
    const fs::perms mode = fs::status(cache.path() + "/daemon/" + name).permissions();
    EXPECT_EQ(mode & ~fs::perms::owner_all, fs::perms::none) << name;
  }
}

TEST(PrivateDaemon, TheCacheAroundItFollowsTheUmaskAndTheHelperHasNoLoaderSettings) {
  const CacheFolder cache;
  const ClientPtr client = MakeClient("", cache, {});
  const mode_t before = umask(002);
  const std::vector<const char*> names = {"LD_AUDIT", "LD_PRELOAD", "GLIBC_TUNABLES"};
  for (const char* name : names) setenv(name, "for-the-host", 1);
  EXPECT_EQ(Translate(MakeModule(client, ReadFile(kExample))).status, PTXD_OK);
  for (const char* name : names) unsetenv(name);
  umask(before);
  for (const auto& [name, mode] : {std::pair("", 0775), {"/local", 0775}, {"/daemon", 0700}}) {
    EXPECT_EQ(fs::status(cache.path() + name).permissions(), static_cast<fs::perms>(mode)) << name;
  }
  for (const pid_t process : {cache.helpers().at(0), cache.daemons().at(0)}) {
    EXPECT_THAT(ReadFile(ProcessFile(process, "environ")), Not(HasSubstr("for-the-host")));
  }
}

TEST(PrivateDaemon, IsReplacedOnlyByAClientWithFewerLimits) {
  for (const char* hindrance : {"ulimit -t 1000;", "ulimit -f 1000000;", "nice -n 19"}) {
    const CacheFolder cache;
    ASSERT_EQ(StatsAfter(hindrance, cache.environment()).status, 0) << hindrance;
    ASSERT_EQ(StatsAfter("", cache.environment()).status, 0);
    ASSERT_THAT(cache.daemons(), SizeIs(1));
    const pid_t daemon = cache.daemons()[0];
    EXPECT_LE(getpriority(PRIO_PROCESS, daemon), std::max(getpriority(PRIO_PROCESS, 0), 0));
    for (const auto resource : {RLIMIT_CPU, RLIMIT_FSIZE}) {
      rlimit ours{}, its{};
      getrlimit(resource, &ours);
      prlimit(daemon, resource, nullptr, &its);
      EXPECT_EQ(its.rlim_cur, ours.rlim_max) << hindrance;
    }
    for (const char* next : {hindrance, ""}) {
      EXPECT_EQ(StatsAfter(next, cache.environment()).status, 0);
      EXPECT_THAT(cache.daemons(), ElementsAre(daemon)) << hindrance;
    }
  }
}

TEST(PrivateDaemon, WhatIsCompiledAfterItsFolderIsRemovedIsKept) {
  const CacheFolder cache;
  const ClientPtr client = MakeClient("", cache);
  ASSERT_EQ(Translate(MakeModule(client, kPartlyRefused)).status, PTXD_ERROR_REFUSED);
  // The daemon may be adding a file.
  ASSERT_TRUE(Eventually([&] {
    std::error_code error;
    fs::remove_all(cache.path(), error);
    return !error;
  }));
  ASSERT_EQ(Translate(MakeModule(client, ReadFile(kExample))).status, PTXD_OK) << ptxd_last_error();
  Stop(cache);
  EXPECT_THAT(RunProgram(TranslateCommand(), cache.environment()).err, HasSubstr("cache hit"));
}

TEST(PrivateDaemon, StaysOutOfAFolderThatAnotherMachineHas) {
  const CacheFolder cache;
  const std::string folder = cache.path() + "/daemon";
  ASSERT_EQ(StatsAfter("", cache.environment()).status, 0);
  Stop(cache);
  const auto expect_elsewhere = [&](const std::string& why) {
    WriteFile(folder + "/log", "theirs");
    const Outcome outcome = RunProgram(TranslateCommand(), cache.environment());
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr(folder + why));
    EXPECT_EQ(ReadFile(folder + "/log"), "theirs");
  };
  {
    const client::Fd lock(open((folder + "/lock").c_str(), O_RDWR | O_CLOEXEC));
    const struct flock whole{.l_type = F_WRLCK};
    ASSERT_EQ(fcntl(lock.get(), F_OFD_SETLKW, &whole), 0);
    expect_elsewhere(" is in use on another machine");
  }
  // As a machine leaves it whose locks do not reach the file server.
  fs::remove(folder + "/ptxd-machines");
  fs::create_symlink("only another-host", folder + "/ptxd-machines");
  expect_elsewhere(" belongs to another machine");
}

}  // namespace
}  // namespace ptxd::test
