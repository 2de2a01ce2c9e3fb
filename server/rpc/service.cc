#include "server/rpc/service.h"

#include <absl/strings/escaping.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <grpcpp/impl/server_callback_handlers.h>

#include <algorithm>
#include <array>
#include <deque>
#include <memory>
#include <utility>

#include "proto/target.h"
#include "server/engine/frames.h"

namespace ptxd::server {
namespace {

absl::StatusOr<cache::Key> CheckSource(std::string_view digest) {
  if (const auto source = cache::Key::FromBytes(digest)) return *source;
  return absl::InvalidArgumentError("source_digest must be the 32 bytes of a SHA-256");
}

absl::StatusOr<Variant> CheckVariant(std::string_view spelling, v1::WaveMode wave_mode) {
  const Target* target = FindTarget(spelling);
  if (target == nullptr) return absl::InvalidArgumentError(UnknownTargetMessage(spelling));
  if (!v1::WaveMode_IsValid(wave_mode)) return absl::InvalidArgumentError("unknown wave mode");
  return Variant{std::string(target->name),
                 target->wave_size == 32 ? v1::WAVE_MODE_AUTO : wave_mode};
}

absl::StatusOr<Request> CheckRequest(const v1::TranslateRequest& message) {
  const auto source = CheckSource(message.source_digest());
  if (!source.ok()) return source.status();
  auto variant = CheckVariant(message.target(), message.wave_mode());
  if (!variant.ok()) return variant.status();
  if (!v1::Linkage_IsValid(message.linkage())) return absl::InvalidArgumentError("unknown linkage");
  if (!v1::Format_IsValid(message.format())) return absl::InvalidArgumentError("unknown format");
  Request request{*source, *std::move(variant), {}, message.linkage(), message.format()};
  request.compile_ahead = message.compile_ahead();
  if (request.linkage != v1::LINKAGE_RESIDENT) {
    request.kernels.assign(message.kernels().begin(), message.kernels().end());
    std::ranges::sort(request.kernels);
    request.kernels.erase(std::ranges::unique(request.kernels).begin(), request.kernels.end());
  }
  return request;
}

absl::StatusOr<Warmup> CheckWarmup(const v1::WarmRequest& message) {
  const auto source = CheckSource(message.source_digest());
  if (!source.ok()) return source.status();
  auto variant = CheckVariant(message.target(), message.wave_mode());
  if (!variant.ok()) return variant.status();
  Warmup warmup{*source, *std::move(variant)};
  if (message.has_selection()) warmup.selection.emplace();
  v1::TranslateRequest each;
  each.set_source_digest(message.source_digest());
  each.set_target(message.target());
  each.set_wave_mode(message.wave_mode());
  for (const v1::Output& output : message.selection().outputs()) {
    each.set_linkage(output.linkage());
    *each.mutable_kernels() = output.kernels();
    auto request = CheckRequest(each);
    if (!request.ok()) return request.status();
    warmup.selection->push_back(*std::move(request));
  }
  return warmup;
}

std::deque<grpc::ByteBuffer> SerializeEach(const auto& list) {
  std::deque<grpc::ByteBuffer> messages;
  for (const auto& message : list) messages.push_back(Serialize(message));
  return messages;
}

// A slice of `owner` that keeps it alive.
grpc::Slice Lend(const cache::Blob& owner, std::string_view bytes) {
  return {const_cast<char*>(bytes.data()), bytes.size(),
          [](void* blob) { delete static_cast<cache::Blob*>(blob); }, new cache::Blob(owner)};
}

std::deque<grpc::ByteBuffer> AnswerMessages(const Engine::Answer& answer) {
  std::deque<grpc::ByteBuffer> messages;
  for (const std::string_view frame : SplitFrames(answer.frames.view())) {
    const std::array slices = {Lend(answer.frames, frame),
                               grpc::Slice(CachedSuffix().data(), CachedSuffix().size())};
    messages.emplace_back(slices.data(), messages.empty() && answer.cached ? 2 : 1);
  }
  return messages;
}

std::deque<grpc::ByteBuffer> ManifestMessages(std::string_view fingerprint,
                                              const cache::Blob& manifest) {
  // The field `data`, of the wire type that has a length.
  constexpr uint32_t kDataTag = v1::ManifestResponse::kDataFieldNumber << 3 | 2;
  std::deque<grpc::ByteBuffer> messages;
  for (size_t offset = 0; offset == 0 || offset < manifest.view().size(); offset += kChunkBytes) {
    const std::string_view data = manifest.view().substr(offset, kChunkBytes);
    v1::ManifestResponse message;
    if (offset == 0) message.set_fingerprint(fingerprint);
    std::string head = message.SerializeAsString();
    {
      google::protobuf::io::StringOutputStream stream(&head);
      google::protobuf::io::CodedOutputStream out(&stream);
      out.WriteTag(kDataTag);
      out.WriteVarint32(data.size());
    }
    const std::array slices = {grpc::Slice(head), Lend(manifest, data)};
    messages.emplace_back(slices.data(), slices.size());
  }
  return messages;
}

void Describe(Call& call, const cache::Key& source, const Variant& variant,
              std::string kernel = {}) {
  call.Describe({{"source", absl::BytesToHexString(source.view())},
                 {"target", variant.target},
                 {"kernel", std::move(kernel)}});
}

}  // namespace

template <typename Message>
void Service::Route(std::string_view method, Right needed,
                    absl::Status (Service::*handler)(const Message&, const Stream&)) {
  AddStream(method, [=, this](grpc::ByteBuffer& bytes, const Stream& stream) {
    absl::Status status = stream->call().Admit(needed);
    Message message;
    if (status.ok()) status = ParseRequest(bytes, message);
    return status.ok() ? (this->*handler)(message, stream) : status;
  });
}

Service::Service(Engine& engine, FrontDesk& desk) : RawService(kName, desk), engine_(engine) {
  Route("GetInfo", Right::kRead, &Service::GetInfo);
  Route("GetManifest", Right::kRead, &Service::GetManifest);
  Route("Translate", Right::kRead, &Service::Translate);
  Route("Warm", Right::kCompile, &Service::Warm);
  Route("GetStats", Right::kRead, &Service::GetStats);
  Route("Revalidate", Right::kRead, &Service::Revalidate);
  Route("Explain", Right::kRead, &Service::Explain);
  Route("ListUsage", Right::kCompile, &Service::ListUsage);
  Add("Upload", grpc::internal::RpcMethod::CLIENT_STREAMING,
      new grpc::internal::CallbackClientStreamingHandler<v1::Chunk, v1::UploadResponse>(
          [&engine, &desk](grpc::CallbackServerContext* context, v1::UploadResponse* response) {
            return new UploadCall(engine, desk, *context, *response);
          }));
}

absl::Status Service::GetInfo(const v1::GetInfoRequest&, const Stream& stream) {
  v1::Info info;
  info.set_fingerprint(engine_.fingerprint());
  for (const Target& target : KnownTargets()) info.add_targets(target.name);
  stream->Close({}, {Serialize(info)});
  return absl::OkStatus();
}

absl::Status Service::GetStats(const v1::GetStatsRequest&, const Stream& stream) {
  stream->Close({}, {Serialize(engine_.GetStats(stream->call().user()))});
  return absl::OkStatus();
}

absl::Status Service::GetManifest(const v1::GetManifestRequest& message, const Stream& stream) {
  const auto source = CheckSource(message.source_digest());
  if (!source.ok()) return source.status();
  engine_.GetManifest(*source, stream->call().caller(),
                      [&engine = engine_, stream](const auto& manifest) {
                        if (!manifest.ok()) return stream->Close(manifest.status());
                        stream->Close({}, ManifestMessages(engine.fingerprint(), manifest->bytes));
                      });
  return absl::OkStatus();
}

absl::Status Service::Translate(const v1::TranslateRequest& message, const Stream& stream) {
  auto request = CheckRequest(message);
  if (!request.ok()) return request.status();
  if (const auto answer = engine_.FindAnswer(*request, stream->call().user())) {
    stream->Close({}, AnswerMessages(*answer));
    return absl::OkStatus();
  }
  Describe(stream->call(), request->source, request->variant,
           request->kernels.empty() ? "" : request->kernels[0]);
  engine_.Translate(*std::move(request), stream->call().caller(), [stream](const auto& answer) {
    if (!answer.ok()) return stream->Close(answer.status());
    stream->Close({}, AnswerMessages(*answer));
  });
  return absl::OkStatus();
}

absl::Status Service::Warm(const v1::WarmRequest& message, const Stream& stream) {
  auto warmup = CheckWarmup(message);
  if (!warmup.ok()) return warmup.status();
  const auto close = [stream](const absl::Status& status) { stream->Close(status); };
  if (message.verify()) {
    engine_.VerifyWarm(*std::move(warmup), stream->call().user(), close);
    return absl::OkStatus();
  }
  Describe(stream->call(), warmup->source, warmup->variant);
  engine_.Warm(*std::move(warmup), stream->call().caller(), stream->cancelled(),
               {.progress = [stream](const auto& update) { stream->Send(Serialize(update)); },
                .done = close});
  return absl::OkStatus();
}

absl::Status Service::Revalidate(const v1::TranslateRequest& message, const Stream& stream) {
  if (const auto request = CheckRequest(message); request.ok()) {
    engine_.NoteReuse(*request, stream->call().user());
  }
  v1::RevalidateResponse response;
  response.set_fingerprint(engine_.fingerprint());
  stream->Close({}, {Serialize(response)});
  return absl::OkStatus();
}

absl::Status Service::Explain(const v1::TranslateRequest& message, const Stream& stream) {
  auto request = CheckRequest(message);
  if (!request.ok()) return request.status();
  engine_.Explain(*std::move(request), stream->call().caller(), [stream](const auto& explanations) {
    if (!explanations.ok()) return stream->Close(explanations.status());
    stream->Close({}, SerializeEach(*explanations));
  });
  return absl::OkStatus();
}

absl::Status Service::ListUsage(const v1::ListUsageRequest&, const Stream& stream) {
  const User& user = stream->call().user();
  if (user.name.empty()) {
    return absl::PermissionDeniedError(
        "ListUsage gives the caller's own uses, and with neither --tokens nor --tls-client-ca this "
        "daemon cannot tell who is calling from another host or through a proxy");
  }
  engine_.ListUsage(user, [stream](const auto& list) { stream->Close({}, SerializeEach(list)); });
  return absl::OkStatus();
}

}  // namespace ptxd::server
