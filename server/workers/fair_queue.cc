#include "server/workers/fair_queue.h"

#include <algorithm>
#include <tuple>

namespace ptxd::server {

// Time spent idle earns nothing.
template <typename T>
T& FairQueue::Ledger<T>::Join(const std::string& name) {
  T& account = accounts[name];
  if (account.running == 0 && account.waiting == 0) {
    account.served = std::max(account.served, clock);
  }
  return account;
}

template <typename T>
void FairQueue::Ledger<T>::Charge(const std::string& name, absl::Duration time) {
  const auto is_busy = [](const auto& it) { return it.second.running + it.second.waiting > 0; };
  const int64_t busy = std::ranges::count_if(accounts, is_busy);
  clock += time / busy;
  T& account = accounts.at(name);
  account.served += time;
  --account.running;
  // A debt is kept while others wait, or a client could shed it between two requests.
  std::erase_if(accounts, [&](const auto& it) {
    return !is_busy(it) && (busy == 1 || it.second.served <= clock);
  });
}

void FairQueue::Push(const Place& place, const cache::Key& job) {
  Group& group = groups_.Join(place.client.group);
  Connection& connection = group.connections.Join(place.client.connection);
  connection.jobs.emplace(place.rank, job);
  ++connection.waiting;
  ++group.waiting;
}

void FairQueue::Erase(const Place& place) {
  Group& group = groups_.accounts.at(place.client.group);
  Connection& connection = group.connections.accounts.at(place.client.connection);
  connection.jobs.erase(place.rank);
  --connection.waiting;
  --group.waiting;
}

std::optional<FairQueue::Front> FairQueue::Peek() const {
  std::optional<Front> front;
  std::tuple<Priority, int, absl::Duration, int, absl::Duration, Rank> best{};
  for (const auto& [group_name, group] : groups_.accounts) {
    for (const auto& [name, connection] : group.connections.accounts) {
      if (connection.jobs.empty()) continue;
      const auto& [rank, job] = *connection.jobs.begin();
      const std::tuple order(rank.priority, group.running, group.served, connection.running,
                             connection.served, rank);
      if (front && best < order) continue;
      best = order;
      front = {{{group_name, name}, rank}, job};
    }
  }
  return front;
}

void FairQueue::NoteStart(const Client& client) {
  Group& group = groups_.accounts.at(client.group);
  ++group.running;
  ++group.connections.accounts.at(client.connection).running;
}

void FairQueue::NoteEnd(const Client& client, absl::Duration time) {
  groups_.accounts.at(client.group).connections.Charge(client.connection, time);
  groups_.Charge(client.group, time);
}

}  // namespace ptxd::server
