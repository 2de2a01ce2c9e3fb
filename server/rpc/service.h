// ptxd.v1.Translator: checks each request and hands it to the engine.
#pragma once

#include "proto/ptxd.grpc.pb.h"
#include "server/engine/engine.h"
#include "server/rpc/calls.h"

namespace ptxd::server {

// The streams of replies are raw, so that stored bytes go out as they are.
using ServiceBase = v1::Translator::WithCallbackMethod_GetInfo<
    v1::Translator::WithCallbackMethod_Upload<v1::Translator::WithRawCallbackMethod_GetManifest<
        v1::Translator::WithRawCallbackMethod_Translate<
            v1::Translator::WithRawCallbackMethod_Warm<v1::Translator::WithCallbackMethod_GetStats<
                v1::Translator::WithCallbackMethod_Revalidate<
                    v1::Translator::WithRawCallbackMethod_Explain<
                        v1::Translator::WithRawCallbackMethod_ListUsage<
                            v1::Translator::Service>>>>>>>>>;

class Service final : public ServiceBase {
 public:
  Service(Engine& engine, FrontDesk& desk) : engine_(engine), desk_(desk) {}

 private:
  using Context = grpc::CallbackServerContext;
  using RawReactor = grpc::ServerWriteReactor<grpc::ByteBuffer>;

  grpc::ServerUnaryReactor* GetInfo(Context* context, const v1::GetInfoRequest* request,
                                    v1::Info* response) override;
  grpc::ServerReadReactor<v1::Chunk>* Upload(Context* context,
                                             v1::UploadResponse* response) override;
  RawReactor* GetManifest(Context* context, const grpc::ByteBuffer* bytes) override;
  RawReactor* Translate(Context* context, const grpc::ByteBuffer* bytes) override;
  RawReactor* Warm(Context* context, const grpc::ByteBuffer* bytes) override;
  grpc::ServerUnaryReactor* GetStats(Context* context, const v1::GetStatsRequest* request,
                                     v1::Stats* response) override;
  grpc::ServerUnaryReactor* Revalidate(Context* context, const v1::TranslateRequest* request,
                                       v1::RevalidateResponse* response) override;
  RawReactor* Explain(Context* context, const grpc::ByteBuffer* bytes) override;
  RawReactor* ListUsage(Context* context, const grpc::ByteBuffer* bytes) override;

  template <typename Message, typename Handler>
  RawReactor* Stream(Context& context, std::string_view method, Right needed,
                     const grpc::ByteBuffer& bytes, Handler handler);
  grpc::ServerUnaryReactor* AnswerNow(Context& context, std::string_view method,
                                      absl::FunctionRef<void()> fill);

  Engine& engine_;
  FrontDesk& desk_;
};

}  // namespace ptxd::server
