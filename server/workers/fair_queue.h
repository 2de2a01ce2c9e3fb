// The order in which waiting jobs get a worker.
#pragma once

#include <absl/time/time.h>

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "cache/key.h"
#include "server/base/caller.h"

namespace ptxd::server {

// A spare job leaves one worker idle, unless there is only one.
enum class Priority { kInteractive, kBackground, kSpare };

// The highest priority goes first. Within it, the group and then the connection with the fewest
// jobs running, or else with the least worker time beyond its fair share. Not thread-safe.
class FairQueue {
 public:
  // The order within one connection.
  struct Rank {
    Priority priority;
    size_t compiles;
    // No two are equal.
    uint64_t arrival;

    auto operator<=>(const Rank&) const = default;
  };

  struct Place {
    Client client;
    Rank rank;
  };

  struct Front {
    Place place;
    cache::Key job;
  };

  // A job has a place for each who waits for it.
  void Push(const Place& place, const cache::Key& job);
  void Erase(const Place& place);
  // Its time grows with the number of connections.
  std::optional<Front> Peek() const;

  // Around a job's run, for the client in whose place it was taken.
  void NoteStart(const Client& client);
  void NoteEnd(const Client& client, absl::Duration time);

 private:
  struct Account {
    // The ledger's clock when it joined, and the worker time that it has had since.
    absl::Duration served;
    int running = 0;
    size_t waiting = 0;
  };

  template <typename T>
  struct Ledger {
    T& Join(const std::string& name);
    void Charge(const std::string& name, absl::Duration time);

    // The worker time that each would have had, were it shared evenly.
    absl::Duration clock;
    std::map<std::string, T> accounts;
  };

  struct Connection : Account {
    std::map<Rank, cache::Key> jobs;
  };
  struct Group : Account {
    Ledger<Connection> connections;
  };

  Ledger<Group> groups_;
};

}  // namespace ptxd::server
