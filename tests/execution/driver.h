// The CUDA driver that execution tests run on. harness.h lists the settings that choose it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace ptxd::execution {

// The driver API's functions, less their `cu`. Handles are untyped, and 0 is success.
#define PTXD_DRIVER_FUNCTIONS(X)                                                                   \
  X(Init, "", unsigned)                                                                            \
  X(GetErrorName, "", int, const char**)                                                           \
  X(DeviceGetCount, "", int*)                                                                      \
  X(DevicePrimaryCtxRetain, "", void**, int)                                                       \
  X(DevicePrimaryCtxReset, "_v2", int)                                                             \
  X(CtxSetCurrent, "", void*)                                                                      \
  X(CtxSynchronize, "", void)                                                                      \
  X(ModuleLoadDataEx, "", void**, const void*, unsigned, int*, void**)                             \
  X(ModuleUnload, "", void*)                                                                       \
  X(ModuleGetFunction, "", void**, void*, const char*)                                             \
  X(ModuleGetGlobal, "_v2", uint64_t*, size_t*, void*, const char*)                                \
  X(FuncGetAttribute, "", int*, int, void*)                                                        \
  X(FuncSetAttribute, "", void*, int, int)                                                         \
  X(MemAlloc, "_v2", uint64_t*, size_t)                                                            \
  X(MemAllocManaged, "", uint64_t*, size_t, unsigned)                                              \
  X(MemFree, "_v2", uint64_t)                                                                      \
  X(MemcpyHtoD, "_v2", uint64_t, const void*, size_t)                                              \
  X(MemcpyDtoH, "_v2", void*, uint64_t, size_t)                                                    \
  X(Memcpy3D, "_v2", const void*)                                                                  \
  X(MipmappedArrayCreate, "", void*, const void*, unsigned)                                        \
  X(MipmappedArrayGetLevel, "", void*, void*, unsigned)                                            \
  X(MipmappedArrayDestroy, "", void*)                                                              \
  X(TexObjectCreate, "", uint64_t*, const void*, const void*, const void*)                         \
  X(TexObjectDestroy, "", uint64_t)                                                                \
  X(SurfObjectCreate, "", uint64_t*, const void*)                                                  \
  X(SurfObjectDestroy, "", uint64_t)                                                               \
  X(LaunchKernel, "", void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    void*, void**, void**)                                                                         \
  X(LaunchCooperativeKernel, "", void*, unsigned, unsigned, unsigned, unsigned, unsigned,          \
    unsigned, unsigned, void*, void**)

struct Driver {
#define PTXD_MEMBER(name, suffix, ...) int (*name)(__VA_ARGS__) = nullptr;
  PTXD_DRIVER_FUNCTIONS(PTXD_MEMBER)
#undef PTXD_MEMBER
};

// Loads and initialises the driver on first use. Ends the program if it cannot.
const Driver& Cuda();

// Such as "CUDA_ERROR_LAUNCH_FAILED".
std::string ErrorName(int result);

// By ordinal: the test GPU's targets, or "gpu0", "gpu1" and so on for real devices.
std::vector<std::string> DeviceNames();

// Whether PTXD_TEST_LIBCUDA has put another driver in the place of ours.
bool OnNvidia();

// An environment variable, or `otherwise` if it is unset or empty.
std::string Setting(const char* name, const std::string& otherwise = "");

}  // namespace ptxd::execution
