// Texture and surface objects. The handle of one is the address of its descriptor.
#include <memory>
#include <optional>

#include "client/shim/api/cuda_functions.h"
#include "client/shim/handles.h"
#include "client/shim/texture.h"

namespace ptxd::shim {
namespace {

struct Object {
  Context* context = nullptr;
  uint64_t handle = 0;
  uint32_t tag = 0;
  CUDA_RESOURCE_DESC resource{};
  CUDA_TEXTURE_DESC sampling{};
  std::optional<CUDA_RESOURCE_VIEW_DESC> view;
};

CUresult Create(Object object, const TextureDescriptor& descriptor, uint64_t* out) {
  PTXD_TRY(EnterCurrent(&object.context));
  const RelaxedCapture relaxed;
  CUdeviceptr address = 0;
  PTXD_TRY(cuMemAlloc_v2(&address, sizeof descriptor));
  if (const CUresult result =
          object.context->device.CopyNow(ToPointer(address), &descriptor, sizeof descriptor)) {
    cuMemFree_v2(address);
    return result;
  }
  object.handle = address;
  object.tag = descriptor.tag;
  Handles<Object>::Add(std::make_shared<Object>(object));
  return Put(out, address);
}

CUresult Find(uint64_t handle, uint32_t tag, std::shared_ptr<Object>* object) {
  PTXD_TRY(Initialized());
  *object = Handles<Object>::Find(handle);
  PTXD_REQUIRE(*object && (*object)->tag == tag);
  return CUDA_SUCCESS;
}

// Freeing the descriptor waits for the kernels that may read it.
CUresult Destroy(uint64_t handle, uint32_t tag) {
  if (handle == 0) return Initialized();
  std::shared_ptr<Object> object;
  PTXD_TRY(Find(handle, tag, &object));
  // Another thread may get the address as soon as it is free.
  PTXD_REQUIRE(Handles<Object>::Remove(handle) != nullptr);
  const CUresult result = cuMemFree_v2(handle);
  if (result != CUDA_SUCCESS) Handles<Object>::Add(object);
  return result;
}

}  // namespace

extern "C" {

CUresult cuTexObjectCreate(CUtexObject* out, const CUDA_RESOURCE_DESC* resource,
                           const CUDA_TEXTURE_DESC* sampling, const CUDA_RESOURCE_VIEW_DESC* view) {
  PTXD_TRY(RequireHandles(out, resource, sampling));
  TextureDescriptor descriptor;
  PTXD_TRY(DescribeTexture(*resource, *sampling, view, &descriptor));
  PTXD_REQUIRE((descriptor.flags & kTextureFilters) == 0 || descriptor.encoding >= kTexelUnorm);
  Object object{.resource = *resource, .sampling = *sampling};
  if (view != nullptr) object.view = *view;
  return Create(object, descriptor, out);
}

CUresult cuTexObjectDestroy(CUtexObject handle) { return Destroy(handle, kTextureTag); }

CUresult cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC* out, CUtexObject handle) {
  std::shared_ptr<Object> object;
  PTXD_TRY(Find(handle, kTextureTag, &object));
  return Put(out, object->resource);
}

CUresult cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC* out, CUtexObject handle) {
  std::shared_ptr<Object> object;
  PTXD_TRY(Find(handle, kTextureTag, &object));
  return Put(out, object->sampling);
}

CUresult cuTexObjectGetResourceViewDesc(CUDA_RESOURCE_VIEW_DESC* out, CUtexObject handle) {
  std::shared_ptr<Object> object;
  PTXD_TRY(Find(handle, kTextureTag, &object));
  const std::optional<CUDA_RESOURCE_VIEW_DESC>& view = object->view;
  return view ? Put(out, *view) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuSurfObjectCreate(CUsurfObject* out, const CUDA_RESOURCE_DESC* resource) {
  PTXD_TRY(RequireHandles(out, resource));
  PTXD_REQUIRE(resource->resType == CU_RESOURCE_TYPE_ARRAY && resource->flags == 0);
  TextureDescriptor descriptor;
  PTXD_TRY(DescribeSurface(resource->res.array.hArray, &descriptor));
  return Create({.resource = *resource}, descriptor, out);
}

CUresult cuSurfObjectDestroy(CUsurfObject handle) { return Destroy(handle, kSurfaceTag); }

CUresult cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC* out, CUsurfObject handle) {
  std::shared_ptr<Object> object;
  PTXD_TRY(Find(handle, kSurfaceTag, &object));
  return Put(out, object->resource);
}

}  // extern "C"
}  // namespace ptxd::shim
