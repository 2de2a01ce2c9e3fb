// Times calls to servers. Failures throw.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <vector>

namespace ptxd::test {

// Makes one call, over a connection of its own, and reads the whole answer.
using Client = std::function<void()>;

struct Server {
  pid_t pid;
  std::function<Client()> connect;
};

// Times are in microseconds.
struct Timing {
  double median;
  double p99;
  double calls_per_second;
  // The server's own, for one call.
  double cpu;
};

// Each server gets `clients` threads that call without a pause, for `time` in all. The servers take
// short turns, so that all see the same machine.
std::vector<Timing> Measure(const std::vector<Server>& servers, int clients,
                            std::chrono::milliseconds time);

}  // namespace ptxd::test
