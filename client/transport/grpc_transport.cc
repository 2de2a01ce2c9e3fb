#include "client/transport/grpc_transport.h"

#include <grpcpp/grpcpp.h>

#include "client/sdk/ptxd.h"
#include "client/transport/call.h"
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

// `attempt(stub, context, result)` gets an empty result at each try.
template <typename T>
Result<T> Call(Connector& connector, const Source* source, auto attempt,
               Length length = Length::kCompile) {
  T result;
  const auto fill = [&](Stub& stub, grpc::ClientContext& context) {
    return attempt(stub, context, result = T());
  };
  if (std::optional<Error> error = Persist(connector, source, length, fill)) return *error;
  return result;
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
  message.set_verify(request.verify);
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
