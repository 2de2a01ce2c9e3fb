#include "client/cli/inspect.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <sstream>
#include <string_view>

#include "client/common/diagnostics.h"
#include "client/common/posix.h"
#include "client/fatbin/elf.h"
#include "client/fatbin/scan.h"

namespace ptxd::client {
namespace {

namespace fs = std::filesystem;

constexpr char kLoader[] = "/lib64/ld-linux-x86-64.so.2";

// The starts of the names of NVIDIA's libraries that need NVIDIA's own driver. Its compilers, such
// as NVRTC, need none.
constexpr std::string_view kNotReplaced[] = {
    "libcublas",    "libcudart.so",     "libcudnn",   "libcudss",    "libcufft",
    "libcufile",    "libcupti",         "libcurand",  "libcusolver", "libcusparse",
    "libcutensor",  "libnccl",          "libnpp",     "libnvblas",   "libnvcuvid",
    "libnvidia-ml", "libnvidia-encode", "libnvinfer", "libnvjpeg",   "libnvshmem"};

struct Library {
  std::string name;
  // Empty if the loader finds none.
  std::string path;
};

// Asks the loader, as ldd does. None of the program's code runs, if it is dynamically linked.
std::vector<Library> ListLibraries(const std::string& program) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return {};
  const Fd reader(ends[0]);
  std::vector<const char*> environment = {"LD_TRACE_LOADED_OBJECTS=1"};
  for (char** next = environ; *next != nullptr; ++next) environment.push_back(*next);
  environment.push_back(nullptr);
  const char* arguments[] = {kLoader, program.c_str(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t loader = 0;
  const int error = posix_spawn(&loader, kLoader, &actions, nullptr, const_cast<char**>(arguments),
                                const_cast<char**>(environment.data()));
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error != 0) return {};
  std::stringstream lines;
  char chunk[4096];
  for (ssize_t count; (count = read(reader.get(), chunk, sizeof chunk)) > 0;) {
    lines.write(chunk, count);
  }
  waitpid(loader, nullptr, 0);

  // "\tNAME => PATH (ADDRESS)", "\tNAME => not found" or "\tPATH (ADDRESS)".
  std::vector<Library> libraries;
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with('\t')) continue;
    line = line.substr(1, line.rfind(" (0x") - 1);
    const size_t arrow = line.find(" => ");
    const std::string path = arrow == line.npos ? line : line.substr(arrow + 4);
    libraries.push_back(
        {fs::path(line.substr(0, arrow)).filename(), path == "not found" ? "" : path});
  }
  return libraries;
}

bool Contains(const fatbin::Bytes& bytes, fatbin::Extent extent, std::string_view text) {
  constexpr uint64_t kStep = 1 << 20;
  for (uint64_t at = 0; at < extent.size; at += kStep) {
    const auto part =
        bytes.Read({extent.offset + at, std::min(kStep + text.size(), extent.size - at)});
    if (part.ok() && part->find(text) != part->npos) return true;
  }
  return false;
}

class Inspector {
 public:
  explicit Inspector(uint32_t capability) : capability_(capability) {}

  // Returns whether the file names a loader.
  bool AddFile(const std::string& path, bool is_program) {
    const Fd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status{};
    if (!fd || fstat(fd.get(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
    const fatbin::Bytes bytes(fd.get(), status.st_size);
    if (!Contains(bytes, {0, 4}, fatbin::kElfMagic)) return false;
    const bool has_kernels = AddModules(path, bytes);

    const auto elf = fatbin::Elf::Open(bytes, bytes.all());
    bool names_loader = false;
    for (uint64_t i = 0; elf.ok() && i < elf->section_count(); ++i) {
      const auto section = elf->section(i);
      if (!section.ok()) break;
      names_loader |= section->name == ".interp";
      // The runtime holds the names of its errors, and that of the call by which it starts.
      if ((is_program || has_kernels) && section->name == ".rodata" &&
          Contains(bytes, section->contents, "cudaErrorInsufficientDriver") &&
          Contains(bytes, section->contents, "cuGetExportTable")) {
        found.problems.push_back(Printable(path) +
                                 " has the static CUDA runtime, which works only on NVIDIA's "
                                 "driver. Link it with nvcc -cudart shared, or with CMake's "
                                 "-DCMAKE_CUDA_RUNTIME_LIBRARY=Shared");
      }
    }
    return names_loader;
  }

  Inspection found;

 private:
  bool AddModules(const std::string& path, const fatbin::Bytes& bytes) {
    uint64_t all = 0, without_ptx = 0;
    const auto error = ForEachModule(bytes, capability_, [&](const fatbin::Module& module) {
      ++all;
      if (module.parts.empty()) ++without_ptx;
    });
    if (error) found.problems.push_back(Printable(path) + ": " + error->message);
    if (without_ptx == 0) return all > 0;
    const std::string which =
        without_ptx == all
            ? ""
            : ", in " + std::to_string(without_ptx) + " of its " + std::to_string(all) + " modules";
    (without_ptx == all ? found.problems : found.warnings)
        .push_back(Printable(path) + which + ": " + fatbin::NoPtx().message);
    return true;
  }

  const uint32_t capability_;
};

}  // namespace

Inspection Inspect(const std::string& program, const std::string& shim_folder,
                   uint32_t capability) {
  Inspector inspector(capability);
  std::error_code error;
  if (!inspector.AddFile(program, /*is_program=*/true)) return inspector.found;
  std::vector<std::string> lacked;
  // The real path is what $ORIGIN means when it runs.
  for (const auto& [name, path] : ListLibraries(fs::canonical(program, error))) {
    const std::string shim = fs::path(shim_folder) / name;
    const auto starts = [&](std::string_view start) { return name.starts_with(start); };
    if (fs::is_regular_file(shim, error)) {
      if (!fs::equivalent(shim, path, error)) inspector.found.outranked.push_back(shim);
    } else if (std::ranges::any_of(kNotReplaced, starts)) {
      if (std::ranges::count(lacked, name) == 0) lacked.push_back(name);
    } else {
      inspector.AddFile(path, /*is_program=*/false);
    }
  }
  for (const std::string& name : lacked) {
    inspector.found.problems.push_back(
        Printable(program) + " needs " + Printable(name) + ", which ptxd does not replace. " +
        (name.starts_with("libcudart") ? "Build it with CUDA 12 or 13"
                                       : "Build it without that library"));
  }
  return inspector.found;
}

}  // namespace ptxd::client
