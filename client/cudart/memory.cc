#include <iterator>

#include "client/cudart/calls.h"
#include "client/cudart/entry.h"
#include "client/cudart/registry.h"

namespace ptxd::cudart {

// The driver refuses a size of zero, and the runtime gives null.

CUresult Malloc(CUdeviceptr* address, size_t size) {
  PTXD_TRY(Put(address, 0));
  return size == 0 ? CUDA_SUCCESS : cuMemAlloc_v2(address, size);
}

CUresult MallocManaged(CUdeviceptr* address, size_t size, unsigned flags) {
  PTXD_TRY(Put(address, 0));
  return size == 0 ? CUDA_SUCCESS : cuMemAllocManaged(address, size, flags);
}

CUresult MallocPitch(CUdeviceptr* address, size_t* pitch, size_t width, size_t height) {
  PTXD_TRY(Put(address, 0));
  PTXD_TRY(Put(pitch, 0));
  if (width == 0 || height == 0) return CUDA_SUCCESS;
  return cuMemAllocPitch_v2(address, pitch, width, height, 4);
}

CUresult Malloc3D(cudaPitchedPtr* memory, cudaExtent extent) {
  CUdeviceptr address = 0;
  size_t pitch = 0, rows = 0;
  PTXD_REQUIRE(memory != nullptr);
  if (__builtin_mul_overflow(extent.height, extent.depth, &rows)) return CUDA_ERROR_OUT_OF_MEMORY;
  PTXD_TRY(MallocPitch(&address, &pitch, extent.width, rows));
  *memory = {reinterpret_cast<void*>(address), pitch, extent.width, extent.height};
  return CUDA_SUCCESS;
}

CUresult PointerGetAttributes(cudaPointerAttributes* attributes, CUdeviceptr address) {
  cudaPointerAttributes found{};
  unsigned managed = 0;
  CUpointer_attribute questions[] = {
      CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
      CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_HOST_POINTER,
      CU_POINTER_ATTRIBUTE_IS_MANAGED};
  void* answers[] = {&found.type, &found.device, static_cast<void*>(&found.devicePointer),
                     static_cast<void*>(&found.hostPointer), &managed};
  PTXD_TRY(cuPointerGetAttributes(std::size(questions), questions, answers, address));
  if (managed != 0) found.type = cudaMemoryTypeManaged;
  return Put(attributes, found);
}

CUresult GetSymbolAddress(CUdeviceptr* address, const void* symbol) {
  return FindSymbol(symbol, address, nullptr);
}

CUresult GetSymbolSize(size_t* size, const void* symbol) {
  return FindSymbol(symbol, nullptr, size);
}

}  // namespace ptxd::cudart
