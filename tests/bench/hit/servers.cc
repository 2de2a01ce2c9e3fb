#include "tests/bench/hit/servers.h"

#include <atomic>
#include <filesystem>
#include <fstream>
#include <memory>
#include <stdexcept>

#include "cache/local/rocks_store.h"
#include "server/engine/frames.h"
#include "server/store/keys.h"
#include "server/store/usage.h"
#include "tests/support/bytes.h"

namespace ptxd::test {
namespace {

constexpr uint64_t kCacheBytes = uint64_t{10} << 30;
constexpr const char* kTarget = "gfx90a";
// A prime, so that its multiples reach every entry.
constexpr uint64_t kStride = 2'654'435'761;

cache::Key SourceOf(Entries entries, uint64_t index) {
  return cache::MakeKey(
      {std::to_string(entries.bytes), std::to_string(entries.count), std::to_string(index)});
}

std::string FingerprintOf(const std::string& address, const RpcOptions& client) {
  grpc::ClientContext context;
  v1::Info info;
  if (!Rpc(address, client).stub().GetInfo(&context, {}, &info).ok()) {
    throw std::runtime_error("the daemon does not answer");
  }
  return info.fingerprint();
}

// Leaves the folder as if each answer had been asked for once.
void Fill(const std::string& data_dir, const std::string& fingerprint,
          const std::vector<Entries>& contents) {
  const auto store = cache::OpenRocksStore(data_dir, kCacheBytes);
  if (!store.ok()) throw std::runtime_error(store.status().ToString());
  server::UsageLog usage(data_dir, server::UsageLog::DiskShare(kCacheBytes), fingerprint);
  const server::Keys keys(fingerprint);
  for (const Entries& entries : contents) {
    const std::string frames = server::EncodeFrames(fingerprint, {}, Noise(entries.bytes));
    for (int i = 0; i < entries.count; ++i) {
      const server::Request request{SourceOf(entries, i), {kTarget}};
      const absl::Status status = (*store)->Put(keys.Response(request), frames);
      if (!status.ok()) throw std::runtime_error(status.ToString());
      usage.Note(request, {}, 1);
    }
  }
}

void Fetch(Rpc& rpc, const v1::TranslateRequest& request, size_t bytes) {
  grpc::ClientContext context;
  const auto reader = rpc.stub().Translate(&context, request);
  for (v1::TranslateResponse message; reader->Read(&message);) bytes -= message.data().size();
  const grpc::Status status = reader->Finish();
  if (!status.ok()) throw std::runtime_error("a call failed: " + status.error_message());
  if (bytes != 0) throw std::runtime_error("an answer has the wrong size");
}

Server TranslateServer(pid_t pid, const std::string& address, Entries entries,
                       const RpcOptions& client = {}) {
  return {pid, [=, calls = std::make_shared<std::atomic<uint64_t>>()] {
            return [=, rpc = std::make_shared<Rpc>(address, client)] {
              const cache::Key source = SourceOf(entries, ++*calls * kStride % entries.count);
              Fetch(*rpc, MakeRequest(source.view(), kTarget), entries.bytes);
            };
          }};
}

std::vector<std::string> WithCommonFlags(std::vector<std::string> flags) {
  flags.insert(flags.end(),
               {"--listen", "127.0.0.1:0", "--max-cache-size", std::to_string(kCacheBytes)});
  return flags;
}

}  // namespace

FilledDaemon::FilledDaemon(const std::vector<Entries>& contents, std::vector<std::string> flags,
                           RpcOptions client)
    : Daemon(WithCommonFlags(std::move(flags))), client_(std::move(client)) {
  const std::string fingerprint = FingerprintOf(address(), client_);
  Stop();
  Fill(data_dir(), fingerprint, contents);
  Start();
}

Server FilledDaemon::Serve(Entries entries) {
  // Some virtual machines drop idle files from the page cache, and the disk is not what we time.
  for (const auto& file : std::filesystem::recursive_directory_iterator(data_dir())) {
    if (file.is_regular_file()) std::ofstream("/dev/null") << std::ifstream(file.path()).rdbuf();
  }
  return TranslateServer(process().pid(), address(), entries, client_);
}

BareServer::BareServer(size_t bytes) : bytes_(bytes) {
  const TempDir folder;
  WriteFile(folder / "payload", Noise(bytes));
  process_.emplace(std::vector<std::string>{"tests/bench/hit/bare_server", folder / "payload"});
  if (!Eventually([&] { return !process_->out().empty(); })) {
    throw std::runtime_error("the bare server did not start: " + process_->err());
  }
}

Server BareServer::Serve() const {
  return TranslateServer(process_->pid(), process_->out(), {bytes_});
}

}  // namespace ptxd::test
