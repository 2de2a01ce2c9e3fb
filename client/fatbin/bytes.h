// Bytes in memory or in a file, read piece by piece.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "client/common/result.h"

namespace ptxd::fatbin {

using client::Error;
using client::Result;

struct Extent {
  uint64_t offset = 0;
  uint64_t size = 0;

  uint64_t end() const { return offset + size; }
  // Whether `length` bytes lie inside, starting `skip` bytes from the start.
  bool Holds(uint64_t skip, uint64_t length) const { return skip <= size && length <= size - skip; }
};

// Owns nothing. A file is not mapped, so it takes no memory, and one that shrinks gives an error.
// Safe to use from many threads.
class Bytes {
 public:
  explicit Bytes(std::string_view memory) : memory_(memory.data()), size_(memory.size()) {}
  Bytes(int fd, uint64_t size) : fd_(fd), size_(size) {}

  Extent all() const { return {0, size_}; }
  std::optional<Error> Read(Extent extent, void* out) const;
  Result<std::string> Read(Extent extent) const;

  // A T that starts `skip` bytes into `within`. If it is not all there, `what` is truncated.
  template <typename T>
  Result<T> Get(Extent within, uint64_t skip, std::string_view what) const;

 private:
  const char* memory_ = nullptr;
  int fd_ = -1;
  uint64_t size_;
};

Error Refuse(std::string message);
Error Truncated(std::string_view what);

template <typename T>
Result<T> Bytes::Get(Extent within, uint64_t skip, std::string_view what) const {
  if (!within.Holds(skip, sizeof(T))) return Truncated(what);
  T value;
  if (auto error = Read({within.offset + skip, sizeof value}, &value)) return *error;
  return value;
}

}  // namespace ptxd::fatbin
