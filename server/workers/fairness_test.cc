// The queue's order and the quotas, on seeded random loads.

#include <gtest/gtest.h>

#include <list>
#include <map>
#include <random>

#include "server/base/quota.h"
#include "server/workers/fair_queue.h"

namespace ptxd::server {
namespace {

// One worker and its queue.
struct Machine {
  void Push(const Client& client, Priority priority = Priority::kInteractive) {
    queue.Push({client, {priority, 1, ++arrivals}}, {});
  }

  FairQueue::Place Run(auto seconds_of) {
    FairQueue::Place place = queue.Peek().value().place;
    queue.NoteStart(place.client);
    queue.Erase(place);
    const double seconds = seconds_of(place.client);
    queue.NoteEnd(place.client, absl::Seconds(seconds));
    served[place.client.group] += seconds;
    served[place.client.group + "/" + place.client.connection] += seconds;
    return place;
  }

  FairQueue queue;
  uint64_t arrivals = 0;
  std::map<std::string, double> served;
};

TEST(FairQueueTest, WorkerTimeIsSharedEvenlyWhateverTheJobsAndConnections) {
  for (int seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    const int groups = 2 + random() % 4;
    Machine machine;
    std::map<std::string, double> longest;
    for (int group = 0; group < groups; ++group) {
      longest[std::to_string(group)] = 1 + random() % 10;
      for (int connection = 0; connection < 2 + group * 5; ++connection) {
        for (int jobs = 2 + random() % 20; jobs > 0; --jobs)
          machine.Push({std::to_string(group), std::to_string(connection)});
      }
    }
    const auto seconds = [&](const Client& it) {
      return longest[it.group] * (1 + random() % 100) / 100;
    };
    for (int step = 0; step < 1000; ++step) machine.Push(machine.Run(seconds).client);
    for (const auto& [group, ignored] : longest) {
      EXPECT_NEAR(machine.served[group], machine.served["0"], 10) << "seed " << seed;
      EXPECT_NEAR(machine.served[group + "/0"], machine.served[group + "/1"], 10)
          << "seed " << seed;
    }
  }
}

TEST(FairQueueTest, AStreamOfNewcomersStarvesNobody) {
  Machine machine;
  for (int i = 0; i < 300; ++i) machine.Push({"library"});
  for (int i = 0; i < 300; ++i) {
    machine.Push({std::to_string(i)});
    while (machine.Run([](const Client&) { return 1; }).client.group == "library") {
    }
    if (machine.served["library"] >= 100) return;
  }
  FAIL() << machine.served["library"];
}

TEST(FairQueueTest, PriorityComesBeforeFairnessAndAFreeWorkerGoesToWhoHasNone) {
  Machine machine;
  machine.Push({"warmer"}, Priority::kBackground);
  for (int i = 0; i < 5; ++i) machine.Push({"busy"});
  for (int i = 0; i < 3; ++i)
    EXPECT_EQ(machine.Run([](const Client&) { return 9; }).client.group, "busy");
  machine.Push({"other"});
  machine.queue.NoteStart({"other"});
  EXPECT_EQ(machine.queue.Peek()->place.client.group, "busy");
}

TEST(QuotaTest, ItHoldsItsBoundAndOneGroupLeavesRoom) {
  for (int seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    const uint64_t capacity = 16 + random() % 100;
    Quota quota(capacity, "places");
    std::list<Quota::Lease> leases;
    for (int step = 0; step < 500; ++step) {
      const absl::Status status =
          leases.emplace_back(quota, Client{"flood", std::to_string(random() % 200)}).Take(1);
      EXPECT_EQ(RetryDelay(status).has_value(), !status.ok());
      if (!status.ok()) leases.pop_back();
      if (random() % 4 == 0 && !leases.empty()) leases.pop_front();
      ASSERT_EQ(quota.used(), leases.size());
      ASSERT_TRUE(Quota::Lease(quota, {"other"}).Take(1).ok()) << "seed " << seed;
    }
    for (uint64_t i = 0; i < 2 * capacity; ++i)
      leases.emplace_back(quota, Client{std::to_string(i)}).Take(1).IgnoreError();
    EXPECT_EQ(quota.used(), capacity);
    leases.clear();
    EXPECT_EQ(quota.used(), 0);
  }
}

}  // namespace
}  // namespace ptxd::server
