// Short names and bit helpers, so that instructions read as they do in AMD's manuals.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>

namespace ptxd::test_gpu {

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;
using i8 = int8_t;
using i16 = int16_t;
using i32 = int32_t;
using i64 = int64_t;

constexpr u64 LowBits(unsigned count) { return count >= 64 ? ~u64{0} : (u64{1} << count) - 1; }

constexpr u64 Field(u64 value, unsigned offset, unsigned width) {
  return value >> offset & LowBits(width);
}

constexpr i64 SignExtend(u64 value, unsigned width) {
  return width == 0 ? 0 : static_cast<i64>(value << (64 - width)) >> (64 - width);
}

constexpr u64 RoundUp(u64 value, u64 unit) { return (value + unit - 1) / unit * unit; }

// The low bytes of `bits` as a T.
template <typename T>
T FromBits(u64 bits) {
  T value;
  std::memcpy(static_cast<void*>(&value), &bits, sizeof value);
  return value;
}

template <typename T>
u64 ToBits(T value) {
  u64 bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  return bits;
}

// Device addresses are host addresses.
inline u64 AddressOf(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

template <typename T = u8>
T* PointerTo(u64 address) {
  return reinterpret_cast<T*>(address);
}

inline std::string Hex(u64 value) {
  std::string digits;
  do digits.insert(digits.begin(), "0123456789abcdef"[value & 15]);
  while (value >>= 4);
  return "0x" + digits;
}

}  // namespace ptxd::test_gpu
