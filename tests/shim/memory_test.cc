#include <cstring>
#include <numeric>
#include <random>
#include <vector>

#include "tests/shim/fixture.h"

namespace ptxd::test {
namespace {

using Memory = ShimTest;
using Bytes = std::vector<uint8_t>;

CUdeviceptr Address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

template <typename T>
T PointerAttribute(CUpointer_attribute attribute, CUdeviceptr address) {
  T value{};
  EXPECT_OK(cuPointerGetAttribute(static_cast<void*>(&value), attribute, address)) << attribute;
  return value;
}

TEST_F(Memory, AllocatesAndFrees) {
  CUdeviceptr address = 0, start = 0;
  size_t size = 0, free = 0, total = 0;
  EXPECT_EQ(cuMemAlloc(&address, 0), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemAlloc(&address, size_t{1} << 50), CUDA_ERROR_OUT_OF_MEMORY);
  ASSERT_OK(cuMemAlloc(&address, 1000));
  EXPECT_EQ(address % 256, 0);
  EXPECT_OK(cuMemGetAddressRange(&start, &size, address + 999));
  EXPECT_EQ(start, address);
  EXPECT_EQ(size, 1000);
  EXPECT_OK(cuMemGetInfo(&free, &total));
  EXPECT_LT(free, total);
  EXPECT_EQ(cuMemFree(address + 4), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemFreeHost(reinterpret_cast<void*>(address)), CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cuMemFree(address));
  EXPECT_EQ(cuMemFree(address), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemGetAddressRange(&start, &size, address), CUDA_ERROR_NOT_FOUND);
  EXPECT_OK(cuMemFree(0));

  EXPECT_EQ(cuMemAllocPitch(&address, &size, 100, 3, 3), CUDA_ERROR_INVALID_VALUE);
  ASSERT_OK(cuMemAllocPitch(&address, &size, 100, 3, 4));
  EXPECT_EQ(size % 256, 0);
  EXPECT_OK(cuMemsetD2D8(address, size, 1, 100, 3));
}

TEST_F(Memory, CopiesEveryWay) {
  const CUdeviceptr a = Upload({1, 2, 3, 4}), b = Upload({0, 0, 0, 0});
  EXPECT_OK(cuMemcpyDtoD(b, a + 8, 8));
  Words host = {9, 0};
  EXPECT_OK(cuMemcpy(b + 8, Address(host.data()), 4));
  EXPECT_OK(cuMemcpy(Address(&host[1]), a, 4));
  EXPECT_EQ(host, (Words{9, 1}));
  EXPECT_EQ(Download(b, 4), (Words{3, 4, 9, 0}));

  CUstream stream;
  ASSERT_OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  EXPECT_OK(cuMemcpyHtoDAsync(a, host.data(), 8, stream));
  host = {0, 0};
  EXPECT_OK(cuMemcpyDtoDAsync(b, a + 4, 4, stream));
  EXPECT_OK(cuMemcpyAsync(b + 4, a, 4, stream));
  EXPECT_OK(cuMemcpyDtoHAsync(host.data(), b, 8, stream));
  EXPECT_EQ(host, (Words{1, 9}));
}

TEST_F(Memory, RefusesACopyOutsideAnAllocation) {
  const CUdeviceptr device = Upload(Words(256));
  Words host(512);
  EXPECT_EQ(cuMemcpyHtoD(device, host.data(), 1025), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemcpyDtoH(host.data(), device + 1020, 8), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemcpyDtoH(host.data(), 0x1000, 4), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemcpyDtoH(nullptr, device, 4), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemsetD32(device, 0, 257), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemsetD32(device + 2, 0, 1), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemsetD2D8(device, 512, 0, 1, 3), CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cuMemcpyDtoH(nullptr, 0, 0));
  EXPECT_OK(cuMemsetD8(0, 0, 0));
}

TEST_F(Memory, FillsRuns) {
  const CUdeviceptr address = Upload(Words(7));
  EXPECT_OK(cuMemsetD8(address + 1, 0xab, 2));
  EXPECT_OK(cuMemsetD16(address + 4, 0x1234, 1));
  EXPECT_OK(cuMemsetD32(address + 8, 0xdeadbeef, 1));
  EXPECT_OK(cuMemsetD8Async(address + 12, 1, 4, nullptr));
  EXPECT_OK(cuMemsetD16Async(address + 16, 2, 2, nullptr));
  EXPECT_OK(cuMemsetD32Async(address + 20, 3, 1, nullptr));
  EXPECT_EQ(Download(address, 7), (Words{0xabab00, 0x1234, 0xdeadbeef, 0x01010101, 0x20002, 3, 0}));
}

TEST_F(Memory, FillsRandomRectangles) {
  std::mt19937 random(1);
  Words expected(1024);
  const CUdeviceptr address = Upload(expected);
  for (int round = 0; round < 120; ++round) {
    const size_t size = 1 << round % 3, count = 1 + random() % 9, rows = 1 + random() % 20;
    const size_t pitch = (count + random() % 3) * size, offset = random() % 500 * size;
    const uint32_t value = random();
    const CUdeviceptr start = address + offset;
    if (round % 2 == 0) {
      ASSERT_OK(size == 1   ? cuMemsetD2D8(start, pitch, value, count, rows)
                : size == 2 ? cuMemsetD2D16(start, pitch, value, count, rows)
                            : cuMemsetD2D32(start, pitch, value, count, rows));
    } else {
      ASSERT_OK(size == 1   ? cuMemsetD2D8Async(start, pitch, value, count, rows, nullptr)
                : size == 2 ? cuMemsetD2D16Async(start, pitch, value, count, rows, nullptr)
                            : cuMemsetD2D32Async(start, pitch, value, count, rows, nullptr));
    }
    char* const bytes = reinterpret_cast<char*>(expected.data()) + offset;
    for (size_t i = 0; i < rows * count; ++i)
      std::memcpy(bytes + i / count * pitch + i % count * size, &value, size);
    ASSERT_EQ(Download(address, 1024), expected) << "round " << round;
  }
}

TEST_F(Memory, CopiesRandomBoxes) {
  std::mt19937 random(2);
  Bytes source(4096), expected(4096), actual(4096);
  for (uint8_t& byte : source) byte = random();
  const CUdeviceptr device = Upload(Words(1024));
  for (int round = 0; round < 90; ++round) {
    const auto below = [&](size_t end) -> size_t { return random() % end; };
    CUDA_MEMCPY3D c{.srcMemoryType = CU_MEMORYTYPE_HOST,
                    .srcHost = source.data(),
                    .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                    .dstDevice = device};
    const bool flat = round % 3 != 0;
    c.WidthInBytes = 1 + below(9), c.Height = 1 + below(6), c.Depth = flat ? 1 : 1 + below(4);
    c.srcXInBytes = below(4), c.srcY = below(4), c.srcZ = flat ? 0 : below(3);
    c.dstXInBytes = below(4), c.dstY = below(4), c.dstZ = flat ? 0 : below(3);
    c.srcPitch = 12 + below(8), c.srcHeight = 9 + below(3);
    c.dstPitch = 12 + below(8), c.dstHeight = 9 + below(3);
    const CUDA_MEMCPY2D c2{c.srcXInBytes, c.srcY,     c.srcMemoryType, c.srcHost,  0,
                           nullptr,       c.srcPitch, c.dstXInBytes,   c.dstY,     c.dstMemoryType,
                           nullptr,       device,     nullptr,         c.dstPitch, c.WidthInBytes,
                           c.Height};
    if (round % 2 == 0) {
      ASSERT_OK(flat ? cuMemcpy2D(&c2) : cuMemcpy3D(&c));
    } else {
      ASSERT_OK(flat ? cuMemcpy2DAsync(&c2, nullptr) : cuMemcpy3DAsync(&c, nullptr));
    }
    for (size_t z = 0; z < c.Depth; ++z) {
      for (size_t y = 0; y < c.Height; ++y) {
        std::memcpy(
            &expected[((c.dstZ + z) * c.dstHeight + c.dstY + y) * c.dstPitch + c.dstXInBytes],
            &source[((c.srcZ + z) * c.srcHeight + c.srcY + y) * c.srcPitch + c.srcXInBytes],
            c.WidthInBytes);
      }
    }
    ASSERT_OK(cuMemcpyDtoH(actual.data(), device, actual.size()));
    ASSERT_EQ(actual, expected) << "round " << round;
  }
  CUDA_MEMCPY2D rows{.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                     .srcDevice = device,
                     .srcPitch = 4,
                     .dstMemoryType = CU_MEMORYTYPE_HOST,
                     .dstHost = actual.data(),
                     .dstPitch = 8,
                     .WidthInBytes = 8,
                     .Height = 2};
  EXPECT_EQ(cuMemcpy2DUnaligned(&rows), CUDA_ERROR_INVALID_VALUE);
  rows.srcPitch = 0;
  EXPECT_OK(cuMemcpy2DUnaligned(&rows));
}

TEST_F(Memory, KernelsReachPinnedRegisteredAndManagedMemory) {
  CUfunction bump = Get(Load(CommonPtx()), "bump");
  alignas(4096) static uint32_t registered[1024];
  void* pinned = nullptr;
  CUdeviceptr managed = 0, mapped = 0;
  unsigned flags = 0;
  ASSERT_OK(cuMemHostAlloc(&pinned, 64, CU_MEMHOSTALLOC_PORTABLE));
  EXPECT_OK(cuMemHostGetFlags(&flags, pinned));
  EXPECT_EQ(flags, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
  ASSERT_OK(cuMemAllocManaged(&managed, 64, CU_MEM_ATTACH_GLOBAL));
  EXPECT_EQ(cuMemHostGetDevicePointer(&mapped, registered, 0), CUDA_ERROR_INVALID_VALUE);
  ASSERT_OK(cuMemHostRegister(registered, sizeof registered, CU_MEMHOSTREGISTER_DEVICEMAP));
  EXPECT_EQ(cuMemHostRegister(&registered[4], 4, 0), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
  ASSERT_OK(cuMemHostGetDevicePointer(&mapped, &registered[3], 0));

  for (const CUdeviceptr out : {Address(pinned), mapped, managed})
    EXPECT_OK(LaunchBlock(bump, out, 1));
  ASSERT_OK(cuCtxSynchronize());
  EXPECT_EQ(*static_cast<uint32_t*>(pinned), 8);
  EXPECT_EQ(registered[3], 9);
  EXPECT_EQ(*reinterpret_cast<uint32_t*>(managed), 10);

  EXPECT_OK(cuMemHostUnregister(registered));
  EXPECT_EQ(cuMemHostUnregister(registered), CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
  EXPECT_EQ(cuMemFree(Address(pinned)), CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cuMemFreeHost(pinned));
  EXPECT_OK(cuMemFree(managed));
}

TEST_F(Memory, TakesHintsAboutManagedMemory) {
  CUdeviceptr managed = 0;
  EXPECT_EQ(cuMemAllocManaged(&managed, 64, 0), CUDA_ERROR_INVALID_VALUE);
  ASSERT_OK(cuMemAllocManaged(&managed, 64, CU_MEM_ATTACH_HOST));
  EXPECT_OK(cuStreamAttachMemAsync(nullptr, managed, 0, CU_MEM_ATTACH_GLOBAL));
  EXPECT_EQ(cuStreamAttachMemAsync(nullptr, managed, 0, CU_MEM_ATTACH_SINGLE),
            CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cuMemAdvise(managed, 64, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, CU_DEVICE_CPU));
  EXPECT_OK(
      cuMemAdvise_v2(managed, 64, CU_MEM_ADVISE_SET_ACCESSED_BY, {CU_MEM_LOCATION_TYPE_DEVICE, 0}));
  EXPECT_OK(cuMemPrefetchAsync(managed, 64, 0, nullptr));
  EXPECT_OK(cuMemPrefetchAsync_v2(managed, 64, {CU_MEM_LOCATION_TYPE_HOST, 0}, 0, nullptr));
  EXPECT_EQ(cuMemPrefetchAsync(managed, 64, 99, nullptr), CUDA_ERROR_INVALID_DEVICE);
  EXPECT_EQ(cuMemPrefetchAsync(Upload({0}), 4, 0, nullptr), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(Memory, AllocatesInStreamOrder) {
  CUstream stream;
  CUdeviceptr address = 1;
  uint32_t word = 0;
  ASSERT_OK(cuStreamCreate(&stream, 0));
  EXPECT_OK(cuMemAllocAsync(&address, 0, stream));
  EXPECT_EQ(address, 0);
  ASSERT_OK(cuMemAllocAsync(&address, 4, stream));
  EXPECT_OK(cuMemsetD32Async(address, 5, 1, stream));
  EXPECT_OK(cuMemcpyDtoHAsync(&word, address, 4, stream));
  EXPECT_OK(cuMemFreeAsync(address, stream));
  EXPECT_OK(cuStreamSynchronize(stream));
  EXPECT_EQ(word, 5);
}

TEST_F(Memory, DescribesPointers) {
  const CUdeviceptr device = Upload({0, 0});
  void* pinned = nullptr;
  CUdeviceptr managed = 0;
  ASSERT_OK(cuMemAllocHost(&pinned, 8));
  ASSERT_OK(cuMemAllocManaged(&managed, 8, CU_MEM_ATTACH_GLOBAL));
  EXPECT_EQ(PointerAttribute<CUcontext>(CU_POINTER_ATTRIBUTE_CONTEXT, device), context_);
  EXPECT_EQ(PointerAttribute<CUdeviceptr>(CU_POINTER_ATTRIBUTE_DEVICE_POINTER, device + 4),
            device + 4);
  EXPECT_EQ(PointerAttribute<CUdeviceptr>(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, device + 4),
            device);
  EXPECT_EQ(PointerAttribute<size_t>(CU_POINTER_ATTRIBUTE_RANGE_SIZE, device + 4), 8);
  EXPECT_EQ(PointerAttribute<unsigned>(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, managed),
            CU_MEMORYTYPE_DEVICE);
  EXPECT_EQ(PointerAttribute<unsigned>(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, Address(pinned)),
            CU_MEMORYTYPE_HOST);
  EXPECT_EQ(PointerAttribute<unsigned>(CU_POINTER_ATTRIBUTE_IS_MANAGED, managed), 1);
  EXPECT_EQ(PointerAttribute<unsigned>(CU_POINTER_ATTRIBUTE_IS_MANAGED, device), 0);
  EXPECT_EQ(PointerAttribute<void*>(CU_POINTER_ATTRIBUTE_HOST_POINTER, Address(pinned)), pinned);
  EXPECT_EQ(
      cuPointerGetAttribute(static_cast<void*>(&pinned), CU_POINTER_ATTRIBUTE_HOST_POINTER, device),
      CUDA_ERROR_INVALID_VALUE);

  unsigned type = 9;
  int ordinal = 9;
  CUdeviceptr host = 9;
  CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                      CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                      CU_POINTER_ATTRIBUTE_HOST_POINTER};
  void* outs[] = {&type, &ordinal, &host};
  EXPECT_EQ(cuPointerGetAttribute(&type, attributes[0], Address(&type)), CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cuPointerGetAttributes(3, attributes, outs, Address(&type)));
  EXPECT_EQ(type, 0);
  EXPECT_EQ(ordinal, CU_DEVICE_INVALID);
  EXPECT_EQ(host, Address(&type));
}

}  // namespace
}  // namespace ptxd::test
