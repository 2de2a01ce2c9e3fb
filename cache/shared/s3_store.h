// A bucket of an S3-compatible store.
#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <memory>
#include <string>

#include "cache/shared/object_store.h"

namespace ptxd::cache {

struct S3Options {
  std::string bucket;
  // Goes before every name, with a slash. May be empty.
  std::string prefix;
  // Empty for AWS's own.
  std::string endpoint;
  std::string region;
  // Empty for the system's.
  std::string ca_file;
  // How long a read may go without progress, and a miss wait for a slow store.
  absl::Duration timeout;
  // Whether credentials may come from more than the environment, instance metadata included.
  bool credential_chain = false;
};

// Contacts nothing yet. A process has one at a time, and opens it before it has other threads that
// read the environment.
absl::StatusOr<std::unique_ptr<ObjectStore>> OpenS3Store(const S3Options& options);

}  // namespace ptxd::cache
