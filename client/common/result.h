// Errors as values, for code that cannot link Abseil.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <utility>
#include <variant>

namespace ptxd::client {

// The values are those of ptxd_status.
enum class ErrorKind : uint8_t {
  kRefused = 1,
  kInvalidArgument = 2,
  kUnavailable = 3,
  kOutOfMemory = 4,
  kInternal = 5,
  kDenied = 6,
};

struct Error {
  ErrorKind kind = ErrorKind::kInternal;
  std::string message;

  static auto Fields(auto& self) { return std::tie(self.kind, self.message); }
};

template <typename T>
class [[nodiscard]] Result {
 public:
  Result(T value) : state_(std::move(value)) {}      // NOLINT(google-explicit-constructor)
  Result(Error error) : state_(std::move(error)) {}  // NOLINT(google-explicit-constructor)

  bool ok() const { return state_.index() == 0; }
  const Error& error() const { return std::get<Error>(state_); }
  T& operator*() { return std::get<T>(state_); }
  const T& operator*() const { return std::get<T>(state_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }

 private:
  std::variant<T, Error> state_;
};

}  // namespace ptxd::client
