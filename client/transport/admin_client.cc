#include "client/transport/admin_client.h"

#include <grpcpp/grpcpp.h>

#include <utility>

#include "client/common/diagnostics.h"
#include "client/common/text.h"
#include "client/transport/connector.h"
#include "proto/admin.grpc.pb.h"

namespace ptxd::client {
namespace {

using Stub = v1::Admin::Stub;

// Terminals obey control characters beyond ASCII too, and no PTX name goes there. Protobuf carries
// only UTF-8.
std::string Ascii(std::string_view text) {
  std::string ascii;
  for (const char& c : text) {
    c >= ' ' && c < 0x7f ? ascii += c : ascii += "\\x" + ToHex({&c, 1});
  }
  return ascii;
}

v1::Selection ToMessage(const Selection& selection) {
  v1::Selection message;
  for (const std::string& key : selection.keys) message.add_keys(Ascii(key));
  for (const std::string& source : selection.sources) message.add_sources(Ascii(source));
  for (const uint32_t kind : selection.kinds) message.add_kinds(static_cast<v1::Label::Kind>(kind));
  for (const std::string& target : selection.targets) message.add_targets(target);
  for (const std::string& kernel : selection.kernels) message.add_kernels(Ascii(kernel));
  for (const std::string& start : selection.fingerprints) message.add_fingerprints(Ascii(start));
  for (const std::string& tenant : selection.tenants) message.add_tenants(Ascii(tenant));
  message.set_stale(selection.stale);
  message.set_pinned(selection.pinned);
  if (selection.unused_for) message.set_unused_for(*selection.unused_for);
  message.set_all(selection.all);
  return message;
}

CacheEntry FromMessage(const v1::Entry& entry) {
  const v1::Label& label = entry.label();
  return {.key = ToHex(entry.key()),
          .size = entry.size(),
          .last_used = entry.has_last_used() ? std::optional(entry.last_used()) : std::nullopt,
          .pinned = entry.pinned(),
          .kind = static_cast<uint32_t>(label.kind()),
          .source = ToHex(label.source_digest()),
          .fingerprint = Ascii(label.fingerprint()),
          .target = Ascii(label.target()),
          .wave_mode = static_cast<uint32_t>(label.wave_mode()),
          .linkage = static_cast<uint32_t>(label.linkage()),
          .format = static_cast<uint32_t>(label.format()),
          .kernel = Ascii(label.kernel()),
          .sha256 = ToHex(entry.sha256()),
          .tenant = Ascii(label.tenant())};
}

std::optional<Error> Call(Connector& connector,
                          const std::function<grpc::Status(Stub&, grpc::ClientContext&)>& call) {
  if (connector.settings().servers.size() > 1) {
    return Error{ErrorKind::kInvalidArgument,
                 "each daemon has its own cache: name one of them with --server"};
  }
  const auto found = connector.Get();
  if (!found.ok()) return found.error();
  const Connection& connection = **found;
  grpc::ClientContext context;
  connection.Prepare(context);
  Stub stub(connection.channel);
  const grpc::Status status = call(stub, context);
  switch (status.error_code()) {
    case grpc::OK:
      return std::nullopt;
    case grpc::UNIMPLEMENTED:
      return Error{ErrorKind::kRefused, "the daemon at " + Printable(connection.address) +
                                            " is too old for this command"};
    case grpc::UNAVAILABLE:
    case grpc::CANCELLED:
      return Unreachable(connection.address, status.error_message());
    default:
      return ToError(connection.address, status);
  }
}

Result<Change> CallForChange(Connector& connector, const auto& call) {
  v1::Change change;
  const auto error = Call(connector, [&](Stub& stub, grpc::ClientContext& context) {
    return call(stub, context, change);
  });
  if (error) return *error;
  return Change{change.selected(),
                change.changed(),
                change.bytes(),
                {change.unmatched().begin(), change.unmatched().end()},
                change.pinned(),
                change.objects(),
                change.unlabelled_objects()};
}

}  // namespace

AdminClient::AdminClient(Settings settings, const std::string& root)
    : connector_(std::make_unique<Connector>(std::move(settings), root + "/bin/ptxd")) {}

AdminClient::~AdminClient() = default;

std::optional<Error> AdminClient::List(const Selection& selection, uint64_t limit, bool with_sha256,
                                       const std::function<void(const CacheEntry&)>& take) {
  v1::ListRequest request;
  *request.mutable_selection() = ToMessage(selection);
  request.set_limit(limit);
  request.set_with_sha256(with_sha256);
  return Call(*connector_, [&](Stub& stub, grpc::ClientContext& context) {
    const auto reader = stub.List(&context, request);
    for (v1::ListResponse message; reader->Read(&message);) {
      for (const v1::Entry& entry : message.entries()) take(FromMessage(entry));
    }
    return reader->Finish();
  });
}

Result<Change> AdminClient::SetPinned(const Selection& selection, bool pinned) {
  const v1::Selection request = ToMessage(selection);
  return CallForChange(*connector_, [&](Stub& stub, auto& context, v1::Change& change) {
    return pinned ? stub.Pin(&context, request, &change) : stub.Unpin(&context, request, &change);
  });
}

Result<Change> AdminClient::Evict(const Selection& selection, bool shared) {
  v1::EvictRequest request;
  *request.mutable_selection() = ToMessage(selection);
  request.set_shared(shared);
  return CallForChange(*connector_, [&](Stub& stub, auto& context, v1::Change& change) {
    return stub.Evict(&context, request, &change);
  });
}

Result<Verification> AdminClient::Verify(const Selection& selection) {
  Verification totals;
  const auto error = Call(*connector_, [&](Stub& stub, grpc::ClientContext& context) {
    const auto reader = stub.Verify(&context, ToMessage(selection));
    for (v1::VerifyResponse message; reader->Read(&message);) {
      totals.sound += message.sound();
      totals.bytes += message.bytes();
      totals.rebuilt |= message.rebuilt();
      totals.lost += message.lost();
      for (const v1::Entry& entry : message.damaged()) totals.damaged.push_back(FromMessage(entry));
    }
    return reader->Finish();
  });
  if (error) return *error;
  return totals;
}

Result<BackupTotals> AdminClient::Backup(const Selection& selection, const Sink& sink) {
  BackupTotals totals;
  std::optional<Error> ours;
  const auto error = Call(*connector_, [&](Stub& stub, grpc::ClientContext& context) {
    const auto reader = stub.Backup(&context, ToMessage(selection));
    for (v1::BackupResponse message; reader->Read(&message);) {
      if (!ours && (ours = sink(message.data()))) context.TryCancel();
      totals.bytes += message.data().size();
      totals.entries += message.entries();
      totals.skipped += message.skipped();
    }
    return reader->Finish();
  });
  if (ours || error) return ours ? *ours : *error;
  return totals;
}

Result<RestoreTotals> AdminClient::Restore(bool dry_run, const Source& source) {
  v1::RestoreResponse totals;
  std::optional<Error> ours;
  const auto error = Call(*connector_, [&](Stub& stub, grpc::ClientContext& context) {
    const auto writer = stub.Restore(&context, &totals);
    v1::RestoreRequest request;
    request.set_dry_run(dry_run);
    do {
      Result<std::string> chunk = source();
      if (!chunk.ok()) ours = chunk.error();
      request.set_data(chunk.ok() ? std::move(*chunk) : "");
    } while (!request.data().empty() && writer->Write(request));
    writer->WritesDone();
    return writer->Finish();
  });
  if (ours || error) return ours ? *ours : *error;
  return RestoreTotals{totals.entries(),   totals.restored(),   totals.present(),
                       totals.too_large(), totals.not_pinned(), totals.evictions(),
                       totals.not_kept()};
}

}  // namespace ptxd::client
