// The daemon under kills, a full disk, damaged files and eviction: it serves no wrong byte, and
// loses nothing that it has answered.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <set>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "cache/local/data_folder.h"
#include "proto/admin.grpc.pb.h"
#include "server/testing/fixture.h"
#include "tests/support/bytes.h"

namespace ptxd::test {
namespace {

namespace fs = std::filesystem;

// A numbered module of one kernel.
struct Module {
  std::string name() const { return "k" + std::to_string(number); }
  std::string script() const { return "kernel " + name() + " size=" + std::to_string(size); }
  std::string object(const std::string& target) const {
    return "link:<" + name() + " " + target + " 0>" + Noise(size);
  }

  int number;
  size_t size = 20'000;
};

enum class Got : uint8_t { kNothing, kCompiled, kHit };

// Without the source, so a lost one is not made up for.
Got Ask(Rpc& rpc, const Module& module, const std::string& target = "gfx90a") {
  const auto reply = rpc.Translate(MakeRequest(Digest(module.script()), target));
  if (!reply.status.ok()) return Got::kNothing;
  EXPECT_TRUE(reply->data() == module.object(target)) << "wrong bytes for " << module.name();
  return reply->header().cached() ? Got::kHit : Got::kCompiled;
}

// As a client does.
Got Fetch(Rpc& rpc, const Module& module, const std::string& target = "gfx90a") try {
  if (const Got got = Ask(rpc, module, target); got != Got::kNothing) return got;
  rpc.Upload(module.script());
  return Ask(rpc, module, target);
} catch (const std::runtime_error&) {
  return Got::kNothing;
}

bool PinAll(Rpc& rpc) {
  grpc::ClientContext context;
  v1::Selection selection;
  selection.set_all(true);
  v1::Change change;
  return v1::Admin::NewStub(rpc.channel())->Pin(&context, selection, &change).ok();
}

// Gives how many entries went.
uint64_t Evict(Rpc& rpc, const std::string& target) {
  grpc::ClientContext context;
  v1::EvictRequest request;
  request.mutable_selection()->add_targets(target);
  v1::Change change;
  return v1::Admin::NewStub(rpc.channel())->Evict(&context, request, &change).ok()
             ? change.changed()
             : 0;
}

class StorageFaultTest : public DaemonFixture {
 protected:
  static constexpr uint64_t kSmallCache = 8 << 20;
  static constexpr Module kPinned{-1};

  // One in 16 is too large for the small cache's log.
  static Module Numbered(int number) {
    return {number, number % 16 == 7 ? 540'000 : 1000 + std::mt19937(number)() % 50'000};
  }

  // Loads the daemon from several threads and kills it, `kills` times, and now and then again as
  // it starts. After each, `check` gets the modules that were answered, and the next number.
  void KillUnderLoad(int kills, const std::function<void(const std::set<int>&, int)>& check) {
    std::mt19937 random(kills);
    std::mutex mutex;
    std::set<int> answered;
    for (int kill = 0; kill < kills && !HasFailure(); ++kill) {
      SCOPED_TRACE("kill " + std::to_string(kill));
      std::atomic<bool> killed = false;
      std::atomic<bool> busy = false;
      const auto compile = [&] {
        for (Rpc rpc(daemon_->address()); !killed; busy = true) {
          const int number = next_++;
          if (Fetch(rpc, Numbered(number)) == Got::kNothing) {
            EXPECT_TRUE(killed) << "no answer for " << number;
            continue;
          }
          const std::lock_guard lock(mutex);
          answered.insert(number);
        }
      };
      {
        const std::jthread first(compile);
        const std::jthread second(compile);
        const std::jthread evictor([&] {
          for (Rpc rpc(daemon_->address()); !killed; Evict(rpc, "gfx942")) {
            EXPECT_TRUE(Ask(rpc, kPinned) == Got::kHit || killed);
            Fetch(rpc, kPinned, "gfx942");
            std::this_thread::sleep_for(std::chrono::milliseconds(20));
          }
        });
        EXPECT_TRUE(Eventually([&] { return busy.load(); }));
        std::this_thread::sleep_for(std::chrono::microseconds(random() % 200'000));
        killed = true;
        daemon_->Stop(SIGKILL);
      }
      if (kill % 3 == 0) {
        const Process starting(
            {kDaemonProgram, "--data-dir", daemon_->data_dir(), "--listen", daemon_->address(),
             "--worker-path", worker(), "--max-cache-size", std::to_string(cache_size_)},
            {{"TMPDIR", daemon_->temp_dir()}});
        std::this_thread::sleep_for(std::chrono::microseconds(random() % 100'000));
      }
      daemon_->Start();
      rpc_.emplace(daemon_->address());
      EXPECT_EQ(Ask(*rpc_, kPinned), Got::kHit);
      check(answered, next_);
      EXPECT_EQ(rpc_->Stats().damaged(), 0);
      EXPECT_THAT(daemon_->process().err(), testing::Not(testing::HasSubstr("damaged")));
    }
  }

  // Half of PTXD_KILLS.
  static int Kills() {
    const char* setting = std::getenv("PTXD_KILLS");
    return (setting != nullptr ? std::stoi(setting) : 16) / 2;
  }

  void StartWithAPin(uint64_t cache_size) {
    cache_size_ = cache_size;
    Start({"--max-cache-size", std::to_string(cache_size)});
    ASSERT_EQ(Fetch(*rpc_, kPinned), Got::kCompiled);
    ASSERT_TRUE(PinAll(*rpc_));
  }

  uint64_t cache_size_ = 0;
  std::atomic<int> next_ = 0;
};

TEST_F(StorageFaultTest, KillsLoseNothingThatWasAnswered) {
  StartWithAPin(uint64_t{10} << 30);
  std::set<int> all;
  const auto expect_kept = [&](int number) {
    EXPECT_EQ(Ask(*rpc_, Numbered(number)), Got::kHit) << number;
  };
  KillUnderLoad(Kills(), [&](const std::set<int>& answered, int) {
    for (const int number : answered) {
      if (all.insert(number).second) expect_kept(number);
    }
  });
  ASSERT_GE(all.size(), Kills());
  std::ranges::for_each(all, expect_kept);
  // The source is kept too.
  EXPECT_EQ(Ask(*rpc_, Numbered(*all.rbegin()), "gfx1100"), Got::kCompiled);
}

TEST_F(StorageFaultTest, KillsWhileEvictingLoseNothingRecentOrPinned) {
  StartWithAPin(kSmallCache);
  while (rpc_->Stats().evictions() == 0) ASSERT_EQ(Fetch(*rpc_, Numbered(next_++)), Got::kCompiled);
  size_t checked = 0;
  KillUnderLoad(Kills(), [&](const std::set<int>& answered, int number) {
    EXPECT_LE(cache::DiskUsage(daemon_->data_dir()), kSmallCache);
    // With their units these take a sixth of the cache, so none was due for eviction.
    for (size_t bytes = 0; (bytes += Numbered(--number).size) < kSmallCache / 12;) {
      if (!answered.contains(number)) continue;
      EXPECT_EQ(Ask(*rpc_, Numbered(number)), Got::kHit) << number;
      ++checked;
    }
  });
  EXPECT_GT(checked, 0);
}

TEST_F(StorageFaultTest, ReadsRaceWithEviction) {
  StartWithAPin(1 << 20);
  std::atomic<bool> done = false;
  std::atomic<int> hits = 0;
  uint64_t removed = 0;
  const auto read = [&](int seed) {
    Rpc rpc(daemon_->address());
    for (std::mt19937 random(seed); !done;) {
      // More than the cache holds, and some much more often than others.
      const Got got = Fetch(rpc, {static_cast<int>(random() % (random() % 2 == 0 ? 4 : 60))});
      EXPECT_NE(got, Got::kNothing);
      hits += got == Got::kHit;
      EXPECT_EQ(Ask(rpc, kPinned), Got::kHit);
    }
  };
  const std::jthread first(read, 1);
  const std::jthread second(read, 2);
  for (int round = 0; round < 4; ++round) {
    const uint64_t before = rpc_->Stats().evictions();
    EXPECT_TRUE(Eventually([&] { return rpc_->Stats().evictions() > before; }));
    removed += Evict(*rpc_, "gfx90a");
  }
  done = true;
  EXPECT_GT(hits, 0);
  EXPECT_GT(removed, 0);
  EXPECT_EQ(rpc_->Stats().damaged(), 0);
}

TEST_F(StorageFaultTest, StartsAfterDamageToEachKindOfFile) {
  constexpr int kModules = 12;
  Start({"--max-cache-size", "2MiB"});
  const fs::path data = daemon_->data_dir();
  for (int i = 0; i < kModules; ++i) ASSERT_EQ(Fetch(*rpc_, {i}), Got::kCompiled);
  ASSERT_TRUE(Eventually([&] { return fs::exists(data / "usage"); }));
  // Leaves the last modules in the log.
  daemon_->Stop(SIGKILL);
  const fs::path sound = files_ / "sound";
  fs::copy(data, sound, fs::copy_options::recursive | fs::copy_options::copy_symlinks);

  // The largest of each kind.
  std::map<std::string, fs::path> kinds;
  for (const auto& file : fs::recursive_directory_iterator(sound)) {
    if (!file.is_regular_file() || file.file_size() == 0) continue;
    std::string kind = file.path().filename();
    std::erase_if(kind, [](char c) { return c >= '0' && c <= '9'; });
    fs::path& largest = kinds.try_emplace(kind, file.path()).first->second;
    if (file.file_size() > fs::file_size(largest)) largest = file.path();
  }
  for (const char* kind : {".blob", ".log", ".sst", "CURRENT", "MANIFEST-", "ptxd-format"}) {
    ASSERT_TRUE(kinds.contains(kind)) << kind;
  }

  for (const auto& [kind, file] : kinds) {
    for (const bool cut : {false, true}) {
      SCOPED_TRACE(kind + (cut ? " cut" : " changed"));
      fs::remove_all(data);
      fs::copy(sound, data, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
      std::string bytes = ReadFile(file);
      cut ? bytes.resize(bytes.size() / 2) : void(bytes[bytes.size() / 12] ^= 1);
      WriteFile(data / file.lexically_relative(sound), bytes);
      daemon_->Start();
      rpc_.emplace(daemon_->address());

      int compiled = 0;
      for (int i = 0; i < kModules; ++i) {
        const Got got = Fetch(*rpc_, {i});
        EXPECT_NE(got, Got::kNothing);
        compiled += got == Got::kCompiled;
        EXPECT_EQ(Ask(*rpc_, {i}), Got::kHit);
      }
      // No file has a part in more than four modules.
      EXPECT_LE(compiled, kind == ".blob" || kind == ".log" ? 4 : 0);
      if (kind == ".blob" && cut) EXPECT_GT(rpc_->Stats().damaged(), 0);
      daemon_->Stop(SIGKILL);
    }
  }
}

// The parameter says whether a small file system fills up, or else the limit on a file's size is
// lowered. The first needs user namespaces.
class FullDiskTest : public testing::TestWithParam<bool> {
 protected:
  static constexpr rlim_t kLargestFile = 4096;

  void SetUp() override {
    fs::create_directory(disk_);
    if (!GetParam()) return;
    const std::string mount = R"(mount -t tmpfs -o size=8m none "$0" && echo && exec sleep 600)";
    mount_.emplace(std::vector<std::string>{"env", "unshare", "-Urm", "sh", "-c", mount, disk_});
    Eventually([&] { return !mount_->out().empty() || !mount_->IsRunning(); });
    if (!mount_->IsRunning()) GTEST_SKIP() << mount_->err();
    disk_ = "/proc/" + std::to_string(mount_->pid()) + "/root" + disk_.string();
  }

  void Restart(int signal = SIGKILL) {
    if (daemon_) {
      daemon_->Signal(signal);
      EXPECT_EQ(daemon_->Wait().status, signal == SIGKILL ? 128 + SIGKILL : 0);
    }
    const std::string address = "unix:" + files_ / "socket";
    // The shell counts in blocks of 512 bytes.
    const std::string limit =
        full_ && !GetParam() ? std::to_string(kLargestFile / 512) : "unlimited";
    daemon_.emplace(
        std::vector<std::string>{"sh", "-c", "ulimit -S -f " + limit + R"( && exec "$@")", "sh",
                                 kDaemonProgram, "--data-dir", disk_ / "data", "--listen", address,
                                 "--worker-path", fs::absolute(kFakeWorker), "--max-cache-size",
                                 "4MiB"},
        Environment{{"TMPDIR", files_.path()}});
    Eventually([&] { return !daemon_->out().empty() || !daemon_->IsRunning(); });
    ASSERT_TRUE(daemon_->IsRunning()) << daemon_->err();
    rpc_.emplace(address);
  }

  void SetFull(bool full) {
    full_ = full;
    if (!GetParam()) {
      const rlimit limit{full ? kLargestFile : RLIM_INFINITY, RLIM_INFINITY};
      ASSERT_EQ(prlimit(daemon_->pid(), RLIMIT_FSIZE, &limit, nullptr), 0);
    } else if (full) {
      ASSERT_FALSE(std::ofstream(disk_ / "filler", std::ios::app) << std::string(9 << 20, 'x'));
    } else {
      fs::remove(disk_ / "filler");
    }
  }

  void CacheMore() {
    for (int i = 0; i < 5; ++i) {
      const Module module{next_++};
      ASSERT_TRUE(Eventually([&] { return Fetch(*rpc_, module) == Got::kHit; }));
      cached_.push_back(module);
    }
  }

  void ExpectCachedToHit() {
    for (const Module& module : cached_) EXPECT_EQ(Ask(*rpc_, module), Got::kHit) << module.name();
    EXPECT_EQ(rpc_->Stats().damaged(), 0);
  }

  void ExpectAnswersButNoCaching() {
    for (const size_t size : {100'000, 300'000, 100'000}) {
      const Module module{next_++, size};
      for (int i = 0; i < 2; ++i) {
        SetFull(true);
        EXPECT_EQ(Fetch(*rpc_, module), Got::kCompiled);
      }
    }
    ExpectCachedToHit();
  }

  TempDir files_;
  fs::path disk_ = files_ / "disk";
  std::optional<Process> mount_;
  std::optional<Process> daemon_;
  std::optional<Rpc> rpc_;
  bool full_ = false;
  int next_ = 0;
  std::vector<Module> cached_;
};

TEST_P(FullDiskTest, AnswersAndThenCachesAgain) {
  ASSERT_NO_FATAL_FAILURE(Restart());
  CacheMore();
  ExpectAnswersButNoCaching();
  SetFull(false);
  CacheMore();
  ExpectCachedToHit();
  ASSERT_NO_FATAL_FAILURE(Restart());
  ExpectCachedToHit();
}

TEST_P(FullDiskTest, StopsAndStartsWhileItIsFull) {
  ASSERT_NO_FATAL_FAILURE(Restart());
  for (const int signal : {SIGKILL, SIGTERM}) {
    CacheMore();
    SetFull(true);
    ASSERT_NO_FATAL_FAILURE(Restart(signal));
    ExpectAnswersButNoCaching();
    SetFull(false);
  }
  CacheMore();
  ASSERT_NO_FATAL_FAILURE(Restart());
  ExpectCachedToHit();
}

TEST_P(FullDiskTest, StartsForTheFirstTimeWhileItIsFull) {
  full_ = true;
  if (GetParam()) SetFull(true);
  ASSERT_NO_FATAL_FAILURE(Restart());
  ExpectAnswersButNoCaching();
  SetFull(false);
  CacheMore();
}

INSTANTIATE_TEST_SUITE_P(Kinds, FullDiskTest, testing::Bool(),
                         [](const auto& info) { return info.param ? "NoSpace" : "FileSizeLimit"; });

}  // namespace
}  // namespace ptxd::test
