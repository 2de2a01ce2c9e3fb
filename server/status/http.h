// Probes, metrics and the status page, over plain HTTP.
#pragma once

#include <absl/status/status.h>
#include <absl/synchronization/mutex.h>

#include <functional>
#include <string>
#include <string_view>

#include "server/base/address.h"
#include "server/engine/snapshot.h"

struct MHD_Daemon;

namespace ptxd::server {

// Has one thread, which no slow client holds up. It changes nothing in the daemon.
class Http {
 public:
  // The whole status page is for root and the daemon's user. If it is public, others get the page
  // without its failures.
  explicit Http(bool page_is_public) : page_is_public_(page_is_public) {}
  Http(const Http&) = delete;
  Http& operator=(const Http&) = delete;
  ~Http();

  absl::Status Listen(const Address& address, unsigned max_connections);
  int port() const;
  // The daemon counts as starting before this, and as draining once it is given null.
  void Show(std::function<Snapshot()> take_snapshot);

  struct Response {
    unsigned status;
    std::string body;
    const char* type = "text/plain; charset=utf-8";
  };
  Response Answer(std::string_view method, std::string_view path, bool from_owner);

 private:
  const bool page_is_public_;
  MHD_Daemon* daemon_ = nullptr;
  absl::Mutex mutex_;
  bool has_started_ ABSL_GUARDED_BY(mutex_) = false;
  std::function<Snapshot()> take_snapshot_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ptxd::server
