// What the shared tier needs from S3.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <optional>
#include <string>
#include <vector>

namespace ptxd::cache {

// Safe to call from many threads. Each call makes one try, and waits for a limited time. An absent
// object is no error.
class ObjectStore {
 public:
  struct Object {
    std::string bytes;
    absl::Time written;
  };

  struct Listed {
    std::string name;
    absl::Time written;
  };

  struct Page {
    std::vector<Listed> objects;
    // Empty on the last page.
    std::string next;
  };

  virtual ~ObjectStore() = default;
  // How long a read may go without progress.
  virtual absl::Duration timeout() const = 0;
  // DATA_LOSS if it is larger than any that we write. `on_flowing` may be called once, when a large
  // object has begun to arrive.
  virtual absl::StatusOr<std::optional<Object>> Get(const std::string& name,
                                                    absl::FunctionRef<void()> on_flowing) = 0;
  // At least that many bytes, unless the object is shorter.
  virtual absl::StatusOr<std::optional<std::string>> GetStart(const std::string& name,
                                                              size_t size) = 0;
  // The objects whose names have that start. `page` is empty at first, and then the last `next`.
  virtual absl::StatusOr<Page> List(const std::string& start, const std::string& page) = 0;
  virtual absl::StatusOr<std::optional<absl::Time>> WhenWritten(const std::string& name) = 0;
  virtual absl::Status Put(const std::string& name, std::string bytes) = 0;
  virtual absl::Status Delete(const std::string& name) = 0;
  // Fails the calls under way, and all later ones.
  virtual void Cancel() = 0;
};

}  // namespace ptxd::cache
