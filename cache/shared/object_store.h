// What the shared tier needs from S3.
#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <optional>
#include <string>

namespace ptxd::cache {

// Safe to call from many threads. Each call makes one try, and waits for a limited time. An absent
// object is no error.
class ObjectStore {
 public:
  struct Object {
    std::string bytes;
    absl::Time written;
  };

  virtual ~ObjectStore() = default;
  // DATA_LOSS if it is larger than any that we write.
  virtual absl::StatusOr<std::optional<Object>> Get(const std::string& name) = 0;
  virtual absl::StatusOr<std::optional<absl::Time>> WhenWritten(const std::string& name) = 0;
  virtual absl::Status Put(const std::string& name, std::string bytes) = 0;
  virtual absl::Status Delete(const std::string& name) = 0;
  // Fails the calls under way, and all later ones.
  virtual void Cancel() = 0;
};

}  // namespace ptxd::cache
