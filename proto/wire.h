// Little-endian records for the parts that cannot link Protobuf: the SDK and the shims.
#pragma once

#include <concepts>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

namespace ptxd::wire {

class Writer {
 public:
  template <std::unsigned_integral T>
  void Put(T value) {
    out_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  // The bytes, after their count as 32 bits.
  void PutBytes(std::string_view bytes) {
    Put(static_cast<uint32_t>(bytes.size()));
    out_.append(bytes);
  }
  std::string Finish() && { return std::move(out_); }

 private:
  std::string out_;
};

// A read past the end gives zero or nothing, and clears ok() for good.
class Reader {
 public:
  explicit Reader(std::string_view in) : in_(in) {}

  template <std::unsigned_integral T>
  T Get() {
    T value = 0;
    const std::string_view bytes = Take(sizeof value);
    if (ok_) std::memcpy(&value, bytes.data(), sizeof value);
    return value;
  }
  std::string_view GetBytes() { return Take(Get<uint32_t>()); }
  bool ok() const { return ok_; }
  bool at_end() const { return in_.empty(); }

 private:
  std::string_view Take(size_t size) {
    if (size > in_.size()) {
      ok_ = false;
      in_ = {};
    }
    const std::string_view taken = in_.substr(0, size);
    in_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view in_;
  bool ok_ = true;
};

}  // namespace ptxd::wire
