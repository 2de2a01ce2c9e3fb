// A ptxd of one's own, for tests and benchmarks. Failures throw.
#pragma once

#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/process.h"

namespace ptxd::test {

class Daemon {
 public:
  // Starts `program` with an empty cache, and waits until it listens: on a Unix socket, unless
  // `flags` has --listen. The default program needs //:tree_files as data.
  explicit Daemon(std::vector<std::string> flags = {}, std::string program = TreePath("bin/ptxd"),
                  Environment environment = {});

  // Signals it and waits for it to exit.
  Outcome Stop(int signal = SIGTERM);
  // Starts it again after Stop, on the same data folder.
  void Start();

  // As --server takes it.
  const std::string& address() const { return address_; }
  // "http://HOST:PORT", if `flags` has --http.
  const std::string& http() const { return http_; }
  std::string data_dir() const { return folder_ / "data"; }
  // Its TMPDIR.
  std::string temp_dir() const { return folder_ / "tmp"; }
  // PTXD_SERVER and PTXD_CACHE_DIR, for a client of this daemon.
  Environment client_environment() const;
  Process& process() { return *process_; }

 private:
  TempDir folder_;
  std::vector<std::string> command_;
  Environment environment_;
  std::string address_;
  std::string http_;
  std::optional<Process> process_;
};

}  // namespace ptxd::test
