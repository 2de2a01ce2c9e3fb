// Memory pools, virtual memory, and handles for other processes.
#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <string>

#include "tests/shim/fixture.h"

namespace ptxd::test {
namespace {

using Pool = ShimTest;
using VirtualMemory = ShimTest;
using Ipc = ShimTest;

constexpr size_t kMiB = 1 << 20;
constexpr auto kDescriptor = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
constexpr CUmemLocation kFirst{CU_MEM_LOCATION_TYPE_DEVICE, 0};
constexpr CUmemLocation kSecond{CU_MEM_LOCATION_TYPE_DEVICE, 1};
constexpr CUmemAccessDesc kFullAccess{kFirst, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
constexpr CUmemAllocationProp kPhysical{CU_MEM_ALLOCATION_TYPE_PINNED, kDescriptor, kFirst};

CUmemoryPool NewPool(size_t max_size = 0) {
  const CUmemPoolProps properties{CU_MEM_ALLOCATION_TYPE_PINNED, kDescriptor, kFirst, nullptr,
                                  max_size};
  CUmemoryPool pool = nullptr;
  EXPECT_OK(cuMemPoolCreate(&pool, &properties));
  return pool;
}

uint64_t SizeOf(CUmemoryPool pool, CUmemPool_attribute attribute) {
  uint64_t size = 1;
  EXPECT_OK(cuMemPoolGetAttribute(pool, attribute, &size));
  return size;
}

template <typename T>
T PointerAttribute(CUdeviceptr address, CUpointer_attribute attribute) {
  T value{};
  EXPECT_OK(cuPointerGetAttribute(static_cast<void*>(&value), attribute, address)) << attribute;
  return value;
}

CUdeviceptr Reserve(size_t size) {
  CUdeviceptr start = 0;
  EXPECT_OK(cuMemAddressReserve(&start, size, 0, 0, 0));
  return start;
}

// As llama.cpp grows its heap.
void Grow(CUdeviceptr address, size_t size, const CUmemAccessDesc& access = kFullAccess) {
  CUmemGenericAllocationHandle handle = 0;
  EXPECT_OK(cuMemCreate(&handle, size, &kPhysical, 0));
  EXPECT_OK(cuMemMap(address, size, 0, handle, 0));
  EXPECT_OK(cuMemRelease(handle));
  EXPECT_OK(cuMemSetAccess(address, size, &access, 1));
}

// How a kernel of the current context fares that writes there.
CUresult Write(CUdeviceptr address) {
  LaunchBlock(Get(Load(CommonPtx()), "bump"), address, 1);
  return cuCtxSynchronize();
}

// What a test gives to its new process, which runs the same code first.
struct Parcel {
  CUipcMemHandle memory;
  CUipcEventHandle event;
  int descriptor;
  pid_t process = getpid();

  std::string Send(const Environment& environment, const std::function<void(Parcel)>& body) const {
    const TempDir folder;
    WriteFile(folder / "parcel", {reinterpret_cast<const char*>(this), sizeof *this});
    Environment child = environment;
    child["PARCEL"] = folder / "parcel";
    return InNewProcess(child, [&] {
      std::filesystem::remove_all(folder.path());
      Parcel parcel;
      std::memcpy(&parcel, ReadFile(std::getenv("PARCEL")).data(), sizeof parcel);
      body(parcel);
    });
  }

  // In the form in which CUDA takes it.
  void* OpenDescriptor() const {
    const std::string path =
        "/proc/" + std::to_string(process) + "/fd/" + std::to_string(descriptor);
    return reinterpret_cast<void*>(intptr_t{open(path.c_str(), O_RDWR)});
  }
};

TEST_F(Pool, KeepsFreedMemoryUpToItsThreshold) {
  CUmemoryPool pool = NewPool(), preset, current;
  CUstream stream = NewStream();
  CUdeviceptr first, second;
  uint64_t threshold = UINT64_MAX;
  ASSERT_OK(cuDeviceSetMemPool(0, pool));
  ASSERT_OK(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold));
  ASSERT_OK(cuMemAllocAsync(&first, kMiB, stream));
  EXPECT_EQ(PointerAttribute<CUmemoryPool>(first, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE), pool);
  EXPECT_EQ(SizeOf(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT), kMiB);
  Gate gate(stream);
  ASSERT_OK(cuMemFreeAsync(first, stream));
  ASSERT_OK(cuMemAllocAsync(&second, kMiB, stream));
  EXPECT_EQ(second, first);
  ASSERT_OK(cuMemFreeAsync(second, stream));
  gate.Open();
  ASSERT_OK(cuStreamSynchronize(stream));
  EXPECT_EQ(SizeOf(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT), 0);
  EXPECT_GE(SizeOf(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), kMiB);
  ASSERT_OK(cuMemPoolTrimTo(pool, 0));
  EXPECT_EQ(SizeOf(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), 0);

  // Its memory outlives it.
  ASSERT_OK(cuMemAllocAsync(&first, 4, nullptr));
  ASSERT_OK(cuMemPoolDestroy(pool));
  EXPECT_OK(Write(first));
  EXPECT_OK(cuMemFree(first));
  ASSERT_OK(cuDeviceGetDefaultMemPool(&preset, 0));
  ASSERT_OK(cuDeviceGetMemPool(&current, 0));
  EXPECT_EQ(current, preset);
  EXPECT_EQ(cuMemPoolDestroy(preset), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(Pool, ItsLimitIsOnWhatItHasNow) {
  CUmemoryPool pool = NewPool(64 * kMiB);
  CUdeviceptr address, more;
  for (int round = 0; round < 2; ++round) {
    ASSERT_OK(cuMemAllocFromPoolAsync(&address, 40 * kMiB, pool, nullptr));
    EXPECT_EQ(cuMemAllocFromPoolAsync(&more, 40 * kMiB, pool, nullptr), CUDA_ERROR_OUT_OF_MEMORY);
    ASSERT_OK(cuMemFreeAsync(address, nullptr));
    ASSERT_OK(cuCtxSynchronize());
    EXPECT_EQ(SizeOf(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), 0);
  }
}

TEST_F(Pool, OpensToAnotherDevice) {
  SHIM_ONLY();
  CUmemoryPool pool = NewPool();
  CUdeviceptr address;
  ASSERT_OK(cuMemAllocFromPoolAsync(&address, 4, pool, nullptr));
  CUcontext second = NewContext(1);
  const auto access = [&] {
    return PointerAttribute<int>(address, CU_POINTER_ATTRIBUTE_ACCESS_FLAGS);
  };
  EXPECT_EQ(access(), CU_MEM_ACCESS_FLAGS_PROT_NONE);
  const CUmemAccessDesc open{kSecond, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  ASSERT_OK(cuMemPoolSetAccess(pool, &open, 1));
  EXPECT_EQ(access(), CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
  EXPECT_OK(Write(address));
  EXPECT_OK(cuCtxDestroy(second));
  EXPECT_EQ(Download(address, 1), Words{8});
}

void UseAHeapOfSeveralMappings() {
  NewContext();
  size_t unit = 0, free_before = 0, free_after = 0;
  ASSERT_OK(cuMemGetAllocationGranularity(&unit, &kPhysical, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  CUfunction reverse = Get(Load(CommonPtx()), "reverse");
  ASSERT_OK(cuMemGetInfo(&free_before, nullptr));
  const CUdeviceptr start = Reserve(size_t{32} << 30), seam = start + unit;
  EXPECT_EQ(start % unit, 0);
  Grow(start, unit), Grow(seam, 2 * unit), Grow(start + 3 * unit, unit);

  const Words words = {1, 2, 3, 4, 5, 6};
  EXPECT_OK(cuMemcpyHtoD(seam - 12, words.data(), 24));
  EXPECT_OK(cuMemsetD32(seam - 8, 9, 4));
  EXPECT_OK(LaunchBlock(reverse, seam - 4, 2, 8));
  EXPECT_EQ(Download(seam - 12, 6), (Words{1, 9, 1, 0, 9, 6}));
  EXPECT_EQ(cuMemsetD32(start + 4 * unit - 4, 0, 2), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(PointerAttribute<CUdeviceptr>(seam + 4, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR), start);
  EXPECT_EQ(PointerAttribute<size_t>(seam + 4, CU_POINTER_ATTRIBUTE_MAPPING_SIZE), 2 * unit);

  EXPECT_EQ(cuMemUnmap(seam, unit), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemFree(start), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemAddressFree(start, size_t{32} << 30), CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cuMemUnmap(start, 4 * unit));
  EXPECT_OK(cuMemAddressFree(start, size_t{32} << 30));
  EXPECT_OK(cuMemGetInfo(&free_after, nullptr));
  EXPECT_GT(free_after + unit, free_before);
}

TEST(Heap, SpansMappingsOnEachHip) {
  for (const char* version : {"6.3", "7.0"}) {
    InNewProcess({{"PTXD_TEST_GPU_HIP", version}}, UseAHeapOfSeveralMappings);
  }
}

TEST_F(VirtualMemory, AHandleKeepsItsContentsWhereverItIsMapped) {
  const CUdeviceptr start = Reserve(4 * kMiB), other = start + 2 * kMiB;
  CUmemGenericAllocationHandle handle;
  Grow(start, 2 * kMiB);
  EXPECT_OK(Write(start));
  ASSERT_OK(cuMemRetainAllocationHandle(&handle, reinterpret_cast<void*>(start + 8)));
  EXPECT_EQ(cuMemMap(start, 2 * kMiB, 0, handle, 0), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemMap(other + 2 * kMiB, 2 * kMiB, 0, handle, 0), CUDA_ERROR_INVALID_VALUE);
  ASSERT_OK(cuMemUnmap(start, 2 * kMiB));
  ASSERT_OK(cuMemMap(other, 2 * kMiB, 0, handle, 0));
  uint64_t flags = 9;
  EXPECT_OK(cuMemGetAccess(&flags, &kFirst, other));
  EXPECT_EQ(flags, CU_MEM_ACCESS_FLAGS_PROT_NONE);
  ASSERT_OK(cuMemSetAccess(other, 2 * kMiB, &kFullAccess, 1));
  EXPECT_EQ(Download(other, 1), Words{8});
  EXPECT_OK(cuMemRelease(handle));
  EXPECT_OK(cuMemUnmap(other, 2 * kMiB));
}

TEST_F(VirtualMemory, AKernelNeedsAccess) {
  for (const auto& access : {CUmemAccessDesc{kFirst, CU_MEM_ACCESS_FLAGS_PROT_READ},
                             CUmemAccessDesc{kSecond, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}}) {
    InNewProcess({}, [&] {
      const CUdeviceptr start = Reserve(2 * kMiB);
      Grow(start, 2 * kMiB, access);
      EXPECT_EQ(Write(start), CUDA_ERROR_ILLEGAL_ADDRESS);
    });
  }
}

TEST_F(Ipc, SharesMemoryAndAnEvent) {
  const CUdeviceptr words = Upload({1, 2, 3});
  CUevent event;
  CUdeviceptr opened;
  Parcel parcel;
  ASSERT_OK(cuEventCreate(&event, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING));
  ASSERT_OK(cuIpcGetEventHandle(&parcel.event, event));
  ASSERT_OK(cuIpcGetMemHandle(&parcel.memory, words + 4));
  EXPECT_EQ(cuIpcOpenMemHandle_v2(&opened, parcel.memory, 1), CUDA_ERROR_INVALID_CONTEXT);
  // The stream goes on when the other process has written the first word.
  CUstream stream = NewStream();
  if (!IsNewProcess()) ASSERT_OK(cuStreamWaitValue32_v2(stream, words, 8, CU_STREAM_WAIT_VALUE_EQ));
  ASSERT_OK(cuMemsetD32Async(words + 4, 7, 1, stream));
  ASSERT_OK(cuEventRecord(event, stream));
  parcel.Send({}, [&](Parcel given) {
    CUdeviceptr again;
    ASSERT_OK(cuIpcOpenEventHandle(&event, given.event));
    ASSERT_OK(cuIpcOpenMemHandle_v2(&opened, given.memory, 1));
    ASSERT_OK(cuIpcOpenMemHandle_v2(&again, given.memory, 1));
    EXPECT_EQ(again, opened);
    EXPECT_OK(cuIpcCloseMemHandle(again));
    EXPECT_EQ(cuEventQuery(event), CUDA_ERROR_NOT_READY);
    EXPECT_OK(Write(opened));
    EXPECT_OK(cuStreamWaitEvent(nullptr, event, 0));
    EXPECT_EQ(Download(opened, 3), (Words{8, 7, 3}));
    EXPECT_EQ(cuMemFree(opened), CUDA_ERROR_INVALID_VALUE);
    EXPECT_OK(cuIpcCloseMemHandle(opened));
    EXPECT_EQ(cuIpcCloseMemHandle(opened), CUDA_ERROR_INVALID_VALUE);
  });
  EXPECT_EQ(Download(words, 1), Words{8});
  // In case it has not.
  EXPECT_OK(cuMemsetD32(words, 8, 1));
}

TEST_F(Ipc, SharesAPool) {
  SHIM_ONLY();
  CUmemoryPool pool = NewPool();
  CUdeviceptr word;
  Parcel parcel;
  ASSERT_OK(cuMemPoolExportToShareableHandle(&parcel.descriptor, pool, kDescriptor, 0));
  close(parcel.descriptor);
  ASSERT_OK(cuMemPoolExportToShareableHandle(&parcel.descriptor, pool, kDescriptor, 0));
  ASSERT_OK(cuMemAllocFromPoolAsync(&word, 4, pool, nullptr));
  ASSERT_OK(cuMemPoolExportPointer(&parcel.memory, word));
  parcel.Send({}, [&](Parcel given) {
    ASSERT_OK(cuMemPoolImportFromShareableHandle(&pool, given.OpenDescriptor(), kDescriptor, 0));
    EXPECT_EQ(cuMemAllocFromPoolAsync(&word, 4, pool, nullptr), CUDA_ERROR_NOT_PERMITTED);
    ASSERT_OK(cuMemPoolImportPointer(&word, pool, &given.memory));
    EXPECT_OK(Write(word));
    EXPECT_OK(cuMemFreeAsync(word, nullptr));
  });
  EXPECT_EQ(Download(word, 1), Words{8});
}

TEST_F(Ipc, SharesPhysicalMemoryOnEachHip) {
  SHIM_ONLY();
  const CUdeviceptr start = Reserve(4 * kMiB), other = start + 2 * kMiB;
  CUmemGenericAllocationHandle handle;
  Parcel parcel;
  Grow(start, 2 * kMiB);
  ASSERT_OK(cuMemRetainAllocationHandle(&handle, reinterpret_cast<void*>(start)));
  ASSERT_OK(cuMemExportToShareableHandle(&parcel.descriptor, handle, kDescriptor, 0));
  for (const char* version : {"6.3", "7.1"}) {
    ASSERT_OK(cuMemsetD32(start, 0, 1));
    parcel.Send({{"PTXD_TEST_GPU_HIP", version}}, [&](Parcel given) {
      ASSERT_OK(cuMemImportFromShareableHandle(&handle, given.OpenDescriptor(), kDescriptor));
      ASSERT_OK(cuMemMap(other, 2 * kMiB, 0, handle, 0));
      ASSERT_OK(cuMemSetAccess(other, 2 * kMiB, &kFullAccess, 1));
      EXPECT_OK(Write(other));
    });
    if (!IsNewProcess()) EXPECT_EQ(Download(start, 1), Words{8}) << version;
  }
}

using Pointer = ShimTest;

TEST_F(Pointer, HasEveryAttribute) {
  const CUdeviceptr start = Upload(Words(10)), inside = start + 8;
  const auto flag = [&](CUpointer_attribute name) { return PointerAttribute<int>(inside, name); };
  const int on = 1;
  EXPECT_EQ(flag(CU_POINTER_ATTRIBUTE_SYNC_MEMOPS), 0);
  EXPECT_OK(cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, start));
  EXPECT_EQ(flag(CU_POINTER_ATTRIBUTE_SYNC_MEMOPS), 1);
  EXPECT_EQ(flag(CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE), 1);
  EXPECT_EQ(flag(CU_POINTER_ATTRIBUTE_ACCESS_FLAGS), CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
  EXPECT_EQ(PointerAttribute<CUmemoryPool>(inside, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE), nullptr);
  for (int name = 1; name <= CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE; ++name) {
    if (name == CU_POINTER_ATTRIBUTE_HOST_POINTER || name == CU_POINTER_ATTRIBUTE_P2P_TOKENS)
      continue;
    PointerAttribute<uint64_t>(inside, static_cast<CUpointer_attribute>(name));
  }
}

TEST_F(Pointer, AManagedRangeRemembersAdvice) {
  CUdeviceptr start;
  ASSERT_OK(cuMemAllocManaged(&start, kMiB, CU_MEM_ATTACH_GLOBAL));
  const auto ask = [&](CUmem_range_attribute attribute, size_t size) {
    int value = 9;
    EXPECT_OK(cuMemRangeGetAttribute(&value, sizeof value, attribute, start, size));
    return value;
  };
  EXPECT_OK(cuMemAdvise(start, kMiB / 2, CU_MEM_ADVISE_SET_READ_MOSTLY, 0));
  EXPECT_OK(cuMemAdvise(start, kMiB, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, CU_DEVICE_CPU));
  EXPECT_OK(cuMemAdvise(start, kMiB, CU_MEM_ADVISE_SET_ACCESSED_BY, 0));
  EXPECT_EQ(ask(CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, kMiB / 2), 1);
  EXPECT_EQ(ask(CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, kMiB), 0);
  EXPECT_EQ(ask(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE, kMiB), CU_MEM_LOCATION_TYPE_HOST);
  EXPECT_EQ(ask(CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY, kMiB), 0);
  EXPECT_EQ(ask(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, kMiB), CU_DEVICE_INVALID);
  EXPECT_OK(cuMemPrefetchAsync(start, kMiB, 0, nullptr));
  EXPECT_EQ(ask(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, kMiB), 0);
}

}  // namespace
}  // namespace ptxd::test
