// The daemon's command line.
#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <filesystem>
#include <variant>

#include "server/address.h"
#include "server/worker_process.h"

namespace ptxd::server {

struct Options {
  // Whether clients start it when they need it, as they do the private daemon.
  bool is_on_demand() const { return idle_exit != absl::InfiniteDuration(); }

  Address listen;
  std::filesystem::path data_dir;
  uint64_t max_cache_size = 0;
  int workers = 0;
  // All but `scratch`.
  WorkerOptions worker;
  absl::Duration worker_idle;
  // Infinite unless asked for.
  absl::Duration idle_exit;
  absl::Duration drain_timeout;
};

// Gives the options or, having printed help or what is wrong, the exit status.
std::variant<Options, int> ParseOptions(int argc, char** argv);

}  // namespace ptxd::server
