// As much of S3 as the daemon uses, on loopback, with faults to order.
#pragma once

#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include <map>
#include <string>
#include <vector>

#include "tests/support/process.h"

struct MHD_Daemon;

namespace ptxd::test {

// Has the one bucket "bucket". Safe to call from many threads.
class FakeS3 {
 public:
  // kDenying quotes the request's credentials, as real stores do.
  enum class Mood { kWorking, kHanging, kFailing, kDenying, kUnlistable };

  struct Object {
    std::string bytes;
    absl::Time written;
  };
  // By their names in the bucket.
  using Objects = std::map<std::string, Object>;

  FakeS3();
  FakeS3(const FakeS3&) = delete;
  FakeS3& operator=(const FakeS3&) = delete;
  ~FakeS3();

  // For a daemon that is to use it.
  std::vector<std::string> flags() const;
  static Environment credentials();

  void Become(Mood mood);
  Objects objects() const;
  void Replace(Objects objects);
  // The requests that are held by kHanging.
  int hanging() const;
  void DelayReads(absl::Duration delay);
  int reads() const;

  struct Request {
    std::string method;
    std::string path;
    std::string body;
    std::string authorization;
    // Empty, or bytes=0-LAST.
    std::string range;
    bool lists = false;
    std::string prefix;
    std::string token;
  };
  struct Answer {
    unsigned status;
    Object object;
  };
  Answer Handle(Request request);

 private:
  Answer List(const Request& request) const;

  mutable absl::Mutex mutex_;
  Mood mood_ = Mood::kWorking;
  int hanging_ = 0;
  int reads_ = 0;
  absl::Duration delay_;
  Objects objects_;
  MHD_Daemon* daemon_;
};

}  // namespace ptxd::test
