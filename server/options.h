// The daemon's settings.
#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>

#include "cache/shared/s3_store.h"
#include "server/base/address.h"
#include "server/base/log.h"
#include "server/rpc/auth.h"
#include "server/rpc/front_desk.h"
#include "server/rpc/tls.h"
#include "server/workers/worker_process.h"

namespace ptxd::server {

struct Options {
  // Whether clients start it when they need it, as they do the private daemon.
  bool is_on_demand() const { return idle_exit != absl::InfiniteDuration(); }

  Address listen;
  std::filesystem::path data_dir;
  uint64_t max_cache_size = 0;
  int workers = 0;
  // All but the scratch folder.
  WorkerOptions worker;
  absl::Duration worker_idle;
  // Infinite unless asked for.
  absl::Duration idle_exit;
  absl::Duration drain_delay;
  absl::Duration drain_timeout;
  uint64_t max_queue = 0;
  CallLimits calls;
  std::optional<Address> http;
  LogOptions log;
  TlsOptions tls;
  AuthOptions auth;
  bool insecure = false;
  bool allow_restore = false;
  // Why it must not listen beyond loopback. Empty if it may.
  std::string beyond_loopback;
  // With no bucket there is no shared tier.
  cache::S3Options s3;
};

// Flags outrank the environment, which outranks the file of --config. Gives the options or, having
// printed help or what is wrong, the exit status.
std::variant<Options, int> ParseOptions(int argc, char** argv);

}  // namespace ptxd::server
