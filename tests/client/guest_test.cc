// The SDK as a guest in someone else's process.

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <future>
#include <regex>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "tests/client/fixtures.h"
#include "tests/support/daemon.h"

namespace ptxd::test {
namespace {

using testing::Each;
using testing::IsEmpty;
using testing::SizeIs;

std::vector<std::string> Matches(const std::string& text, const char* pattern) {
  const std::regex expression(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), expression, 1),
          std::sregex_token_iterator()};
}

std::string ReadElf(const char* flag) {
  return RunProgram({std::getenv("READELF"), flag, TreePath("lib/libptxd.so")}).out;
}

TEST(Library, NeedsOnlyGlibc228) {
  const auto needed = Matches(ReadElf("--dynamic"), R"(NEEDED.*\[(.*)\])");
  EXPECT_THAT(needed, testing::Contains("libc.so.6"));
  EXPECT_THAT(needed, testing::IsSubsetOf({"libc.so.6", "libdl.so.2", "libm.so.6",
                                           "libpthread.so.0", "ld-linux-x86-64.so.2"}));
  const auto versions = Matches(ReadElf("--version-info"), R"(Name: (\S+))");
  EXPECT_THAT(versions, testing::Not(IsEmpty()));
  EXPECT_THAT(versions, Each(testing::MatchesRegex(R"(GLIBC_2\.(1?[0-9]|2[0-8])(\.[0-9]+)?)")));
}

TEST(Library, ExportsExactlyWhatItsHeaderDeclares) {
  const auto declared = Matches(ReadFile(TreePath("include/ptxd.h")), R"((ptxd_\w+)\()");
  EXPECT_THAT(declared, testing::Contains("ptxd_client_create"));
  EXPECT_THAT(Matches(ReadElf("--dyn-syms"), R"((?:DEFAULT|PROTECTED) +\d+ (\S+))"),
              testing::UnorderedElementsAreArray(declared));
}

// Runs `body` in a forked child, and says whether it returned true.
bool InChild(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child == 0) _exit(body() ? 0 : 1);
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

// The lines of /proc/self/status on signals and threads.
std::vector<std::string> ProcessState() {
  return Matches(ReadFile("/proc/self/status"), R"(((?:Sig(?:Blk|Ign|Cgt)|Threads).*))");
}

class GuestTest : public testing::Test {
 protected:
  bool Translates() const { return Translate(module_).status == PTXD_OK; }

  Daemon daemon_;
  CacheFolder cache_;
  ModulePtr module_ = MakeModule(MakeClient(daemon_.address(), cache_), ReadFile(kExample));
};

TEST_F(GuestTest, TheHelperStartsAtTheFirstCallAndEndsWithTheClient) {
  EXPECT_THAT(cache_.helpers(), IsEmpty());
  ASSERT_TRUE(Translates() && Translates());
  EXPECT_THAT(cache_.helpers(), SizeIs(1));
  module_.reset();
  EXPECT_TRUE(Eventually([&] { return cache_.helpers().empty(); }));
}

TEST_F(GuestTest, TheHelperEndsWithAHostThatIsKilled) {
  const pid_t host = fork();
  if (host == 0) {
    if (Translates()) pause();
    _exit(1);
  }
  EXPECT_TRUE(Eventually([&] { return cache_.helpers().size() == 1; }));
  kill(host, SIGKILL);
  waitpid(host, nullptr, 0);
  EXPECT_TRUE(Eventually([&] { return cache_.helpers().empty(); }));
}

TEST_F(GuestTest, TheHostGetsNoChildNoSignalAndNoThread) {
  EXPECT_TRUE(InChild([&] {
    signal(SIGCHLD, [](int) { _exit(2); });
    const auto before = ProcessState();
    return before.size() == 4 && Translates() && ProcessState() == before &&
           waitpid(-1, nullptr, WNOHANG | __WALL) < 0 && errno == ECHILD;
  }));
}

TEST_F(GuestTest, TheHelperHoldsNoneOfTheHostsDescriptors) {
  int ends[2];
  ASSERT_EQ(pipe2(ends, O_NONBLOCK), 0);
  ASSERT_TRUE(Translates());
  close(ends[1]);
  char byte = 0;
  EXPECT_EQ(read(ends[0], &byte, 1), 0);
  close(ends[0]);
}

TEST_F(GuestTest, ADeadHelperIsReplaced) {
  ASSERT_TRUE(Translates());
  kill(cache_.helpers().at(0), SIGKILL);
  EXPECT_TRUE(Translates());
}

TEST_F(GuestTest, ACallOutlivesTheHelperThatCarriedIt) {
  daemon_.process().Signal(SIGSTOP);
  auto call = std::async(std::launch::async, [&] { return Translates(); });
  EXPECT_TRUE(Eventually([&] { return cache_.helpers().size() == 1; }));
  for (const pid_t helper : cache_.helpers()) kill(helper, SIGKILL);
  daemon_.process().Signal(SIGCONT);
  EXPECT_TRUE(call.get());
}

TEST_F(GuestTest, ARestartedDaemonIsFoundAgain) {
  ASSERT_TRUE(Translates());
  daemon_.Stop();
  const Translated refused = Translate(module_);
  EXPECT_EQ(refused.status, PTXD_ERROR_UNAVAILABLE);
  EXPECT_THAT(refused.error, testing::HasSubstr(daemon_.address()));
  daemon_.Start();
  EXPECT_TRUE(Translates());
}

TEST_F(GuestTest, ThreadsAndForkedChildrenEachGetTheirOwnAnswers) {
  const auto asks_for = [&](const char* name) {
    const Translated result =
        Translate(module_, {.target = "gfx90a", .kernels = &name, .kernel_count = 1});
    return result.status == PTXD_OK && result.object->kernels[0]->name == std::string(name);
  };
  std::vector<std::jthread> threads;
  for (const char* name : {"saxpy", "sum", "saxpy", "sum", "saxpy", "sum"}) {
    threads.emplace_back([&, name](const std::stop_token& stop) {
      do {
        ASSERT_TRUE(asks_for(name)) << ptxd_last_error();
      } while (!stop.stop_requested());
    });
  }
  for (int i = 0; i < 10; ++i) {
    EXPECT_TRUE(InChild([&] {
      const bool right = asks_for(i % 2 == 0 ? "saxpy" : "sum");
      module_.reset();
      return right;
    }));
  }
}

TEST_F(GuestTest, AHostMayCloseEveryDescriptorAndReuseTheNumbers) {
  ASSERT_TRUE(Translates());
  EXPECT_TRUE(InChild([&] {
    for (int fd = 0; fd < 64; ++fd) close(fd);
    int ends[2] = {};
    while (ends[1] < 63) socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends);
    for (int fd = 0; fd < 3; ++fd) close(fd);
    if (!Translates() || fcntl(0, F_GETFD) >= 0 || fcntl(1, F_GETFD) >= 0) return false;
    module_.reset();
    char byte = 0;
    for (int fd = 4; fd < 64; ++fd) {
      if (read(fd, &byte, 1) >= 0 || errno != EAGAIN) return false;
    }
    return true;
  }));
}

TEST_F(GuestTest, TheHostsSignalsAndLibraryPathDoNoHarm) {
  const TempDir libraries;
  WriteFile(libraries / "libstdc++.so.6", "not a library");
  EXPECT_TRUE(InChild([&] {
    setenv("LD_LIBRARY_PATH", libraries.path().c_str(), 1);
    signal(SIGCHLD, SIG_IGN);
    struct sigaction without_restart{};
    without_restart.sa_handler = [](int) {};
    sigaction(SIGALRM, &without_restart, nullptr);
    const itimerval often{{0, 500}, {0, 500}};
    setitimer(ITIMER_REAL, &often, nullptr);
    return Translates();
  }));
}

}  // namespace
}  // namespace ptxd::test
