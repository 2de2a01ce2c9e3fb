#include "client/transport/call.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>

#include <chrono>
#include <string>
#include <string_view>

#include "client/common/diagnostics.h"
#include "client/common/text.h"

namespace ptxd::client {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kChunkBytes = 1 << 20;
// Their back-offs add up to between 3 and 6 s, in which a proxy notices a dead node.
constexpr int kMaxConnections = 8;
constexpr int kMaxBriefConnections = 4;
// A small cache can evict a source between its upload and its use, and a proxy can change nodes.
constexpr int kMaxUploads = 3;
// The daemon has its own copy of a deadline, and may end the call a moment before ours passes.
constexpr std::chrono::milliseconds kDeadlineSlack(500);

// How one RPC ended.
struct Ending {
  grpc::Status status;
  std::string request_id;
  // Set if the daemon is overloaded.
  std::optional<std::chrono::milliseconds> retry_delay;
};

Ending Try(const Connection& connection, const Source* source, Clock::time_point deadline,
           const Attempt& attempt) {
  grpc::ClientContext context;
  if (deadline != Clock::time_point::max()) context.set_deadline(After(deadline - Clock::now()));
  connection.Prepare(context);
  if (source != nullptr) context.AddMetadata("ptxd-source", ToHex(source->digest));
  Ending ending{attempt(*connection.stub, context)};
  if (ending.status.ok()) return ending;
  for (const auto& [name, bytes] : context.GetServerTrailingMetadata()) {
    const std::string_view value(bytes.data(), bytes.size());
    if (name == "x-request-id") ending.request_id = value;
    if (uint32_t delay = 0; name == "grpc-retry-pushback-ms" && absl::SimpleAtoi(value, &delay)) {
      ending.retry_delay.emplace(delay);
    }
  }
  return ending;
}

Attempt Upload(const std::string& digest, std::string_view text) {
  return [&digest, text](v1::Translator::Stub& stub, grpc::ClientContext& context) {
    v1::UploadResponse response;
    const auto writer = stub.Upload(&context, &response);
    v1::Chunk chunk;
    for (size_t at = 0; at < text.size(); at += kChunkBytes) {
      chunk.set_data(text.substr(at, kChunkBytes));
      if (!writer->Write(chunk)) break;
    }
    writer->WritesDone();
    grpc::Status status = writer->Finish();
    if (!status.ok() || response.source_digest() == digest) return status;
    return grpc::Status(grpc::DATA_LOSS, "the PTX changed on its way to the daemon");
  };
}

// We never cancel, so that is a daemon on its way out. A proxy whose node has died resets the
// stream, or ends it with no status.
bool IsBrokenOff(const Ending& ending) {
  switch (ending.status.error_code()) {
    case grpc::UNAVAILABLE:
    case grpc::CANCELLED:
      return true;
    case grpc::UNKNOWN:
      return ending.request_id.empty();
    case grpc::INTERNAL:
      return ending.request_id.empty() &&
             absl::StrContains(ending.status.error_message(), "RST_STREAM");
    default:
      return false;
  }
}

Error Failure(const Connection& connection, const Ending& ending) {
  Error error = ToError(connection.address, ending.status);
  if (error.kind == ErrorKind::kInternal && !ending.request_id.empty()) {
    error.message += Printable(" (request " + ending.request_id + ")");
  }
  return error;
}

}  // namespace

std::optional<Error> Persist(Connector& connector, const Source* source, Length length,
                             const Attempt& attempt) {
  const bool brief = length == Length::kBrief;
  const std::chrono::seconds limit =
      brief ? connector.answer_limit() : connector.settings().timeout;
  std::optional<Clock::time_point> overloaded_since;
  bool reread_credentials = false;
  for (int connections = 0, uploads = 0;;) {
    const auto found = connector.Get(brief ? Retries::kNone : Retries::kWithBackoff);
    if (!found.ok()) return found.error();
    const Connection& connection = **found;
    auto deadline = length == Length::kUnlimited ? Clock::time_point::max() : Clock::now() + limit;
    Ending ending = Try(connection, source, deadline, attempt);
    if (ending.status.ok()) return std::nullopt;

    if (ending.status.error_code() == grpc::NOT_FOUND && source != nullptr &&
        uploads < kMaxUploads) {
      const Result<std::string_view> text = source->text();
      if (!text.ok()) return text.error();
      deadline = Clock::now() + limit;
      ending = Try(connection, source, deadline, Upload(source->digest, *text));
      if (ending.status.ok()) {
        ++uploads;
        continue;
      }
    }
    const grpc::StatusCode code = ending.status.error_code();
    if (code == grpc::RESOURCE_EXHAUSTED && ending.retry_delay) {
      overloaded_since = overloaded_since.value_or(Clock::now());
      if (Clock::now() + *ending.retry_delay > *overloaded_since + limit) {
        return Unreachable(connection.address, "overloaded for longer than PTXD_TIMEOUT allows: " +
                                                   ending.status.error_message());
      }
      SleepAtLeast(*ending.retry_delay);
      continue;
    }
    if (code == grpc::DEADLINE_EXCEEDED && Clock::now() + kDeadlineSlack >= deadline) {
      connector.Drop(*found);
      return Unreachable(connection.address, "no answer within " + std::to_string(limit.count()) +
                                                 " s" + (brief ? "" : ", which is PTXD_TIMEOUT"));
    }
    // The token or the certificate may have been renewed since the connection was made.
    if (code == grpc::UNAUTHENTICATED && !std::exchange(reread_credentials, true)) {
      connector.Drop(*found);
      continue;
    }
    if (!IsBrokenOff(ending) && !connector.IsOrphaned(connection))
      return Failure(connection, ending);
    connector.Drop(*found);
    if (++connections == (brief ? kMaxBriefConnections : kMaxConnections)) {
      return Unreachable(connection.address, ending.status.error_message());
    }
    // The first failure is most often a connection that ended while it was idle.
    if (connections > 1) BackOff(connections - 2);
  }
}

}  // namespace ptxd::client
