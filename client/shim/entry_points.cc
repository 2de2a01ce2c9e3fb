// The exports that entry_points.inc describes, and cuGetProcAddress.
#include <algorithm>
#include <atomic>
#include <string_view>

#include "client/shim/api/cuda_functions.h"
#include "client/shim/stream.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

template <auto kFunction>
struct PerThread;

template <typename... Arguments, CUresult (*kFunction)(Arguments...)>
struct PerThread<kFunction> {
  static CUresult Call(Arguments... arguments) {
    const PerThreadDefault scope;
    return kFunction(arguments...);
  }
};

}  // namespace

#define REFUSE(symbol, what)        \
  PTXD_LACKED CUresult symbol() {   \
    static std::atomic_flag said;   \
    return Unsupported(said, what); \
  }
#define OWN(name, suffix, since)
#define SAME(name, suffix, since, as) PTXD_EXPORT_AS(name##suffix, name##as)
#define PER_THREAD(name, suffix, since, of) PTXD_EXPORT_AS(name##suffix, PerThread<name##of>::Call)
#define NARROW(name, suffix, since) REFUSE(name, #name ", the 32-bit form of " #name "_v2,")
#define LACKED(name, suffix, since) REFUSE(name##suffix, #name #suffix)
extern "C" {
#include "client/shim/entry_points.inc"
}
#undef OWN
#undef SAME
#undef PER_THREAD
#undef NARROW
#undef LACKED

namespace {

struct EntryPoint {
  const char* name;
  const char* suffix;
  int since;
  void* function;
};

#define ROW(name, suffix, since, target) \
  {#name, #suffix, since, reinterpret_cast<void*>(&(target))},
#define OWN(name, suffix, since) ROW(name, suffix, since, name##suffix)
#define SAME(name, suffix, since, as) ROW(name, suffix, since, name##as)
#define PER_THREAD(name, suffix, since, of) ROW(name, suffix, since, PerThread<name##of>::Call)
#define NARROW OWN
#define LACKED OWN
const EntryPoint kEntryPoints[] = {
#include "client/shim/entry_points.inc"
};

}  // namespace

extern "C" {

CUresult cuGetProcAddress_v2(const char* name, void** function, int version, uint64_t flags,
                             CUdriverProcAddressQueryResult* status) {
  PTXD_REQUIRE(name != nullptr && version <= CUDA_VERSION);
  PTXD_REQUIRE(flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
  PTXD_TRY(Put(function, nullptr));
  const auto forms = std::ranges::equal_range(
      kEntryPoints, std::string_view(name), {},
      [](const EntryPoint& entry) { return std::string_view(entry.name); });
  for (const EntryPoint& form : forms) {
    const bool per_thread = std::string_view(form.suffix).find("_pt") != std::string_view::npos;
    if (per_thread && flags != CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) continue;
    if (form.since <= version) *function = form.function;
  }
  if (status != nullptr) {
    *status = *function != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS
              : forms.empty()      ? CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND
                                   : CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
  }
  return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char* name, void** function, int version, uint64_t flags) {
  PTXD_TRY(cuGetProcAddress_v2(name, function, version, flags, nullptr));
  return *function != nullptr ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

}  // extern "C"
}  // namespace ptxd::shim
