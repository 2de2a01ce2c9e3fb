#include "client/sdk/boundary.h"

#include <cstdlib>

namespace ptxd::client {
namespace {

static_assert(static_cast<int>(ErrorKind::kRefused) == PTXD_ERROR_REFUSED &&
              static_cast<int>(ErrorKind::kInvalidArgument) == PTXD_ERROR_INVALID_ARGUMENT &&
              static_cast<int>(ErrorKind::kUnavailable) == PTXD_ERROR_UNAVAILABLE &&
              static_cast<int>(ErrorKind::kOutOfMemory) == PTXD_ERROR_OUT_OF_MEMORY &&
              static_cast<int>(ErrorKind::kInternal) == PTXD_ERROR_INTERNAL &&
              static_cast<int>(ErrorKind::kDenied) == PTXD_ERROR_DENIED);

// A thread_local string would be gone before the host's exit handlers, which may still call us.
pthread_key_t last_error;
const bool kHasKey = pthread_key_create(&last_error, std::free) == 0;

}  // namespace

ptxd_status Fail(ErrorKind kind, const char* message) noexcept {
  if (kHasKey) {
    void* previous = pthread_getspecific(last_error);
    pthread_setspecific(last_error, strdup(message));
    std::free(previous);
  }
  return static_cast<ptxd_status>(kind);
}

}  // namespace ptxd::client

const char* ptxd_last_error() {
  const void* text =
      ptxd::client::kHasKey ? pthread_getspecific(ptxd::client::last_error) : nullptr;
  return text == nullptr ? "" : static_cast<const char*>(text);
}
