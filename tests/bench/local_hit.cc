// A hit in the client's local cache, beside reading the code object from a file and hashing its
// source with OpenSSL.
#include <fcntl.h>
#include <openssl/evp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

#include "client/sdk/ptxd.h"
#include "tests/support/daemon.h"

namespace ptxd::test {
namespace {

void Require(bool condition) {
  if (!condition) throw std::runtime_error(std::string("a step failed. ") + ptxd_last_error());
}

// Gives the object's size, and the object itself if `keep` is set.
size_t Translate(ptxd_client* client, const std::string& ptx, std::string* keep = nullptr) {
  const ptxd_module_options source{sizeof source, nullptr, PTXD_MODULE_BORROW};
  const ptxd_translate_options options{sizeof options, "gfx1100"};
  ptxd_module* module = nullptr;
  ptxd_object* object = nullptr;
  Require(ptxd_module_create(client, ptx.data(), ptx.size(), &source, &module) == PTXD_OK &&
          ptxd_module_translate(module, &options, &object) == PTXD_OK);
  const size_t size = object->size;
  if (keep != nullptr) keep->assign(static_cast<const char*>(object->data), size);
  ptxd_object_destroy(object);
  ptxd_module_destroy(module);
  return size;
}

size_t ReadAndHash(const std::string& path, const std::string& ptx) {
  static EVP_MD* const sha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  unsigned char digest[EVP_MAX_MD_SIZE];
  Require(EVP_Digest(ptx.data(), ptx.size(), digest, nullptr, sha256, nullptr) == 1);
  const int file = open(path.c_str(), O_RDONLY);
  struct stat status{};
  Require(fstat(file, &status) == 0);
  std::string object(status.st_size, '\0');
  const size_t size = read(file, object.data(), object.size());
  close(file);
  return size;
}

// The example, and a table of that many bytes.
std::string MakeSource(size_t table) {
  std::string ptx = ReadFile("examples/vectors.ptx");
  if (table == 0) return ptx;
  ptx += ".visible .global .align 8 .u64 table[" + std::to_string(table / 8) + "] = {1";
  for (size_t i = 1; i < table / 8; ++i) ptx += "," + std::to_string(i * 1001);
  return ptx + "};\n";
}

void Run() {
  Daemon daemon;
  const TempDir folder;
  const ptxd_client_options options{sizeof options, daemon.address().c_str(),
                                    folder.path().c_str()};
  ptxd_client* client = nullptr;
  Require(ptxd_client_create(&options, &client) == PTXD_OK);
  const std::vector<std::string> sources = {MakeSource(0), MakeSource(256 << 10),
                                            MakeSource(8 << 20)};
  std::vector<std::string> objects(sources.size());
  for (size_t i = 0; i < sources.size(); ++i) Translate(client, sources[i], &objects[i]);
  daemon.Stop();

  std::printf("Medians. The ratio must be at most 2.\n%10s %10s %10s %18s %8s\n", "PTX, KB",
              "object, KB", "hit, us", "read and hash, us", "ratio");
  const std::string path = folder / "object";
  for (size_t i = 0; i < sources.size(); ++i) {
    WriteFile(path, objects[i]);
    std::vector<double> times[2];
    // In turns, so that both see the same machine.
    for (size_t turn = 0; turn < 100 + (size_t{20} << 20) / objects[i].size(); ++turn) {
      const auto start = std::chrono::steady_clock::now();
      Require((turn % 2 == 0 ? Translate(client, sources[i]) : ReadAndHash(path, sources[i])) ==
              objects[i].size());
      times[turn % 2].push_back(
          std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
              .count());
    }
    for (std::vector<double>& list : times) std::ranges::sort(list);
    const double hit = times[0][times[0].size() / 2];
    const double baseline = times[1][times[1].size() / 2];
    std::printf("%10zu %10zu %10.1f %18.1f %7.2fx\n", sources[i].size() / 1000,
                objects[i].size() / 1000, hit, baseline, hit / baseline);
  }
  ptxd_client_destroy(client);
}

}  // namespace
}  // namespace ptxd::test

int main() try { ptxd::test::Run(); } catch (const std::exception& error) {
  std::fprintf(stderr, "local_hit: %s\n", error.what());
  return 1;
}
