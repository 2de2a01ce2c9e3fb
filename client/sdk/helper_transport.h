// A transport that leaves gRPC to another process. client/common/helper_protocol.h says how.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <utility>

#include "client/common/helper_protocol.h"
#include "client/common/posix.h"
#include "client/common/settings.h"
#include "client/common/transport.h"

namespace ptxd::client {

// Starts the helper at the first call, and again whenever it has died. It makes no thread. After a
// fork both processes use the same helper, which ends when the last of them lets go.
class HelperTransport : public Transport {
 public:
  HelperTransport(std::string program, Settings settings)
      : program_(std::move(program)), settings_(std::move(settings)) {}
  ~HelperTransport() override;

  Result<Manifest> GetManifest(const Source& source) override;
  Result<Translation> Translate(const Source& source, const TranslateRequest& request) override;
  Result<std::string> Revalidate(const Source& source, const TranslateRequest& request) override;

 private:
  template <typename T>
  Result<T> Ask(const Call& call, const Source& source);
  Error Unavailable(const std::string& reason) const;
  Result<Fd> OpenStream();
  std::optional<Error> Start();
  void ForgetStolenControl();

  const std::string program_;
  const Settings settings_;
  // Guarded by the lock that fork takes.
  Fd control_;
  std::pair<dev_t, ino_t> control_identity_;
};

}  // namespace ptxd::client
