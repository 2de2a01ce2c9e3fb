// ptxd-transport: speaks gRPC for libptxd.so. See client/common/helper_protocol.h.

#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "client/common/helper_protocol.h"
#include "client/common/posix.h"
#include "client/common/spawn.h"
#include "client/transport/grpc_transport.h"

namespace ptxd::client {
namespace {

template <typename T>
void Answer(int stream, const Result<T>& result) {
  if (!Send(stream, result.ok() ? Reply::kValue : Reply::kError)) return;
  if (result.ok()) {
    Send(stream, *result);
  } else {
    Send(stream, result.error());
  }
}

void Serve(Transport& transport, int stream) {
  const std::optional<Call> call = Receive<Call>(stream);
  if (!call) return;
  std::optional<std::string> text;
  const auto fetch = [&]() -> Result<std::string_view> {
    if (!text && Send(stream, Reply::kNeedsSource)) text = ReceiveFrame(stream);
    if (!text) return Error{ErrorKind::kInternal, "the caller went away"};
    return std::string_view(*text);
  };
  const Source source{.digest = call->digest, .text = fetch};
  switch (call->method) {
    case Method::kGetManifest:
      return Answer(stream, transport.GetManifest(source));
    case Method::kTranslate:
      return Answer(stream, transport.Translate(source, call->request));
    case Method::kRevalidate:
      return Answer(stream, transport.Revalidate(source, call->request));
  }
}

[[noreturn]] void Run(const Settings& settings) {
  // Each call in flight takes a descriptor.
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
  GrpcTransport transport(settings, InstallRoot("/proc/self/exe", 2));
  while (std::optional<Fd> stream = ReceiveDescriptor(kPassedDescriptor)) {
    std::thread([&transport, fd = std::move(*stream)] { Serve(transport, fd.get()); }).detach();
  }
  // Nobody is left to read the calls in flight. Closing the connection cancels them.
  _exit(0);
}

}  // namespace
}  // namespace ptxd::client

int main(int argc, char** argv) {
  if (argc < 4 || argv[1] != ptxd::client::kHelperProtocol) {
    std::fputs("ptxd-transport: only the libptxd.so of the same release starts this\n", stderr);
    return 2;
  }
  ptxd::client::Run({.servers = {argv + 4, argv + argc},
                     .cache_dir = argv[2],
                     .timeout = std::chrono::seconds(std::stoll(argv[3])),
                     .credentials = ptxd::client::CredentialsFromEnvironment()});
}
