// ptxd-worker: answers the daemon's jobs on descriptor 3, as proto/worker.proto describes.
#include <llvm/Support/ErrorHandling.h>

#include <cstdint>
#include <cstdio>
#include <new>
#include <string>
#include <utility>

#include "translator/worker/jobs.h"
#include "translator/worker/sandbox/sandbox.h"

int main(int argc, char** argv) {
  namespace sandbox = ptxd::sandbox;
  constexpr int kSocket = 3;
  std::FILE* in = fdopen(kSocket, "r");
  std::FILE* out = fdopen(kSocket, "w");
  if (in == nullptr || out == nullptr) {
    std::fputs("ptxd-worker: this program is started by ptxd\n", stderr);
    return 2;
  }
  std::set_new_handler(sandbox::ExitOutOfMemory);
  llvm::install_bad_alloc_error_handler(
      [](void*, const char*, bool) { sandbox::ExitOutOfMemory(); });
  const bool confines = argc < 2 || argv[1] != sandbox::kOffArgument;
  const absl::StatusOr<bool> hides_files = confines ? sandbox::Confine() : false;
  if (!confines) sandbox::EnterFolder().IgnoreError();
  if (!hides_files.ok()) {
    std::fprintf(stderr, "cannot enter the sandbox: %s. To do without, set %s\n",
                 std::string(hides_files.status().message()).c_str(),
                 "--worker-sandbox off or PTXD_WORKER_SANDBOX=off");
    return 1;
  }

  ptxd::worker::Jobs jobs;
  for (uint32_t size = 0; std::fread(&size, sizeof size, 1, in) == 1;) {
    std::string bytes(size, '\0');
    ptxd::worker::Job job;
    if (std::fread(bytes.data(), 1, size, in) != size || !job.ParseFromString(bytes)) return 1;
    std::string().swap(bytes);

    ptxd::worker::Result result = jobs.Run(std::move(job));
    result.set_sees_files(result.has_fingerprint() && !*hides_files);
    if (result.ByteSizeLong() > INT32_MAX) {
      result.set_internal_error("the output is larger than the limit of 2 GiB");
    }
    bytes = result.SerializeAsString();
    size = bytes.size();
    std::fwrite(&size, sizeof size, 1, out);
    std::fwrite(bytes.data(), 1, size, out);
    if (std::fflush(out) != 0) return 1;
  }
  return 0;
}
