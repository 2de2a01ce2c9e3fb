// The gRPC servers that are timed, on loopback. Failures throw.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "tests/bench/hit/load.h"
#include "tests/support/daemon.h"
#include "tests/support/process.h"
#include "tests/support/rpc.h"

namespace ptxd::test {

// `count` answers that are each `Noise(bytes)`, for sources of their own.
struct Entries {
  size_t bytes;
  int count = 1;
};

// The installed daemon, with answers that were written straight into its data folder.
class FilledDaemon : public Daemon {
 public:
  explicit FilledDaemon(const std::vector<Entries>& contents, std::vector<std::string> flags = {},
                        RpcOptions client = {});

  // The clients ask for the entries in a scattered order, and for each once before any again. The
  // daemon has none of the sources, so a miss fails.
  Server Serve(Entries entries);

 private:
  const RpcOptions client_;
};

class BareServer {
 public:
  explicit BareServer(size_t bytes);

  Server Serve() const;

 private:
  size_t bytes_;
  std::optional<Process> process_;
};

}  // namespace ptxd::test
