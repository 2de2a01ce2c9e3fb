// cuModule* and cuLibrary*.
#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "client/shim/api/cuda_functions.h"
#include "client/shim/module.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

CUresult LoadModule(CUmodule* out, const Image& image, JitLog log) {
  Context* context;
  PTXD_TRY(EnterCurrent(&context));
  PTXD_REQUIRE(out != nullptr);
  std::shared_ptr<const Source> source;
  PTXD_TRY(Source::Open(image, log, &source));
  *out = new Module(*context, std::move(source), nullptr);
  return CUDA_SUCCESS;
}

CUresult EnterModule(CUmodule module) {
  PTXD_TRY(Initialized());
  return module != nullptr ? module->context.Enter() : CUDA_ERROR_INVALID_HANDLE;
}

CUresult LoadLibrary(CUlibrary* out, const Image& image, JitLog log, const CUlibraryOption* options,
                     unsigned option_count) {
  PTXD_TRY(Initialized());
  PTXD_REQUIRE(out != nullptr && (option_count == 0 || options != nullptr));
  for (unsigned i = 0; i < option_count; ++i) {
    if (options[i] == CU_LIBRARY_HOST_UNIVERSAL_FUNCTION_AND_DATA_TABLE) {
      return PTXD_UNSUPPORTED("CU_LIBRARY_HOST_UNIVERSAL_FUNCTION_AND_DATA_TABLE");
    }
    PTXD_REQUIRE(options[i] == CU_LIBRARY_BINARY_IS_PRESERVED);
  }
  std::shared_ptr<const Source> source;
  PTXD_TRY(Source::Open(image, log, &source));
  *out = new Library(std::move(source));
  return CUDA_SUCCESS;
}

CUresult CheckLibrary(CUlibrary library) {
  PTXD_TRY(Initialized());
  return library != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

template <typename T>
CUresult Enumerate(std::deque<T>& all, T** out, unsigned room) {
  PTXD_REQUIRE(out != nullptr);
  for (size_t i = 0; i < std::min<size_t>(room, all.size()); ++i) out[i] = &all[i];
  return CUDA_SUCCESS;
}

}  // namespace

extern "C" {

CUresult cuModuleLoadDataEx(CUmodule* out, const void* image, unsigned option_count,
                            CUjit_option* options, void** values) {
  JitLog log;
  PTXD_TRY(log.Parse(option_count, options, values));
  return LoadModule(out, {static_cast<const char*>(image)}, log);
}

CUresult cuModuleLoadData(CUmodule* out, const void* image) {
  return cuModuleLoadDataEx(out, image, 0, nullptr, nullptr);
}

CUresult cuModuleLoadFatBinary(CUmodule* out, const void* image) {
  return cuModuleLoadData(out, image);
}

CUresult cuModuleLoad(CUmodule* out, const char* path) {
  PTXD_TRY(Initialized());
  std::string contents;
  Image image;
  PTXD_TRY(ReadImage(path, &contents, &image));
  return LoadModule(out, image, {});
}

CUresult cuModuleUnload(CUmodule module) {
  PTXD_TRY(EnterModule(module));
  if (module->library != nullptr) return CUDA_ERROR_NOT_PERMITTED;
  delete module;
  return CUDA_SUCCESS;
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode* mode) {
  return Put(mode, CU_MODULE_LAZY_LOADING);
}

CUresult cuModuleGetFunction(CUfunction* out, CUmodule module, const char* name) {
  PTXD_TRY(EnterModule(module));
  PTXD_REQUIRE(out != nullptr);
  size_t index = 0;
  PTXD_TRY(module->source->FindKernel(name, &index));
  PTXD_TRY(module->functions[index].Load());
  return Put(out, &module->functions[index]);
}

CUresult cuModuleGetFunctionCount(unsigned* count, CUmodule module) {
  PTXD_TRY(EnterModule(module));
  return Put(count, module->functions.size());
}

CUresult cuModuleEnumerateFunctions(CUfunction* out, unsigned room, CUmodule module) {
  PTXD_TRY(EnterModule(module));
  return Enumerate(module->functions, out, room);
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr* address, size_t* size, CUmodule module,
                              const char* name) {
  PTXD_TRY(EnterModule(module));
  return module->GetVariable(name, address, size);
}

CUresult cuLibraryLoadData(CUlibrary* out, const void* image, CUjit_option* jit_options,
                           void** jit_values, unsigned jit_count, CUlibraryOption* options,
                           void** /*values*/, unsigned option_count) {
  JitLog log;
  PTXD_TRY(log.Parse(jit_count, jit_options, jit_values));
  return LoadLibrary(out, {static_cast<const char*>(image)}, log, options, option_count);
}

CUresult cuLibraryLoadFromFile(CUlibrary* out, const char* path, CUjit_option* jit_options,
                               void** jit_values, unsigned jit_count, CUlibraryOption* options,
                               void** /*values*/, unsigned option_count) {
  JitLog log;
  PTXD_TRY(log.Parse(jit_count, jit_options, jit_values));
  std::string contents;
  Image image;
  PTXD_TRY(ReadImage(path, &contents, &image));
  return LoadLibrary(out, image, log, options, option_count);
}

CUresult cuLibraryUnload(CUlibrary library) {
  PTXD_TRY(CheckLibrary(library));
  delete library;
  return CUDA_SUCCESS;
}

CUresult cuLibraryGetKernel(CUkernel* out, CUlibrary library, const char* name) {
  PTXD_TRY(CheckLibrary(library));
  size_t index = 0;
  PTXD_TRY(library->source->FindKernel(name, &index));
  PTXD_TRY(library->source->CheckKernel(index));
  return Put(out, &library->kernels[index]);
}

CUresult cuLibraryGetKernelCount(unsigned* count, CUlibrary library) {
  PTXD_TRY(CheckLibrary(library));
  return Put(count, library->kernels.size());
}

CUresult cuLibraryEnumerateKernels(CUkernel* out, unsigned room, CUlibrary library) {
  PTXD_TRY(CheckLibrary(library));
  return Enumerate(library->kernels, out, room);
}

CUresult cuLibraryGetModule(CUmodule* out, CUlibrary library) {
  Context* context;
  PTXD_TRY(CheckLibrary(library));
  PTXD_TRY(EnterCurrent(&context));
  return Put(out, &library->ModuleIn(*context));
}

CUresult cuLibraryGetGlobal(CUdeviceptr* address, size_t* size, CUlibrary library,
                            const char* name) {
  CUmodule module;
  PTXD_TRY(cuLibraryGetModule(&module, library));
  return module->GetVariable(name, address, size);
}

// It needs no context, since every device has the same copy.
CUresult cuLibraryGetManaged(CUdeviceptr* address, size_t* size, CUlibrary library,
                             const char* name) {
  PTXD_TRY(CheckLibrary(library));
  size_t index = 0;
  PTXD_TRY(library->source->FindVariable(name, &index));
  if (!library->source->variables()[index]->managed) return CUDA_ERROR_NOT_FOUND;
  Context& context = CurrentContext() ? *CurrentContext() : *driver().devices[0].primary;
  PTXD_TRY(context.device.Bind());
  return library->ModuleIn(context).GetVariable(name, address, size);
}

}  // extern "C"
}  // namespace ptxd::shim
