// A hit beside a bare gRPC server that returns as many bytes from memory, and the idle daemon's
// memory. A scripted worker makes outputs of the sizes wanted; a hit never reaches a worker.
#include <grpcpp/grpcpp.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/daemon.h"
#include "tests/support/process.h"
#include "tests/support/rpc.h"

namespace ptxd::test {
namespace {

constexpr size_t kChunkBytes = size_t{1} << 20;
constexpr int kWorkers = 2;

struct Size {
  const char* name;
  size_t bytes;
  int calls;
};
constexpr Size kSizes[] = {
    {"4 KB", 4 << 10, 800}, {"256 KB", 256 << 10, 400}, {"8 MB", 8 << 20, 40}};

// As little as gRPC can do: no parsing, no copying and no thread to wake but gRPC's own.
class BareService
    : public v1::Translator::WithRawCallbackMethod_Translate<v1::Translator::Service> {
 public:
  explicit BareService(size_t size) {
    for (size_t offset = 0; offset < size; offset += kChunkBytes) {
      v1::TranslateResponse message;
      message.set_data(std::string(std::min(kChunkBytes, size - offset), 'x'));
      messages_.emplace_back(message.SerializeAsString());
    }
  }

 private:
  class Call : public grpc::ServerWriteReactor<grpc::ByteBuffer> {
   public:
    explicit Call(const std::vector<grpc::Slice>& messages) : messages_(messages) {
      OnWriteDone(true);
    }

   private:
    void OnWriteDone(bool ok) override {
      if (!ok) return Finish(grpc::Status::CANCELLED);
      buffer_ = grpc::ByteBuffer(&messages_[next_++], 1);
      next_ < messages_.size() ? StartWrite(&buffer_) : StartWriteAndFinish(&buffer_, {}, {});
    }
    void OnDone() override { delete this; }

    const std::vector<grpc::Slice>& messages_;
    grpc::ByteBuffer buffer_;
    size_t next_ = 0;
  };

  grpc::ServerWriteReactor<grpc::ByteBuffer>* Translate(grpc::CallbackServerContext*,
                                                        const grpc::ByteBuffer*) override {
    return new Call(messages_);
  }

  std::vector<grpc::Slice> messages_;
};

void ServeBare(size_t size) {
  BareService service(size);
  int port = 0;
  const auto server = grpc::ServerBuilder()
                          .AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port)
                          .RegisterService(&service)
                          .BuildAndStart();
  std::printf("127.0.0.1:%d", port);
  std::fflush(stdout);
  server->Wait();
}

double TimeCall(Rpc& rpc, const v1::TranslateRequest& request, size_t size) {
  const auto start = std::chrono::steady_clock::now();
  grpc::ClientContext context;
  const auto reader = rpc.stub().Translate(&context, request);
  for (v1::TranslateResponse message; reader->Read(&message);) size -= message.data().size();
  if (!reader->Finish().ok() || size != 0) throw std::runtime_error("a call failed");
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

double Median(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

v1::TranslateRequest RequestOf(Rpc& daemon, const Size& size) {
  return MakeRequest(daemon.Upload("kernel k size=" + std::to_string(size.bytes)));
}

void Compare(Rpc& daemon, const Size& size, const char* workers) {
  const v1::TranslateRequest request = RequestOf(daemon, size);
  const auto hit = daemon.Translate(request);
  if (!hit->header().cached()) throw std::runtime_error("not a hit");
  const size_t bytes = hit->data().size();
  const Process server({"/proc/self/exe", std::to_string(bytes)});
  Eventually([&] { return !server.out().empty(); });
  Rpc bare(server.out());

  // In turns, so that both see the same machine.
  std::vector<double> hit_times;
  std::vector<double> bare_times;
  for (int i = 0; i < size.calls; ++i) {
    hit_times.push_back(TimeCall(daemon, request, bytes));
    bare_times.push_back(TimeCall(bare, request, bytes));
  }
  std::printf("%-8s %-8s %10.0f %10.0f %7.2fx\n", size.name, workers, Median(hit_times),
              Median(bare_times), Median(hit_times) / Median(bare_times));
}

double ResidentMegabytes(pid_t pid) {
  double total_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/" + std::to_string(pid) + "/statm") >> total_pages >> resident_pages;
  return resident_pages * getpagesize() / 1e6;
}

void Run() {
  Daemon daemon({"--listen", "127.0.0.1:0", "--workers", std::to_string(kWorkers), "--worker-path",
                 "server/testing/fake_worker"});
  Rpc rpc(daemon.address());
  const double at_start = ResidentMegabytes(daemon.process().pid());
  for (const Size& size : kSizes) rpc.Translate(RequestOf(rpc, size));

  std::printf("Median of a call over loopback TCP. The ratio must be at most 2.\n");
  std::printf("%-8s %-8s %10s %10s %8s\n", "size", "workers", "hit, us", "bare, us", "ratio");
  for (const Size& size : kSizes) Compare(rpc, size, "idle");
  std::this_thread::sleep_for(std::chrono::milliseconds(1500));
  const double after_hits = ResidentMegabytes(daemon.process().pid());

  const TempDir gates;
  std::string script;
  for (int i = 0; i < kWorkers; ++i) {
    WriteFile(gates / std::to_string(i), "");
    script += "kernel k" + std::to_string(i) + " spin gate=" + gates / std::to_string(i) + "\n";
  }
  grpc::ClientContext endless;
  const auto reader = rpc.stub().Translate(&endless, MakeRequest(rpc.Upload(script)));
  for (int i = 0; i < kWorkers; ++i) {
    if (!Eventually(
            [&] { return std::filesystem::exists(gates / (std::to_string(i) + ".reached")); })) {
      throw std::runtime_error("a worker stayed idle");
    }
  }
  for (const Size& size : kSizes) Compare(rpc, size, "busy");
  endless.TryCancel();
  reader->Finish();
  std::printf(
      "Idle daemon: %.0f MB at start, %.0f MB after the hits, %.2f of the 150 MB allowed.\n",
      at_start, after_hits, after_hits / 150);
}

}  // namespace
}  // namespace ptxd::test

int main(int argc, char** argv) try {
  argc == 2 ? ptxd::test::ServeBare(std::stoul(argv[1])) : ptxd::test::Run();
} catch (const std::exception& error) {
  // Catching unwinds the stack, which ends the servers.
  std::fprintf(stderr, "hit: %s\n", error.what());
  return 1;
}
