#include "client/sdk/helper_transport.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <mutex>

#include "client/common/diagnostics.h"
#include "client/common/spawn.h"
#include "client/common/text.h"

namespace ptxd::client {
namespace {

constexpr int kAttempts = 3;

// Held while this process has the helper's end of a socket. A forked child that kept such an end
// would hide the helper's death from us.
constinit std::mutex fork_lock;

[[gnu::constructor]] void TakeLockAroundFork() {
  pthread_atfork([] { fork_lock.lock(); }, [] { fork_lock.unlock(); }, [] { fork_lock.unlock(); });
}

Result<std::array<Fd, 2>> SocketPair(int type) {
  const auto failure = [] {
    return SystemError(ErrorKind::kUnavailable, "cannot make", "a socket", errno);
  };
  int numbers[2];
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, numbers) < 0) return failure();
  std::array<Fd, 2> ends = {Fd(numbers[0]), Fd(numbers[1])};
  for (Fd& end : ends) {
    // A host that has closed a standard stream may still print to it.
    if (end.get() <= STDERR_FILENO) end = Fd(fcntl(end.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    if (!end) return failure();
  }
  return ends;
}

std::pair<dev_t, ino_t> Identity(const Fd& fd) {
  struct stat status{};
  fstat(fd.get(), &status);
  return {status.st_dev, status.st_ino};
}

// Nothing if the helper went away.
template <typename T>
std::optional<Result<T>> Converse(int stream, const Call& call, const Source& source) {
  if (!Send(stream, call)) return std::nullopt;
  std::optional<Reply> reply = Receive<Reply>(stream);
  if (reply == Reply::kNeedsSource) {
    const Result<std::string_view> text = source.text();
    if (!text.ok()) return text.error();
    if (!SendFrame(stream, *text)) return std::nullopt;
    reply = Receive<Reply>(stream);
  }
  if (reply == Reply::kValue) return Receive<T>(stream);
  if (reply == Reply::kError) return Receive<Error>(stream);
  return std::nullopt;
}

}  // namespace

HelperTransport::~HelperTransport() { ForgetStolenControl(); }

Result<Manifest> HelperTransport::GetManifest(const Source& source) {
  return Ask<Manifest>({.method = Method::kGetManifest, .digest = source.digest}, source);
}

Result<Translation> HelperTransport::Translate(const Source& source,
                                               const TranslateRequest& request) {
  return Ask<Translation>(
      {.method = Method::kTranslate, .digest = source.digest, .request = request}, source);
}

Result<std::string> HelperTransport::Revalidate(const Source& source,
                                                const TranslateRequest& request) {
  return Ask<std::string>(
      {.method = Method::kRevalidate, .digest = source.digest, .request = request}, source);
}

template <typename T>
Result<T> HelperTransport::Ask(const Call& call, const Source& source) {
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const Result<Fd> stream = OpenStream();
    if (!stream.ok()) return Unavailable(stream.error().message);
    if (auto result = Converse<T>(stream->get(), call, source)) return *std::move(result);
  }
  return Unavailable(Printable(program_) + " keeps ending without an answer. Run it to see why");
}

Error HelperTransport::Unavailable(const std::string& reason) const {
  const std::string daemon = settings_.servers.empty()
                                 ? "the private daemon"
                                 : "a daemon at " + Printable(Join(settings_.servers, ","));
  return {ErrorKind::kUnavailable, "cannot reach " + daemon + ": " + reason};
}

Result<Fd> HelperTransport::OpenStream() {
  const std::lock_guard lock(fork_lock);
  auto ends = SocketPair(SOCK_STREAM);
  if (!ends.ok()) return ends.error();
  auto& [ours, theirs] = *ends;
  ForgetStolenControl();
  if (!control_ || !SendDescriptor(control_.get(), theirs.get())) {
    if (std::optional<Error> error = Start()) return *std::move(error);
    // If this fails too, the caller finds the stream closed.
    SendDescriptor(control_.get(), theirs.get());
  }
  return std::move(ours);
}

std::optional<Error> HelperTransport::Start() {
  auto ends = SocketPair(SOCK_SEQPACKET);
  if (!ends.ok()) return ends.error();
  auto& [ours, theirs] = *ends;
  control_ = std::move(ours);
  control_identity_ = Identity(control_);
  Command command{.arguments = {program_, std::string(kHelperProtocol), settings_.cache_dir,
                                std::to_string(settings_.timeout.count())},
                  .descriptor = theirs.get()};
  for (const std::string& server : settings_.servers) command.arguments.push_back(server);
  for (const auto& [name, value] : Credentials::Variables(settings_.credentials)) {
    command.environment.push_back(std::string(name) + "=" + *value);
  }
  return SpawnDetached(command);
}

// Programs that turn into daemons close every descriptor, and the number may since be one of
// theirs.
void HelperTransport::ForgetStolenControl() {
  if (control_ && Identity(control_) != control_identity_) control_.Release();
}

}  // namespace ptxd::client
