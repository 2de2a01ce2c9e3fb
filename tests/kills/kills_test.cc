// A store in a child process is killed again and again, with passing errors mixed in. It loses
// nothing that it has acknowledged. PTXD_KILLS sets the number of kills.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <memory>
#include <new>
#include <random>
#include <string>

#include "cache/local/data_folder.h"
#include "cache/local/rocks_store.h"
#include "tests/kills/faults.h"
#include "tests/kills/ledger.h"
#include "tests/support/process.h"

namespace ptxd::test {
namespace {

namespace fs = std::filesystem;

// About as many as a start makes, and as some dozens of changes do.
constexpr int kCallsOfAStart = 600;
constexpr int kCallsOfARun = 1500;
// Each start leaves a small segment, whose files take room that entries would otherwise have.
constexpr uint64_t kLimit = 2 * Ledger::kLimit;
// Those that may be pinned take under a quarter of the store.
constexpr int kPinnable = 20;

struct Shared {
  Ledger ledger;
  int next = 0;
  uint64_t with_errors = 0;
  uint64_t while_starting = 0;
  uint64_t evictions = 0;
};

[[noreturn]] void Fail(const std::string& message) {
  std::cerr << message << '\n';
  _exit(1);
}

void InjectAtRandom(std::mt19937& random, int calls, Shared& shared) {
  Faults faults{.kill_at = static_cast<int64_t>(random() % calls)};
  if (random() % 2 == 0) {
    faults.error = kPassingErrors[random() % kPassingErrors.size()];
    faults.first = random() % (faults.kill_at + 1);
    faults.count = int64_t{1} << random() % 8;
    ++shared.with_errors;
  }
  Inject(faults);
}

void Change(cache::LocalStore& store, std::mt19937& random, Shared& shared) {
  Ledger& ledger = shared.ledger;
  const int recent = (shared.next + Ledger::kEntries - 1 - random() % 30) % Ledger::kEntries;
  const int pinnable = random() % kPinnable;
  const uint64_t evictions = store.GetStats().evictions;
  switch (random() % 16) {
    case 0:
      ledger.Put(store, pinnable);
      return ledger.SetPinned(store, pinnable, !ledger.IsPinned(pinnable));
    case 1:
      return ledger.Evict(store, recent);
    case 2:
    case 3:
      return ledger.Get(store, random() % Ledger::kEntries);
    default:
      ledger.Put(store, shared.next);
      shared.next = (shared.next + 1) % Ledger::kEntries;
      shared.evictions += store.GetStats().evictions - evictions;
  }
}

std::unique_ptr<cache::LocalStore> OpenAndCheck(const fs::path& folder, Ledger& ledger) {
  auto store = cache::OpenRocksStore(folder, kLimit);
  if (!store.ok()) Fail(store.status().ToString());
  if ((*store)->GetStats().damaged > 0) Fail("something counts as damaged");
  if (const std::string broken = ledger.Check(**store); !broken.empty()) Fail(broken);
  if (cache::DiskUsage(folder) > kLimit) Fail("the folder is over its limit");
  return *std::move(store);
}

[[noreturn]] void RunUntilKilled(const fs::path& folder, int seed, Shared& shared) {
  std::mt19937 random(seed);
  if (random() % 4 == 0) {
    ++shared.while_starting;
    InjectAtRandom(random, kCallsOfAStart, shared);
    while (true) cache::OpenRocksStore(folder, kLimit).IgnoreError();
  }
  const auto store = OpenAndCheck(folder, shared.ledger);
  InjectAtRandom(random, kCallsOfARun, shared);
  while (true) Change(*store, random, shared);
}

// Gives the status from waitpid.
int RunInChild(const auto& work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    work();
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

TEST(KillsTest, LoseNothingThatWasAcknowledged) {
  const char* setting = std::getenv("PTXD_KILLS");
  const int kills = setting != nullptr ? std::stoi(setting) : 60;
  const TempDir temp;
  const fs::path folder = temp.path() / "store";
  Shared& shared = *new (mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_ANONYMOUS, -1, 0)) Shared;
  for (int kill = 0; kill < kills; ++kill) {
    const int status = RunInChild([&] { RunUntilKilled(folder, kill, shared); });
    ASSERT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
        << "status " << status << " in place of kill " << kill;
    ASSERT_FALSE(fs::exists(folder / "ptxd-salvage")) << "a rebuild began before kill " << kill;
  }
  EXPECT_EQ(RunInChild([&] { OpenAndCheck(folder, shared.ledger); }), 0);
  EXPECT_GT(shared.evictions, 0);
  EXPECT_GT(shared.ledger.checked(), kills);
  std::cout << kills << " kills, " << shared.with_errors << " after errors and "
            << shared.while_starting << " during a start; " << shared.evictions
            << " evictions for room; " << shared.ledger.checked() << " promised entries checked\n";
}

}  // namespace
}  // namespace ptxd::test
