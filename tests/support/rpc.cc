#include "tests/support/rpc.h"

#include <grpcpp/grpcpp.h>

#include <future>
#include <random>
#include <stdexcept>

#include "tests/support/process.h"

namespace ptxd::test {
namespace {

constexpr size_t kChunkBytes = size_t{1} << 20;

namespace hooks = grpc::experimental;

// gRPC's own token credentials refuse a channel without TLS.
struct Bearer : hooks::ClientInterceptorFactoryInterface, hooks::Interceptor {
  explicit Bearer(std::string token) : token(std::move(token)) {}
  hooks::Interceptor* CreateClientInterceptor(hooks::ClientRpcInfo*) override {
    return new Bearer(token);
  }
  void Intercept(hooks::InterceptorBatchMethods* batch) override {
    if (batch->QueryInterceptionHookPoint(
            hooks::InterceptionHookPoints::PRE_SEND_INITIAL_METADATA)) {
      batch->GetSendInitialMetadata()->emplace("authorization", "Bearer " + token);
    }
    batch->Proceed();
  }

  std::string token;
};

void Require(const grpc::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.error_message());
}

template <typename Message>
grpc::Status ReadAll(std::unique_ptr<grpc::ClientReader<Message>> reader, auto take) {
  for (Message message; reader->Read(&message);) take(message);
  return reader->Finish();
}

}  // namespace

v1::TranslateRequest MakeRequest(std::string_view digest, std::string_view target,
                                 const std::vector<std::string>& kernels) {
  v1::TranslateRequest request;
  request.set_source_digest(digest);
  request.set_target(target);
  request.mutable_kernels()->Add(kernels.begin(), kernels.end());
  return request;
}

Rpc::Rpc(const std::string& address, const RpcOptions& options) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  const auto read = [](const std::string& path) { return path.empty() ? "" : ReadFile(path); };
  const auto credentials =
      options.ca.empty()
          ? grpc::InsecureChannelCredentials()
          : grpc::SslCredentials({read(options.ca), read(options.key), read(options.cert)});
  std::vector<std::unique_ptr<hooks::ClientInterceptorFactoryInterface>> interceptors;
  if (!options.token.empty()) interceptors.push_back(std::make_unique<Bearer>(options.token));
  channel_ = hooks::CreateCustomChannelWithInterceptors(address, credentials, arguments,
                                                        std::move(interceptors));
  stub_ = v1::Translator::NewStub(channel_);
}

std::string Rpc::Upload(std::string_view source) {
  grpc::ClientContext context;
  v1::UploadResponse response;
  const auto writer = stub_->Upload(&context, &response);
  v1::Chunk chunk;
  for (size_t offset = 0; offset < source.size(); offset += kChunkBytes) {
    chunk.set_data(source.substr(offset, kChunkBytes));
    if (!writer->Write(chunk)) break;
  }
  writer->WritesDone();
  Require(writer->Finish());
  return response.source_digest();
}

Reply<v1::Manifest> Rpc::GetManifest(std::string_view digest) {
  grpc::ClientContext context;
  v1::GetManifestRequest request;
  request.set_source_digest(digest);
  Reply<v1::Manifest> reply;
  std::string bytes;
  reply.status = ReadAll(stub_->GetManifest(&context, request),
                         [&](const v1::ManifestResponse& part) { bytes += part.data(); });
  if (!reply.message.ParseFromString(bytes))
    throw std::runtime_error("the manifest does not parse");
  return reply;
}

Reply<v1::TranslateResponse> Rpc::Translate(const v1::TranslateRequest& request,
                                            grpc::ClientContext* context) {
  grpc::ClientContext own;
  Reply<v1::TranslateResponse> reply;
  reply.status = ReadAll(stub_->Translate(context ? context : &own, request),
                         [&](v1::TranslateResponse& part) {
                           reply.message.mutable_data()->append(part.data());
                           part.clear_data();
                           reply.message.MergeFrom(part);
                         });
  return reply;
}

Reply<v1::WarmProgress> Rpc::Warm(std::string_view digest, std::string_view target,
                                  grpc::ClientContext* context) {
  grpc::ClientContext own;
  v1::WarmRequest request;
  request.set_source_digest(digest);
  request.set_target(target);
  Reply<v1::WarmProgress> reply;
  reply.status =
      ReadAll(stub_->Warm(context ? context : &own, request), [&](v1::WarmProgress& part) {
        part.set_compiled(part.compiled() + reply.message.compiled());
        part.set_cached(part.cached() + reply.message.cached());
        reply.message.MergeFrom(part);
      });
  return reply;
}

v1::Stats Rpc::Stats() {
  grpc::ClientContext context;
  v1::Stats stats;
  Require(stub_->GetStats(&context, {}, &stats));
  return stats;
}

void UploadALibrary(const std::string& address) {
  std::string noise(8 << 20, '\0');
  std::minstd_rand random;
  for (char& byte : noise) byte = static_cast<char>('0' + random() % 200);
  std::vector<std::future<void>> clients(4);
  for (size_t i = 0; i < clients.size(); ++i) {
    clients[i] = std::async(std::launch::async, [&, i] {
      Rpc rpc(address);
      for (size_t size = (i + 1) * 250'000; size < noise.size(); size += 1'000'000) {
        Require(rpc.GetManifest(rpc.Upload(std::string_view(noise).substr(0, size))).status);
      }
    });
  }
  for (std::future<void>& client : clients) client.get();
}

}  // namespace ptxd::test
