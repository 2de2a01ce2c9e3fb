#include "client/transport/grpc_transport.h"

#include <grpcpp/grpcpp.h>

#include <chrono>
#include <string_view>

#include "client/common/diagnostics.h"
#include "client/sdk/ptxd.h"
#include "client/transport/connector.h"
#include "proto/ptxd.grpc.pb.h"

namespace ptxd::client {
namespace {

using Stub = v1::Translator::Stub;

static_assert(+v1::WAVE_MODE_PAIRED == PTXD_WAVE_MODE_PAIRED &&
              +v1::WAVE_MODE_SPARSE == PTXD_WAVE_MODE_SPARSE &&
              +v1::LINKAGE_IMPORTING == PTXD_LINKAGE_IMPORTING &&
              +v1::LINKAGE_RESIDENT == PTXD_LINKAGE_RESIDENT &&
              +v1::FORMAT_LLVM == PTXD_FORMAT_LLVM && +v1::FORMAT_ASM == PTXD_FORMAT_ASM);

constexpr size_t kChunkBytes = 1 << 20;
constexpr int kMaxConnections = 4;
// A small cache can evict a source between its upload and its use.
constexpr int kMaxUploads = 3;
// The daemon has its own copy of a deadline, and may end the call a moment before ours passes.
constexpr std::chrono::milliseconds kDeadlineSlack(500);

void Append(std::vector<Diagnostic>& list,
            const google::protobuf::RepeatedPtrField<v1::Diagnostic>& messages) {
  for (const v1::Diagnostic& d : messages) {
    list.push_back(
        {d.line(), d.column(), d.message(), d.excerpt(), d.excerpt_column(), d.hint(), d.cause()});
  }
}

void Append(std::vector<KernelFailure>& list,
            const google::protobuf::RepeatedPtrField<v1::KernelFailure>& messages) {
  for (const v1::KernelFailure& failure : messages) {
    Append(list.emplace_back(failure.kernel()).diagnostics, failure.diagnostics());
  }
}

void Fill(Manifest& manifest, const v1::Manifest& message) {
  Append(manifest.diagnostics, message.diagnostics());
  for (const v1::Manifest::Kernel& kernel : message.kernels()) {
    const bool resident = kernel.diagnostics().empty() && message.has_resident_unit() &&
                          kernel.unit() == message.resident_unit();
    Append(manifest.kernels.emplace_back(kernel.name(), kernel.unit(), resident).diagnostics,
           kernel.diagnostics());
  }
  for (const v1::Manifest::Variable& variable : message.variables()) {
    manifest.variables.push_back({variable.name(), variable.size(), variable.managed()});
  }
  manifest.has_resident_unit = message.has_resident_unit();
  manifest.ptx_version = message.ptx_version();
  manifest.sm_version = message.sm_version();
}

template <typename Response>
grpc::Status ReadAll(std::unique_ptr<grpc::ClientReader<Response>> reader, auto take) {
  for (Response response; reader->Read(&response);) take(response);
  return reader->Finish();
}

// Protobuf carries only UTF-8 here, and no PTX name goes beyond ASCII.
void AddKernels(auto& message, const std::vector<std::string>& kernels) {
  for (const std::string& kernel : kernels) {
    std::string& name = *message.add_kernels();
    for (const char c : kernel) name += c > 0 ? c : '?';
  }
}

v1::TranslateRequest ToMessage(const Source& source, const TranslateRequest& request) {
  v1::TranslateRequest message;
  message.set_source_digest(source.digest);
  message.set_target(request.target);
  AddKernels(message, request.kernels);
  message.set_wave_mode(static_cast<v1::WaveMode>(request.wave_mode));
  message.set_linkage(static_cast<v1::Linkage>(request.linkage));
  message.set_format(static_cast<v1::Format>(request.format));
  message.set_compile_ahead(request.compile_ahead);
  return message;
}

void SetLimit(grpc::ClientContext& context, std::chrono::seconds limit) {
  context.set_deadline(std::chrono::system_clock::now() + limit);
}

grpc::Status Upload(Stub& stub, const std::string& digest, std::string_view text,
                    std::chrono::seconds limit) {
  grpc::ClientContext context;
  SetLimit(context, limit);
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
  return {grpc::DATA_LOSS, "the PTX changed on its way to the daemon"};
}

ErrorKind KindOf(grpc::StatusCode code) {
  switch (code) {
    case grpc::INVALID_ARGUMENT:
      return ErrorKind::kInvalidArgument;
    case grpc::OUT_OF_RANGE:
      return ErrorKind::kRefused;
    default:
      return ErrorKind::kInternal;
  }
}

// How long a call may take.
enum class Length : uint8_t {
  // One try, with no more time than a first answer has.
  kBrief,
  // Up to the timeout of the settings.
  kCompile,
  kUnlimited,
};

// Runs `attempt(stub, context, result)` until it ends for a reason that trying again cannot mend.
template <typename T>
Result<T> Call(Connector& connector, const Source* source, auto attempt,
               Length length = Length::kCompile) {
  const bool brief = length == Length::kBrief;
  const std::chrono::seconds limit =
      brief ? connector.answer_limit() : connector.settings().timeout;
  for (int connections = 0, uploads = 0;;) {
    const auto connection = connector.Get(brief ? Retries::kNone : Retries::kWithBackoff);
    if (!connection.ok()) return connection.error();
    Stub& stub = *(*connection)->stub;
    grpc::ClientContext context;
    if (length != Length::kUnlimited) SetLimit(context, limit);
    T result;
    grpc::Status status = attempt(stub, context, result);
    if (status.ok()) return result;

    if (status.error_code() == grpc::NOT_FOUND && source != nullptr && uploads++ < kMaxUploads) {
      const Result<std::string_view> text = source->text();
      if (!text.ok()) return text.error();
      status = Upload(stub, source->digest, *text, limit);
      if (status.ok()) continue;
    }
    // The daemon also gives that code, for a worker that passes its own limit.
    if (status.error_code() == grpc::DEADLINE_EXCEEDED &&
        std::chrono::system_clock::now() + kDeadlineSlack >= context.deadline()) {
      connector.Drop(*connection);
      return Unreachable((*connection)->address, "no answer within " +
                                                     std::to_string(limit.count()) + " s" +
                                                     (brief ? "" : ", which is PTXD_TIMEOUT"));
    }
    // We never cancel, so that too is a daemon on its way out.
    if (status.error_code() != grpc::UNAVAILABLE && status.error_code() != grpc::CANCELLED) {
      return Error{KindOf(status.error_code()), Printable(status.error_message())};
    }
    connector.Drop(*connection);
    if (++connections == kMaxConnections) {
      return Unreachable((*connection)->address, status.error_message());
    }
    // The first failure is most often a connection that ended while it was idle.
    if (connections > 1) BackOff(connections - 2);
  }
}

}  // namespace

GrpcTransport::GrpcTransport(Settings settings, const std::string& root)
    : connector_(std::make_unique<Connector>(std::move(settings), root + "/bin/ptxd")) {}

GrpcTransport::~GrpcTransport() = default;

Result<Manifest> GrpcTransport::GetManifest(const Source& source) {
  v1::GetManifestRequest request;
  request.set_source_digest(source.digest);
  return Call<Manifest>(
      *connector_, &source, [&](Stub& stub, grpc::ClientContext& context, Manifest& manifest) {
        std::string bytes;
        grpc::Status status =
            ReadAll(stub.GetManifest(&context, request), [&](const v1::ManifestResponse& part) {
              manifest.fingerprint += part.fingerprint();
              bytes += part.data();
            });
        if (!status.ok()) return status;
        v1::Manifest message;
        if (!message.ParseFromString(bytes)) {
          return grpc::Status(grpc::DATA_LOSS, "the daemon sent a damaged manifest");
        }
        Fill(manifest, message);
        return status;
      });
}

Result<Translation> GrpcTransport::Translate(const Source& source,
                                             const TranslateRequest& request) {
  const v1::TranslateRequest message = ToMessage(source, request);
  return Call<Translation>(
      *connector_, &source, [&](Stub& stub, grpc::ClientContext& context, Translation& result) {
        uint64_t size = 0;
        grpc::Status status =
            ReadAll(stub.Translate(&context, message), [&](const v1::TranslateResponse& part) {
              if (part.has_header()) {
                result.fingerprint = part.header().fingerprint();
                result.cached = part.header().cached();
                result.kernels_translated = part.header().kernels_translated();
                size = part.header().size();
              }
              Append(result.diagnostics, part.diagnostics());
              Append(result.failures, part.failures());
              result.data += part.data();
            });
        if (!status.ok() || result.data.size() == size) return status;
        return grpc::Status(grpc::DATA_LOSS, "the daemon sent an incomplete output");
      });
}

Result<std::string> GrpcTransport::Revalidate(const Source& source,
                                              const TranslateRequest& request) {
  const auto attempt = [&](Stub& stub, grpc::ClientContext& context, std::string& fingerprint) {
    v1::RevalidateResponse response;
    grpc::Status status = stub.Revalidate(&context, ToMessage(source, request), &response);
    fingerprint = response.fingerprint();
    return status;
  };
  return Call<std::string>(*connector_, &source, attempt, Length::kBrief);
}

Result<WarmProgress> GrpcTransport::Warm(const Source& source, const WarmRequest& request,
                                         const std::function<void(const WarmProgress&)>& observe) {
  v1::WarmRequest message;
  message.set_source_digest(source.digest);
  message.set_target(request.target);
  message.set_wave_mode(static_cast<v1::WaveMode>(request.wave_mode));
  if (request.outputs) {
    v1::WarmRequest::Selection& selection = *message.mutable_selection();
    for (const Output& output : *request.outputs) {
      v1::Output& added = *selection.add_outputs();
      added.set_linkage(static_cast<v1::Linkage>(output.linkage));
      AddKernels(added, output.kernels);
    }
  }
  const auto attempt = [&](Stub& stub, grpc::ClientContext& context, WarmProgress& total) {
    return ReadAll(stub.Warm(&context, message), [&](const v1::WarmProgress& part) {
      total.kernels += part.kernels();
      total.compiled += part.compiled();
      total.cached += part.cached();
      Append(total.diagnostics, part.diagnostics());
      Append(total.failures, part.failures());
      observe(total);
    });
  };
  return Call<WarmProgress>(*connector_, &source, attempt, Length::kUnlimited);
}

Result<std::vector<Explanation>> GrpcTransport::Explain(const Source& source,
                                                        const TranslateRequest& request) {
  using List = std::vector<Explanation>;
  return Call<List>(*connector_, &source, [&](Stub& stub, grpc::ClientContext& context, List& all) {
    return ReadAll(stub.Explain(&context, ToMessage(source, request)),
                   [&](const v1::Explanation& part) {
                     Explanation& one = all.emplace_back();
                     Append(one.diagnostics, part.diagnostics());
                     one.kernel = part.kernel();
                     one.verdict = static_cast<Explanation::Verdict>(part.verdict());
                     if (part.has_stored_target()) one.stored_target = part.stored_target();
                     if (part.has_stored_wave_mode())
                       one.stored_wave_mode = part.stored_wave_mode();
                     if (part.has_stored_fingerprint())
                       one.stored_fingerprint = part.stored_fingerprint();
                   });
  });
}

Result<std::vector<Usage>> GrpcTransport::ListUsage() {
  using List = std::vector<Usage>;
  return Call<List>(*connector_, nullptr, [](Stub& stub, grpc::ClientContext& context, List& all) {
    return ReadAll(stub.ListUsage(&context, {}), [&](const v1::Usage& part) {
      Usage& one =
          all.emplace_back(part.source_digest(), part.wave_mode(), std::nullopt, part.uses());
      if (!part.has_output()) return;
      const auto& kernels = part.output().kernels();
      one.output.emplace(part.output().linkage()).kernels.assign(kernels.begin(), kernels.end());
    });
  });
}

Result<DaemonInfo> GrpcTransport::GetInfo() {
  const auto connection = connector_->Get();
  if (!connection.ok()) return connection.error();
  const v1::Info& info = (*connection)->info;
  return DaemonInfo{(*connection)->address,
                    std::string(info.fingerprint()),
                    {info.targets().begin(), info.targets().end()}};
}

Result<Stats> GrpcTransport::GetStats() {
  return Call<Stats>(
      *connector_, nullptr, [](Stub& stub, grpc::ClientContext& context, Stats& all) {
        v1::Stats message;
        grpc::Status status = stub.GetStats(&context, {}, &message);
        const google::protobuf::Descriptor& type = *v1::Stats::descriptor();
        for (int i = 0; i < type.field_count(); ++i) {
          const google::protobuf::FieldDescriptor* field = type.field(i);
          if (field->cpp_type() == field->CPPTYPE_UINT64 && !field->is_repeated()) {
            all.emplace_back(field->name(), v1::Stats::GetReflection()->GetUInt64(message, field));
          }
        }
        return status;
      });
}

}  // namespace ptxd::client
