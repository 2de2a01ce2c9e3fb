#include "tests/bench/hit/load.h"

#include <algorithm>
#include <ctime>
#include <future>
#include <stdexcept>

namespace ptxd::test {
namespace {

using Clock = std::chrono::steady_clock;
using Microseconds = std::chrono::duration<double, std::micro>;

constexpr std::chrono::milliseconds kShortestTurn(50);
// Clients start and stop one by one, which must be a small part of a turn.
constexpr int kCallsInATurn = 4;

Microseconds CpuTime(pid_t pid) {
  clockid_t clock = 0;
  timespec time{};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) != 0) {
    throw std::runtime_error("a server has ended");
  }
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

std::vector<double> CallUntil(const Client& client, Clock::time_point end) {
  std::vector<double> latencies;
  Clock::time_point now = Clock::now();
  do {
    const Clock::time_point start = now;
    client();
    now = Clock::now();
    latencies.push_back(Microseconds(now - start).count());
  } while (now < end);
  return latencies;
}

struct Tally {
  void TakeTurn(const Server& server, const std::vector<Client>& clients, Clock::duration length) {
    cpu -= CpuTime(server.pid);
    const Clock::time_point start = Clock::now();
    std::vector<std::future<std::vector<double>>> threads;
    threads.reserve(clients.size());
    for (const Client& client : clients) {
      threads.push_back(
          std::async(std::launch::async, CallUntil, std::cref(client), start + length));
    }
    for (auto& thread : threads) std::ranges::copy(thread.get(), std::back_inserter(latencies));
    elapsed += Clock::now() - start;
    cpu += CpuTime(server.pid);
  }

  Timing Summarize() {
    std::ranges::sort(latencies);
    const size_t calls = latencies.size();
    return {.median = latencies[calls / 2],
            .p99 = latencies[calls * 99 / 100],
            .calls_per_second = calls / std::chrono::duration<double>(elapsed).count(),
            .cpu = cpu.count() / calls};
  }

  std::vector<double> latencies;
  Clock::duration elapsed{};
  Microseconds cpu{};
};

}  // namespace

std::vector<Timing> Measure(const std::vector<Server>& servers, int clients,
                            std::chrono::milliseconds time) {
  std::vector<std::vector<Client>> connected(servers.size());
  Clock::duration turn = kShortestTurn;
  for (size_t i = 0; i < servers.size(); ++i) {
    std::generate_n(std::back_inserter(connected[i]), clients, servers[i].connect);
    // The first turn opens the connections, and the second finds how long a call takes.
    Tally().TakeTurn(servers[i], connected[i], kShortestTurn);
    Tally trial;
    trial.TakeTurn(servers[i], connected[i], kShortestTurn);
    const Microseconds call(trial.Summarize().median);
    turn = std::max(turn, std::chrono::duration_cast<Clock::duration>(kCallsInATurn * call));
  }
  const int rounds = std::max<int>(2, time / turn);
  std::vector<Tally> tallies(servers.size());
  for (int round = 0; round < rounds; ++round) {
    for (size_t step = 0; step < servers.size(); ++step) {
      const size_t i = round % 2 == 0 ? step : servers.size() - 1 - step;
      tallies[i].TakeTurn(servers[i], connected[i], Clock::duration(time) / rounds);
    }
  }
  std::vector<Timing> timings(servers.size());
  std::ranges::transform(tallies, timings.begin(), &Tally::Summarize);
  return timings;
}

}  // namespace ptxd::test
