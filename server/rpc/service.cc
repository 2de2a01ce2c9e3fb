#include "server/rpc/service.h"

#include <absl/strings/escaping.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <array>
#include <deque>
#include <memory>
#include <utility>

#include "proto/target.h"
#include "server/engine/frames.h"

namespace ptxd::server {
namespace {

absl::StatusOr<Variant> CheckVariant(std::string_view spelling, v1::WaveMode wave_mode) {
  const Target* target = FindTarget(spelling);
  if (target == nullptr) return absl::InvalidArgumentError(UnknownTargetMessage(spelling));
  if (!v1::WaveMode_IsValid(wave_mode)) return absl::InvalidArgumentError("unknown wave mode");
  return Variant{std::string(target->name),
                 target->wave_size() == 32 ? v1::WAVE_MODE_AUTO : wave_mode};
}

absl::StatusOr<Request> CheckRequest(const cache::Key& source,
                                     const v1::TranslateRequest& message) {
  auto variant = CheckVariant(message.target(), message.wave_mode());
  if (!variant.ok()) return variant.status();
  if (!v1::Linkage_IsValid(message.linkage())) return absl::InvalidArgumentError("unknown linkage");
  if (!v1::Format_IsValid(message.format())) return absl::InvalidArgumentError("unknown format");
  Request request{source, *std::move(variant), {}, message.linkage(), message.format()};
  request.compile_ahead = message.compile_ahead();
  if (request.linkage != v1::LINKAGE_RESIDENT) {
    request.kernels.assign(message.kernels().begin(), message.kernels().end());
    std::ranges::sort(request.kernels);
    request.kernels.erase(std::ranges::unique(request.kernels).begin(), request.kernels.end());
  }
  return request;
}

absl::StatusOr<Warmup> CheckWarmup(const cache::Key& source, const v1::WarmRequest& message) {
  auto variant = CheckVariant(message.target(), message.wave_mode());
  if (!variant.ok()) return variant.status();
  Warmup warmup{source, *std::move(variant)};
  if (message.has_selection()) warmup.selection.emplace();
  v1::TranslateRequest each;
  each.set_target(message.target());
  each.set_wave_mode(message.wave_mode());
  for (const v1::Output& output : message.selection().outputs()) {
    each.set_linkage(output.linkage());
    *each.mutable_kernels() = output.kernels();
    auto request = CheckRequest(source, each);
    if (!request.ok()) return request.status();
    warmup.selection->push_back(*std::move(request));
  }
  return warmup;
}

grpc::ByteBuffer Serialize(const google::protobuf::MessageLite& message) {
  const grpc::Slice slice(message.SerializeAsString());
  return {&slice, 1};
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

// `handler` either returns an error, or sees to it that the stream is closed.
template <typename Message, typename Handler>
Service::RawReactor* Service::Stream(Context& context, std::string_view method, Right needed,
                                     const grpc::ByteBuffer& bytes, Handler handler) {
  const auto stream = ReplyStream::Create(desk_, context, method);
  const auto start = [&] {
    if (absl::Status status = stream->call().Admit(needed); !status.ok()) return status;
    Message message;
    grpc::ByteBuffer copy = bytes;
    if (!grpc::SerializationTraits<Message>::Deserialize(&copy, &message).ok()) {
      return absl::InvalidArgumentError("the request is malformed");
    }
    const auto source = cache::Key::FromBytes(message.source_digest());
    if (!source)
      return absl::InvalidArgumentError("source_digest must be the 32 bytes of a SHA-256");
    return handler(*source, message, stream);
  };
  if (const absl::Status status = start(); !status.ok()) stream->Close(status);
  return stream.get();
}

grpc::ServerUnaryReactor* Service::AnswerNow(Context& context, std::string_view method,
                                             absl::FunctionRef<void()> fill) {
  grpc::ServerUnaryReactor* reactor = context.DefaultReactor();
  reactor->Finish(desk_.Serve(context, method, Right::kRead, [&] {
    fill();
    return absl::OkStatus();
  }));
  return reactor;
}

grpc::ServerUnaryReactor* Service::GetInfo(Context* context, const v1::GetInfoRequest*,
                                           v1::Info* response) {
  return AnswerNow(*context, "GetInfo", [&] {
    response->set_fingerprint(engine_.fingerprint());
    for (const Target& target : KnownTargets()) response->add_targets(target.name);
  });
}

grpc::ServerUnaryReactor* Service::GetStats(Context* context, const v1::GetStatsRequest*,
                                            v1::Stats* response) {
  return AnswerNow(*context, "GetStats", [&] { *response = engine_.GetStats(); });
}

grpc::ServerReadReactor<v1::Chunk>* Service::Upload(Context* context,
                                                    v1::UploadResponse* response) {
  return new UploadCall(engine_, desk_, *context, *response);
}

Service::RawReactor* Service::GetManifest(Context* context, const grpc::ByteBuffer* bytes) {
  return Stream<v1::GetManifestRequest>(
      *context, "GetManifest", Right::kRead, *bytes,
      [this](const cache::Key& source, const auto&, const auto& stream) {
        engine_.GetManifest(
            source, stream->call().caller(), [&engine = engine_, stream](const auto& manifest) {
              if (!manifest.ok()) return stream->Close(manifest.status());
              stream->Close({}, ManifestMessages(engine.fingerprint(), manifest->bytes));
            });
        return absl::OkStatus();
      });
}

Service::RawReactor* Service::Translate(Context* context, const grpc::ByteBuffer* bytes) {
  return Stream<v1::TranslateRequest>(
      *context, "Translate", Right::kRead, *bytes,
      [this](const cache::Key& source, const auto& message, const auto& stream) {
        auto request = CheckRequest(source, message);
        if (!request.ok()) return request.status();
        if (const auto answer = engine_.FindAnswer(*request)) {
          stream->Close({}, AnswerMessages(*answer));
          return absl::OkStatus();
        }
        Describe(stream->call(), source, request->variant,
                 request->kernels.empty() ? "" : request->kernels[0]);
        engine_.Translate(*std::move(request), stream->call().caller(),
                          [stream](const auto& answer) {
                            if (!answer.ok()) return stream->Close(answer.status());
                            stream->Close({}, AnswerMessages(*answer));
                          });
        return absl::OkStatus();
      });
}

Service::RawReactor* Service::Warm(Context* context, const grpc::ByteBuffer* bytes) {
  return Stream<v1::WarmRequest>(
      *context, "Warm", Right::kCompile, *bytes,
      [this](const cache::Key& source, const auto& message, const auto& stream) {
        auto warmup = CheckWarmup(source, message);
        if (!warmup.ok()) return warmup.status();
        Describe(stream->call(), source, warmup->variant);
        engine_.Warm(*std::move(warmup), stream->call().caller(), stream->cancelled(),
                     {.progress = [stream](const auto& update) { stream->Send(Serialize(update)); },
                      .done = [stream](const auto& status) { stream->Close(status); }});
        return absl::OkStatus();
      });
}

grpc::ServerUnaryReactor* Service::Revalidate(Context* context, const v1::TranslateRequest* message,
                                              v1::RevalidateResponse* response) {
  return AnswerNow(*context, "Revalidate", [&] {
    if (const auto source = cache::Key::FromBytes(message->source_digest())) {
      if (const auto request = CheckRequest(*source, *message); request.ok()) {
        engine_.NoteReuse(*request);
      }
    }
    response->set_fingerprint(engine_.fingerprint());
  });
}

Service::RawReactor* Service::Explain(Context* context, const grpc::ByteBuffer* bytes) {
  return Stream<v1::TranslateRequest>(
      *context, "Explain", Right::kRead, *bytes,
      [this](const cache::Key& source, const auto& message, const auto& stream) {
        auto request = CheckRequest(source, message);
        if (!request.ok()) return request.status();
        engine_.Explain(*std::move(request), stream->call().caller(),
                        [stream](const auto& explanations) {
                          if (!explanations.ok()) return stream->Close(explanations.status());
                          stream->Close({}, SerializeEach(*explanations));
                        });
        return absl::OkStatus();
      });
}

Service::RawReactor* Service::ListUsage(Context* context, const grpc::ByteBuffer*) {
  const auto stream = ReplyStream::Create(desk_, *context, "ListUsage");
  if (const absl::Status status = stream->call().Admit(Right::kCompile); !status.ok()) {
    stream->Close(status);
  } else {
    engine_.ListUsage([stream](const auto& list) { stream->Close({}, SerializeEach(list)); });
  }
  return stream.get();
}

}  // namespace ptxd::server
