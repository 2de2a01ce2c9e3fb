// What every C function of the SDK does on the way in and out.
#pragma once

#include <pthread.h>

#include <algorithm>
#include <cstring>
#include <exception>
#include <new>
#include <optional>
#include <string_view>

#include "client/common/result.h"
#include "client/sdk/ptxd.h"

namespace ptxd::client {

// Sets the text of ptxd_last_error, and returns the kind as a status.
ptxd_status Fail(ErrorKind kind, const char* message) noexcept;

// Runs `body`, which returns an optional Error. No exception leaves, and pthread_cancel waits.
ptxd_status Guard(auto body) noexcept {
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  ptxd_status status = PTXD_OK;
  try {
    if (const std::optional<Error> error = body()) {
      status = Fail(error->kind, error->message.c_str());
    }
  } catch (const std::bad_alloc&) {
    status = Fail(ErrorKind::kOutOfMemory, "out of memory");
  } catch (const std::exception& exception) {
    status = Fail(ErrorKind::kInternal, exception.what());
  }
  pthread_setcancelstate(cancel_state, nullptr);
  return status;
}

// Takes options from a caller built against any version of ptxd.h. Fields that it lacks are zero,
// and fields that this library lacks must be.
template <typename T>
Result<T> ReadOptions(const T* given) {
  constexpr size_t kMaxSize = 4096;
  T options{};
  if (given == nullptr) return options;
  if (given->struct_size < sizeof given->struct_size || given->struct_size > kMaxSize) {
    return Error{ErrorKind::kInvalidArgument, "set struct_size to the size of the options"};
  }
  const std::string_view bytes(reinterpret_cast<const char*>(given), given->struct_size);
  if (bytes.find_first_not_of('\0', sizeof options) != std::string_view::npos) {
    return Error{ErrorKind::kInvalidArgument, "an option needs a later version of libptxd"};
  }
  std::memcpy(&options, given, std::min(bytes.size(), sizeof options));
  return options;
}

}  // namespace ptxd::client
