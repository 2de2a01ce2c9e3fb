// A hit beside a bare gRPC server that returns as many bytes from memory, and the idle daemon's
// memory. A scripted worker makes outputs of the sizes wanted; a hit never reaches a worker.
#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <format>
#include <random>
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

struct Case {
  const char* name;
  size_t bytes;
  // Asked for in turn. With more bytes than the daemon keeps in memory, each is read from its file.
  int entries;
  int calls;
};
constexpr Case kCases[] = {{"4 KB", 4 << 10, 1, 1500},
                           {"256 KB", 256 << 10, 1, 500},
                           {"8 MB", 8 << 20, 1, 40},
                           {"256 KB, file", 256 << 10, 160, 480},
                           {"8 MB, file", 8 << 20, 5, 40}};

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

double Percentile(std::vector<double> times, int percent) {
  std::ranges::sort(times);
  return times[times.size() * percent / 100];
}

// The sources differ in a comment, so the outputs are equal and each is an entry of its own.
std::vector<v1::TranslateRequest> RequestsOf(Rpc& daemon, const Case& what) {
  std::vector<v1::TranslateRequest> requests(what.entries);
  for (int i = 0; i < what.entries; ++i) {
    requests[i] = MakeRequest(daemon.Upload(std::format("kernel k size={}\n{}", what.bytes, i)));
  }
  return requests;
}

void Compare(Rpc& daemon, const Case& what, const char* workers) {
  const auto requests = RequestsOf(daemon, what);
  const size_t bytes = daemon.Translate(requests.back())->data().size();
  const Process server({"/proc/self/exe", std::to_string(bytes)});
  Eventually([&] { return !server.out().empty(); });
  Rpc bare(server.out());
  const uint64_t hits_before = daemon.Stats().hits();

  // In pairs of random order, so that both see the same machine.
  std::vector<double> hit_times;
  std::vector<double> bare_times;
  std::mt19937 random(1);
  for (int i = 0; i < what.calls; ++i) {
    const v1::TranslateRequest& request = requests[i % requests.size()];
    const bool bare_first = random() % 2 == 0;
    if (bare_first) bare_times.push_back(TimeCall(bare, request, bytes));
    hit_times.push_back(TimeCall(daemon, request, bytes));
    if (!bare_first) bare_times.push_back(TimeCall(bare, request, bytes));
  }
  if (daemon.Stats().hits() != hits_before + what.calls) throw std::runtime_error("a call missed");
  std::printf("%-13s %-7s", what.name, workers);
  for (const int percent : {50, 10}) {
    const double hit = Percentile(hit_times, percent);
    const double baseline = Percentile(bare_times, percent);
    std::printf(" %9.0f %7.0f %5.2fx", hit, baseline, hit / baseline);
  }
  std::printf("\n");
}

void Run() {
  Daemon daemon({"--listen", "127.0.0.1:0", "--workers", std::to_string(kWorkers), "--worker-path",
                 "server/testing/fake_worker"});
  Rpc rpc(daemon.address());
  const double at_start = daemon.process().ResidentMegabytes();
  for (const Case& what : kCases) {
    for (const auto& request : RequestsOf(rpc, what)) rpc.Translate(request);
  }

  std::printf(
      "Microseconds for a call over loopback TCP. The ratio must be at most 2.\n"
      "On a loaded machine the median is mostly waiting for a core: read the 10th percentile.\n"
      "                                       median          10th percentile\n"
      "size          workers       hit    bare  ratio       hit    bare  ratio\n");
  for (const Case& what : kCases) Compare(rpc, what, "idle");
  UploadALibrary(daemon.address());
  std::this_thread::sleep_for(std::chrono::seconds(3));
  const double after_work = daemon.process().ResidentMegabytes();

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
  for (const Case& what : kCases) Compare(rpc, what, "busy");
  endless.TryCancel();
  reader->Finish();
  std::printf(
      "Idle daemon: %.0f MB at start, %.0f MB after hits and uploads, %.2f of the 150 MB "
      "allowed.\n",
      at_start, after_work, after_work / 150);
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
