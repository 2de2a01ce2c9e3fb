// bare_server FILE: answers every Translate with the file's bytes, from memory. It does as little
// as gRPC can: no parsing, no copying and no thread to wake but gRPC's own. Prints its address.
#include <grpcpp/grpcpp.h>

#include <iostream>
#include <string_view>
#include <vector>

#include "proto/ptxd.grpc.pb.h"
#include "tests/support/process.h"

namespace ptxd::test {
namespace {

constexpr size_t kChunkBytes = size_t{1} << 20;

class Call : public grpc::ServerWriteReactor<grpc::ByteBuffer> {
 public:
  explicit Call(const std::vector<grpc::Slice>& messages) : messages_(messages) { WriteNext(); }

 private:
  void WriteNext() {
    buffer_ = grpc::ByteBuffer(&messages_[next_++], 1);
    next_ < messages_.size() ? StartWrite(&buffer_) : StartWriteAndFinish(&buffer_, {}, {});
  }
  void OnWriteDone(bool ok) override { ok ? WriteNext() : Finish(grpc::Status::CANCELLED); }
  void OnDone() override { delete this; }

  const std::vector<grpc::Slice>& messages_;
  grpc::ByteBuffer buffer_;
  size_t next_ = 0;
};

class Service : public v1::Translator::WithRawCallbackMethod_Translate<v1::Translator::Service> {
 public:
  explicit Service(std::string_view bytes) {
    for (size_t offset = 0; offset < bytes.size(); offset += kChunkBytes) {
      v1::TranslateResponse message;
      message.set_data(bytes.substr(offset, kChunkBytes));
      messages_.emplace_back(message.SerializeAsString());
    }
  }

 private:
  grpc::ServerWriteReactor<grpc::ByteBuffer>* Translate(grpc::CallbackServerContext*,
                                                        const grpc::ByteBuffer*) override {
    return new Call(messages_);
  }

  std::vector<grpc::Slice> messages_;
};

}  // namespace
}  // namespace ptxd::test

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  ptxd::test::Service service(ptxd::test::ReadFile(argv[1]));
  int port = 0;
  const auto server = grpc::ServerBuilder()
                          .AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port)
                          .RegisterService(&service)
                          .BuildAndStart();
  std::cout << "127.0.0.1:" << port << std::flush;
  server->Wait();
}
