// NVIDIA's runtime and libraries start by asking the driver for tables that are not documented.
// ptxd has none, so this is where it learns that the program has called one, and can say which.
#include <dlfcn.h>
#include <link.h>

#include <filesystem>
#include <mutex>
#include <set>
#include <string>

#include "client/fatbin/linkage.h"
#include "client/loader/unreplaced.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

std::string FileAt(const void* code) {
  Dl_info info{};
  link_map* file = nullptr;
  if (dladdr1(code, &info, reinterpret_cast<void**>(&file), RTLD_DL_LINKMAP) == 0) return "";
  std::error_code error;
  return *file->l_name != '\0' ? file->l_name
                               : std::filesystem::read_symlink("/proc/self/exe", error).string();
}

// Empty if the caller does well without.
std::string Explain(const std::string& path) {
  const std::string_view stem = loader::ParseLibraryName(path).stem;
  // They look for the driver's cache of compiled code.
  if (stem.starts_with("libnvrtc") || stem == "libnvJitLink") return "";
  if (const loader::Unreplaced* library = loader::FindUnreplaced(path)) {
    return "the program called " + std::string(library->title) +
           ", which works only on NVIDIA's GPUs. " + std::string(library->way_round);
  }
  const auto runtime = fatbin::FindStaticRuntime(fatbin::Mapping(path).bytes());
  if (!runtime) {
    return (path.empty() ? "the program" : Printable(path)) +
           " uses an undocumented part of NVIDIA's driver (cuGetExportTable), and so works only on "
           "NVIDIA's GPUs";
  }
  std::string obstacle = DescribeObstacle(*runtime, path);
  if (!obstacle.empty()) return obstacle;
  return Printable(path) +
         " called into the copy of NVIDIA's CUDA runtime that it has built in. Start the program "
         "with ptxctl run, and let it keep LD_AUDIT. If you did, ptxctl check names the function "
         "that ptxd lacks";
}

}  // namespace

extern "C" CUresult cuGetExportTable(const void** table, const void* /*id*/) {
  static std::mutex mutex;
  // One library may be several files.
  static auto& callers = *new std::set<std::string>;
  static auto& said = *new std::set<std::string>;
  if (table != nullptr) *table = nullptr;
  const std::string caller = FileAt(__builtin_return_address(0));
  const std::lock_guard lock(mutex);
  if (!callers.insert(caller).second) return CUDA_ERROR_NOT_SUPPORTED;
  const std::string message = Explain(caller);
  if (message.empty() || !said.insert(message).second) return CUDA_ERROR_NOT_SUPPORTED;
  return Fail(CUDA_ERROR_NOT_SUPPORTED, "%s", message.c_str());
}

}  // namespace ptxd::shim
