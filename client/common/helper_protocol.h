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
#include <utility>

#include "client/common/codec.h"
#include "client/common/posix.h"
#include "client/common/transport.h"
#include "proto/wire.h"

namespace ptxd::client {

// The helper's first argument. An upgrade can pair a running program with a later helper. The
// others are the cache folder, the timeout in seconds, and the servers. Credentials are in its
// environment, which other users cannot read.
inline constexpr std::string_view kHelperProtocol = "1";

enum class Method : uint8_t { kGetManifest, kTranslate, kRevalidate };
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
