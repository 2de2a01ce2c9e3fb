// Between libptxd.so and ptxd-transport, the process that speaks gRPC for it.
//
// The helper has a packet socket as descriptor 3, and exits when that closes. For each call the
// library makes a stream socket and passes one end over it, so calls share no state. On that
// stream:
//   library: a Call
//   helper:  Reply::kNeedsSource, which the library answers with the source; at most once
//   helper:  Reply::kValue and the result, or Reply::kError and an Error
// Each of these is a frame: a 64-bit size and that many bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "client/common/posix.h"
#include "client/common/transport.h"
#include "proto/wire.h"

namespace ptxd::client {

// The helper's first argument. An upgrade can pair a running program with a later helper.
inline constexpr std::string_view kHelperProtocol = "1";

enum class Method : uint8_t { kGetManifest, kTranslate };
enum class Reply : uint8_t { kValue, kError, kNeedsSource };

struct Call {
  Method method = Method::kGetManifest;
  std::string digest;
  TranslateRequest request;

  static auto Fields(auto& c) { return std::tie(c.method, c.digest, c.request); }
};

// These block, go on after a signal, and raise no SIGPIPE. They fail if the peer is gone.
bool SendDescriptor(int socket, int descriptor);
// Nothing once the socket has closed. An empty Fd if this process has no room for another.
std::optional<Fd> ReceiveDescriptor(int socket);
bool SendFrame(int socket, std::string_view bytes);
std::optional<std::string> ReceiveFrame(int socket);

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

template <typename T>
bool Send(int socket, const T& value) {
  wire::Writer out;
  Encode(out, value);
  return SendFrame(socket, std::move(out).Finish());
}

template <typename T>
std::optional<T> Receive(int socket) {
  const std::optional<std::string> frame = ReceiveFrame(socket);
  if (!frame) return std::nullopt;
  wire::Reader in(*frame);
  T value{};
  Decode(in, value);
  if (!in.ok() || !in.at_end()) return std::nullopt;
  return value;
}

}  // namespace ptxd::client
