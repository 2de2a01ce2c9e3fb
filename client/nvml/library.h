// The functions of NVML that work. entry_points.inc gives them their names.
#pragma once

#include "client/nvml/gpus.h"
#include "client/nvml/types.h"

namespace ptxd::nvml {

Status Init();
Status InitWithFlags(unsigned flags);
Status Shutdown();
const char* ErrorString(Status status);

Status GetDriverVersion(char* version, unsigned size);
Status GetNvmlVersion(char* version, unsigned size);
Status GetCudaVersion(int* version);

Status GetCount(unsigned* count);
Status FindByIndex(unsigned index, const Gpu** gpu);
Status FindByUuid(const char* uuid, const Gpu** gpu);
Status FindByPciId(const char* id, const Gpu** gpu);

Status GetIndex(const Gpu* gpu, unsigned* index);
Status GetName(const Gpu* gpu, char* name, unsigned size);
Status GetUuid(const Gpu* gpu, char* uuid, unsigned size);
Status GetPciInfo(const Gpu* gpu, PciInfo* info);
Status GetShortPciInfo(const Gpu* gpu, PciInfo* info);
Status GetCapability(const Gpu* gpu, int* major, int* minor);
Status GetArchitecture(const Gpu* gpu, unsigned* architecture);
Status GetMemory(const Gpu* gpu, Memory* memory);
Status GetMemory2(const Gpu* gpu, Memory2* memory);
// For the compute mode, the number of MIG devices, and the like.
Status GetZero(const Gpu* gpu, unsigned* value);
// Says that the GPU is in no fabric.
Status GetFabric(const Gpu* gpu, unsigned* versioned);
// For a feature that NVIDIA's smaller GPUs lack too, so that callers expect this answer.
Status Absent(const Gpu* gpu);

}  // namespace ptxd::nvml
