// From the driver API's descriptions to the descriptor that kernels read.
#pragma once

#include "client/shim/api/cuda_textures.h"
#include "proto/texture.h"

namespace ptxd::shim {

CUresult CheckSampling(const CUDA_TEXTURE_DESC& sampling);

// `view` may be null. A filter has no effect on texels that are read as integers.
CUresult DescribeTexture(const CUDA_RESOURCE_DESC& resource, const CUDA_TEXTURE_DESC& sampling,
                         const CUDA_RESOURCE_VIEW_DESC* view, TextureDescriptor* out);
// Sets what does not depend on the memory.
void DescribeSampling(const CUDA_TEXTURE_DESC& sampling, TextureDescriptor& descriptor);
CUresult DescribeSurface(CUarray array, TextureDescriptor* out);

}  // namespace ptxd::shim
