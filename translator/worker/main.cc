// ptxd-worker: answers the daemon's jobs on descriptor 3, as proto/worker.proto describes.
#include <cstdint>
#include <cstdio>
#include <string>
#include <utility>

#include "translator/worker/jobs.h"

int main() {
  constexpr int kSocket = 3;
  std::FILE* in = fdopen(kSocket, "r");
  std::FILE* out = fdopen(kSocket, "w");
  if (in == nullptr || out == nullptr) {
    std::fputs("ptxd-worker: this program is started by ptxd\n", stderr);
    return 2;
  }
  ptxd::worker::Jobs jobs;
  for (uint32_t size = 0; std::fread(&size, sizeof size, 1, in) == 1;) {
    std::string bytes(size, '\0');
    ptxd::worker::Job job;
    if (std::fread(bytes.data(), 1, size, in) != size || !job.ParseFromString(bytes)) return 1;
    std::string().swap(bytes);

    bytes = jobs.Run(std::move(job)).SerializeAsString();
    size = bytes.size();
    std::fwrite(&size, sizeof size, 1, out);
    std::fwrite(bytes.data(), 1, size, out);
    if (std::fflush(out) != 0) return 1;
  }
  return 0;
}
