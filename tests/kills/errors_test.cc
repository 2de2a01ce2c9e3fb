// Each passing error, at each call with which the store reads or writes: nothing goes, nothing
// counts as damaged, and the store works again once the error has passed.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cache/local/rocks_store.h"
#include "cache/shared/journal.h"
#include "cache/shared/object.h"
#include "server/store/usage.h"
#include "tests/kills/faults.h"
#include "tests/kills/ledger.h"
#include "tests/support/process.h"

namespace ptxd::test {
namespace {

namespace fs = std::filesystem;
using Store = std::unique_ptr<cache::LocalStore>;

constexpr int64_t kForGood = INT32_MAX;

class ErrorsTest : public testing::Test {
 protected:
  Store Open() {
    auto store = cache::OpenRocksStore(folder_, Ledger::kLimit);
    return store.ok() ? *std::move(store) : nullptr;
  }

  // Leaves the files as a kill would, with entries in blob files and in the log.
  void Prepare(int entries) {
    const Store store = Open();
    for (int i = 0; i < entries; ++i) {
      prepared_.Put(*store, i);
      if (i == 1 || i == 7 || i == entries - 1) prepared_.SetPinned(*store, i, true);
    }
    prepared_.Evict(*store, entries - 2);
    prepared_.Put(*store, entries);
    fs::copy(folder_, sound_, fs::copy_options::recursive);
  }

  // Runs `work` once for each call that it makes, with that call failing alone or with all that
  // follow. The errors take turns, and by default so do the calls. PTXD_EVERY_ERROR asks for all.
  void Sweep(bool opens_first, const std::function<void(Store&, Ledger&)>& work) {
    constexpr int kCases = 2 * kPassingErrors.size();
    constexpr int kStride = 31;
    const int stride = std::getenv("PTXD_EVERY_ERROR") != nullptr ? 1 : kStride;
    for (int64_t round = 0, reached = kForGood; round / kCases < reached; round += stride) {
      const Faults faults{.error = kPassingErrors[round / 2 % kPassingErrors.size()],
                          .first = round / kCases,
                          .count = round % 2 == 0 ? 1 : kForGood};
      SCOPED_TRACE(testing::Message() << strerror(faults.error) << " at call " << faults.first
                                      << ", " << faults.count << " times");
      fs::remove_all(folder_);
      fs::copy(sound_, folder_, fs::copy_options::recursive);
      Ledger ledger = prepared_;
      Store store = opens_first ? Open() : nullptr;
      Inject(faults);
      work(store, ledger);
      if (CallsSinceInject() <= faults.first) reached = faults.first;
      Inject();
      ExpectNothingLost(std::move(store), ledger);
      if (HasFailure()) return;
      RecordProperty("calls", std::to_string(faults.first));
      ASSERT_TRUE(reached > 50) << "the faults do not reach the store";
    }
  }

  void ExpectNothingLost(Store store, Ledger& ledger) {
    if (store) {
      const auto rebuilt = store->Repair();
      ASSERT_TRUE(rebuilt.ok()) << rebuilt.status();
      EXPECT_TRUE(is_damaged_ || !*rebuilt);
      EXPECT_EQ(ledger.Check(*store), "");
      EXPECT_EQ(store->GetStats().damaged, 0);
      store.reset();
    }
    EXPECT_TRUE(is_damaged_ || !fs::exists(folder_ / "ptxd-salvage"));
    store = Open();
    ASSERT_NE(store, nullptr);
    EXPECT_EQ(ledger.Check(*store), "");
    EXPECT_EQ(store->GetStats().damaged, 0);
    EXPECT_TRUE(store->Put({}, "it takes writes").ok());
  }

  TempDir temp_;
  const fs::path folder_ = temp_.path() / "store";
  const fs::path sound_ = temp_.path() / "sound";
  Ledger prepared_;
  bool is_damaged_ = false;
};

TEST_F(ErrorsTest, OpeningAndClosing) {
  Prepare(12);
  Sweep(/*opens_first=*/false, [&](Store&, Ledger&) { Open(); });
}

TEST_F(ErrorsTest, Reading) {
  Prepare(12);
  Sweep(/*opens_first=*/true, [&](Store& store, Ledger& ledger) {
    for (const int i : {0, 7, 11}) ledger.Get(*store, i);
    store->Select([](const auto&) { return true; }).IgnoreError();
    EXPECT_FALSE(store->Repair().value_or(false));
  });
}

TEST_F(ErrorsTest, WritingAndPinning) {
  Prepare(12);
  Sweep(/*opens_first=*/true, [&](Store& store, Ledger& ledger) {
    // After a read that fails, a write replaces the entry.
    ledger.Get(*store, 1);
    for (const int i : {1, 20, 23}) ledger.Put(*store, i);
    ledger.SetPinned(*store, 20, true);
    ledger.SetPinned(*store, 7, false);
  });
}

TEST_F(ErrorsTest, EvictingAndCollecting) {
  Prepare(12);
  Sweep(/*opens_first=*/true, [&](Store& store, Ledger& ledger) {
    for (const int i : {2, 3, 4}) ledger.Evict(*store, i);
  });
}

TEST_F(ErrorsTest, MakingRoom) {
  Prepare(120);
  bool evicted = false;
  Sweep(/*opens_first=*/true, [&](Store& store, Ledger& ledger) {
    for (const int large : {135, 151}) ledger.Put(*store, large);
    evicted |= store->GetStats().evictions > 0;
  });
  EXPECT_TRUE(evicted);
}

TEST_F(ErrorsTest, Rebuilding) {
  Prepare(12);
  fs::remove(sound_ / "rocksdb/CURRENT");
  is_damaged_ = true;
  Sweep(/*opens_first=*/false, [&](Store& store, Ledger&) { store = Open(); });
}

// Runs `work` with each error from each of its calls on, for one call or for good.
void ForEachFault(const std::function<void()>& work, const std::function<void()>& check) {
  for (int64_t first = 0, calls = 1; first < calls; ++first) {
    for (const int error : kPassingErrors) {
      for (const int64_t count : {int64_t{1}, kForGood}) {
        Inject({.error = error, .first = first, .count = count});
        work();
        calls = std::max(calls, std::min<int64_t>(CallsSinceInject(), 100));
        Inject();
        check();
      }
    }
  }
}

TEST_F(ErrorsTest, TheListOfWhatIsInUse) {
  const auto open = [&] { return server::UsageLog(temp_.path(), 1 << 20, "toolchain"); };
  open().Note(server::Request{}, {}, 7);
  ForEachFault(open, [&] {
    const std::vector<v1::Usage> list = open().List();
    ASSERT_EQ(list.size(), 1);
    EXPECT_EQ(list[0].uses(), 7);
  });
}

TEST_F(ErrorsTest, TheListOfWhatWaitsForTheBucket) {
  const std::vector<std::string> names = {cache::ObjectName().ToString()};
  const auto rewrite = [&] {
    cache::Journal journal(temp_ / "outbox", 1 << 20);
    const auto earlier = journal.Read();
    journal.Replace({{names[0]}});
    return earlier.value_or(std::vector<std::string>());
  };
  rewrite();
  ForEachFault(rewrite, [&] { EXPECT_EQ(rewrite(), names); });
}

}  // namespace
}  // namespace ptxd::test
