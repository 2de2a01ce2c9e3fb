// Strings, numbers, vectors and structs that list their `Fields`, as bytes.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <type_traits>

#include "proto/wire.h"

namespace ptxd::client {

template <typename T>
void Encode(wire::Writer& out, const T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    out.PutBytes(value);
  } else if constexpr (std::is_scalar_v<T>) {
    out.Put(static_cast<uint64_t>(value));
  } else if constexpr (requires { value.size(); }) {
    out.Put(uint64_t{value.size()});
    for (const auto& element : value) Encode(out, element);
  } else {
    std::apply([&](const auto&... fields) { (Encode(out, fields), ...); }, T::Fields(value));
  }
}

template <typename T>
void Decode(wire::Reader& in, T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    value = in.GetBytes();
  } else if constexpr (std::is_scalar_v<T>) {
    value = static_cast<T>(in.Get<uint64_t>());
  } else if constexpr (requires { value.size(); }) {
    for (auto left = in.Get<uint64_t>(); left > 0 && in.ok(); --left) {
      Decode(in, value.emplace_back());
    }
  } else {
    std::apply([&](auto&... fields) { (Decode(in, fields), ...); }, T::Fields(value));
  }
}

}  // namespace ptxd::client
