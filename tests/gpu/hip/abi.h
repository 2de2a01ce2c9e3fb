// What the test GPU exports: part of HIP 6's ABI, and a counter of its own.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ptxd::test_gpu {

enum class Error : int {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kInvalidConfiguration = 9,
  kInvalidPitch = 12,
  kInvalidDevicePointer = 17,
  kInvalidDeviceFunction = 98,
  kNoDevice = 100,
  kInvalidDevice = 101,
  kInvalidImage = 200,
  kInvalidContext = 201,
  kNoBinaryForGpu = 209,
  kUnsupportedLimit = 215,
  kInvalidHandle = 400,
  kIllegalState = 401,
  kNotFound = 500,
  kNotReady = 600,
  kIllegalAddress = 700,
  kLaunchOutOfResources = 701,
  kLaunchTimeOut = 702,
  kPeerAccessAlreadyEnabled = 704,
  kPeerAccessNotEnabled = 705,
  kContextIsDestroyed = 709,
  kHostMemoryAlreadyRegistered = 712,
  kHostMemoryNotRegistered = 713,
  kIllegalInstruction = 715,  // CUDA's number: HIP has none.
  kLaunchFailure = 719,
  kCooperativeLaunchTooLarge = 720,
  kNotSupported = 801,
  kCaptureUnsupported = 900,
  kCaptureInvalidated = 901,
  kCaptureImplicit = 906,
  kCaptureWrongThread = 908,
};

struct Event;
struct Function;
struct Graph;
struct GraphExec;
struct Module;
struct Node;
struct Physical;
struct Pool;
struct Stream;

// hipDeviceProp_tR0600.
struct Properties {
  char name[256];
  char uuid[16];
  char luid[12];
  size_t total_memory, lds_per_block;
  int registers_per_block, wave_size;
  size_t pitch;
  int threads_per_block, block_limits[3], grid_limits[3], clock_khz;
  size_t constant_memory;
  int major, minor;
  size_t texture_alignments[2];
  int overlaps, compute_units, has_timeout, integrated, maps_host_memory, compute_mode;
  int image_limits[40];
  size_t surface_alignment;
  int concurrent_kernels, ecc, pci_bus, pci_device, pci_domain, tcc, async_engines, unified;
  int memory_clock_khz, memory_bus_width, l2_size, persisting_l2_size, threads_per_unit;
  int stream_priorities, global_l1, local_l1;
  size_t lds_per_unit;
  int registers_per_unit, managed_memory, board[2], host_atomics, double_ratio, pageable_access;
  int concurrent_managed_access, preemption, uses_host_pointers, cooperative_launch;
  char features[468];
  char architecture[256];
  size_t amd_only[7];
};
static_assert(offsetof(Properties, architecture) == 1160 && sizeof(Properties) == 1472);

// hipPointerAttribute_t.
struct PointerAttributes {
  enum Type : int { kUnregistered, kHost, kDevice, kManaged } type;
  int device;
  const void* device_pointer;
  const void* host_pointer;
  int is_managed;
  unsigned flags;
};

enum class CaptureMode : int { kGlobal, kThreadLocal, kRelaxed };
enum class CaptureStatus : int { kNone, kActive, kInvalidated };

using HostFunction = void (*)(void*);
using StreamCallback = void (*)(Stream*, Error, void*);

// hipKernelNodeParams.
struct KernelNode {
  unsigned block[3];
  void** extra;
  Function* function;
  unsigned grid[3];
  void** parameters;
  unsigned lds_size;
};

// hipMemcpy3DParms. Arrays do not exist here.
struct CopyNode {
  struct Side {
    void* array;
    size_t x, y, z;
    void* start;
    size_t pitch, width, rows;
  } from, to;
  size_t width, height, depth;
  int kind;
};

// hipMemsetParams.
struct FillNode {
  void* start;
  unsigned element_size;
  size_t height, pitch;
  unsigned value;
  size_t width;
};

// hipHostNodeParams.
struct HostNode {
  HostFunction function;
  void* data;
};

struct Location {
  enum Type : int { kDevice = 1 } type;
  int ordinal;
};

enum class Protection : int { kNone = 0, kRead = 1, kReadWrite = 3 };
enum class HandleType : int { kNone, kDescriptor };

// hipMemAccessDesc.
struct Permission {
  Location location;
  Protection protection;
};

// The start of hipMemAllocationProp.
struct MemoryProperties {
  enum Type : int { kInvalid, kPinned } type;
  HandleType handle_type;
  Location location;
  void* windows_only;
};

// The start of hipMemPoolProps.
struct PoolProperties : MemoryProperties {
  size_t max_size;
};

// For memory or an event, in another process.
struct IpcHandle {
  char bytes[64];
};

extern "C" {

// Instructions that the process's finished launches have executed, each counted once for a wave.
uint64_t ptxd_test_gpu_instructions();

Error hipInit(unsigned flags);
Error hipRuntimeGetVersion(int* version);
Error hipDeviceGetAttribute(int* value, int attribute, int ordinal);
Error hipGetDeviceCount(int* count);
Error hipGetDevicePropertiesR0600(Properties* properties, int ordinal);
Error hipSetDevice(int ordinal);
Error hipGetDevice(int* ordinal);
Error hipSetDeviceFlags(unsigned flags);
Error hipDeviceSynchronize();
Error hipDeviceSetLimit(int limit, size_t value);
Error hipDeviceGetStreamPriorityRange(int* least, int* greatest);
Error hipDeviceCanAccessPeer(int* can, int ordinal, int peer);
Error hipDeviceEnablePeerAccess(int peer, unsigned flags);
Error hipDeviceDisablePeerAccess(int peer);

Error hipModuleLoadData(Module** module, const void* image);
Error hipModuleUnload(Module* module);
Error hipModuleGetFunction(Function** function, Module* module, const char* name);
Error hipModuleGetGlobal(void** address, size_t* size, Module* module, const char* name);
Error hipFuncGetAttribute(int* value, int attribute, Function* function);
Error hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Function* function,
                                                         int threads, size_t lds_size);
Error hipModuleLaunchKernel(Function* function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                            unsigned x, unsigned y, unsigned z, unsigned lds_size, Stream* stream,
                            void** parameters, void** extra);
Error hipModuleLaunchCooperativeKernel(Function* function, unsigned grid_x, unsigned grid_y,
                                       unsigned grid_z, unsigned x, unsigned y, unsigned z,
                                       unsigned lds_size, Stream* stream, void** parameters);

Error hipMemGetInfo(size_t* free, size_t* total);
Error hipMalloc(void** address, size_t size);
Error hipMallocManaged(void** address, size_t size, unsigned flags);
Error hipFree(void* address);
Error hipHostMalloc(void** address, size_t size, unsigned flags);
Error hipHostFree(void* address);
Error hipHostRegister(void* address, size_t size, unsigned flags);
Error hipHostUnregister(void* address);
Error hipHostGetDevicePointer(void** device_address, void* address, unsigned flags);
Error hipPointerGetAttributes(PointerAttributes* attributes, const void* address);
Error hipMemGetAddressRange(void** start, size_t* size, void* address);
Error hipMemRangeGetAttribute(void* values, size_t values_size, int attribute, const void* address,
                              size_t size);
Error hipMemAdvise(const void* address, size_t size, int advice, int ordinal);
Error hipMemPrefetchAsync(const void* address, size_t size, int ordinal, Stream* stream);
Error hipMemcpy(void* to, const void* from, size_t size, int kind);
Error hipMemset(void* address, int value, size_t size);
Error hipMemcpyAsync(void* to, const void* from, size_t size, int kind, Stream* stream);
Error hipMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                       size_t height, int kind, Stream* stream);
Error hipMemsetD8Async(void* address, unsigned char value, size_t count, Stream* stream);
Error hipMemsetD16Async(void* address, unsigned short value, size_t count, Stream* stream);
Error hipMemsetD32Async(void* address, int value, size_t count, Stream* stream);

Error hipStreamCreateWithPriority(Stream** stream, unsigned flags, int priority);
Error hipStreamDestroy(Stream* stream);
Error hipStreamQuery(Stream* stream);
Error hipStreamSynchronize(Stream* stream);
Error hipStreamWaitEvent(Stream* stream, Event* event, unsigned flags);
Error hipStreamAddCallback(Stream* stream, StreamCallback callback, void* data, unsigned flags);
Error hipLaunchHostFunc(Stream* stream, HostFunction function, void* data);
Error hipStreamWaitValue32(Stream* stream, void* word, uint32_t value, unsigned test,
                           uint32_t mask);
Error hipStreamWaitValue64(Stream* stream, void* word, uint64_t value, unsigned test,
                           uint64_t mask);
Error hipStreamWriteValue32(Stream* stream, void* word, uint32_t value, unsigned flags);
Error hipStreamWriteValue64(Stream* stream, void* word, uint64_t value, unsigned flags);
Error hipEventCreateWithFlags(Event** event, unsigned flags);
Error hipEventDestroy(Event* event);
Error hipEventRecord(Event* event, Stream* stream);
Error hipEventQuery(Event* event);
Error hipEventSynchronize(Event* event);
Error hipEventElapsedTime(float* milliseconds, Event* start, Event* end);

Error hipThreadExchangeStreamCaptureMode(CaptureMode* mode);
Error hipStreamBeginCapture(Stream* stream, CaptureMode mode);
Error hipStreamEndCapture(Stream* stream, Graph** graph);
Error hipStreamIsCapturing(Stream* stream, CaptureStatus* status);

// With which each of the hipGraphAdd* calls starts.
#define PTXD_NODE_PLACE Node **node, Graph *graph, Node *const *after, size_t count
Error hipGraphCreate(Graph** graph, unsigned flags);
Error hipGraphDestroy(Graph* graph);
Error hipGraphGetNodes(Graph* graph, Node** nodes, size_t* count);
Error hipGraphAddKernelNode(PTXD_NODE_PLACE, const KernelNode* kernel);
Error hipGraphAddMemcpyNode(PTXD_NODE_PLACE, const CopyNode* copy);
Error hipGraphAddMemcpyNode1D(PTXD_NODE_PLACE, void* to, const void* from, size_t size, int kind);
Error hipGraphAddMemsetNode(PTXD_NODE_PLACE, const FillNode* fill);
Error hipGraphAddHostNode(PTXD_NODE_PLACE, const HostNode* host);
Error hipGraphAddEventRecordNode(PTXD_NODE_PLACE, Event* event);
Error hipGraphAddEventWaitNode(PTXD_NODE_PLACE, Event* event);
Error hipGraphAddChildGraphNode(PTXD_NODE_PLACE, Graph* child);
Error hipGraphInstantiateWithFlags(GraphExec** exec, Graph* graph, uint64_t flags);
Error hipGraphExecDestroy(GraphExec* exec);
Error hipGraphExecKernelNodeSetParams(GraphExec* exec, Node* node, const KernelNode* kernel);
Error hipGraphExecMemcpyNodeSetParams1D(GraphExec* exec, Node* node, void* to, const void* from,
                                        size_t size, int kind);
Error hipGraphNodeSetEnabled(GraphExec* exec, Node* node, unsigned enabled);
Error hipGraphLaunch(GraphExec* exec, Stream* stream);

Error hipDeviceGetDefaultMemPool(Pool** pool, int ordinal);
Error hipMemPoolCreate(Pool** pool, const PoolProperties* properties);
Error hipMemPoolDestroy(Pool* pool);
Error hipMemPoolTrimTo(Pool* pool, size_t keep);
Error hipMemPoolGetAttribute(Pool* pool, int attribute, void* value);
Error hipMemPoolSetAttribute(Pool* pool, int attribute, void* value);
Error hipMemPoolGetAccess(Protection* protection, Pool* pool, Location* location);
Error hipMemPoolSetAccess(Pool* pool, const Permission* list, size_t count);
Error hipMallocAsync(void** address, size_t size, Stream* stream);
Error hipMallocFromPoolAsync(void** address, size_t size, Pool* pool, Stream* stream);
Error hipFreeAsync(void* address, Stream* stream);
Error hipMemPoolExportToShareableHandle(void* descriptor, Pool* pool, HandleType type,
                                        unsigned flags);
Error hipMemPoolImportFromShareableHandle(Pool** pool, void* descriptor, HandleType type,
                                          unsigned flags);
Error hipMemPoolExportPointer(IpcHandle* handle, void* address);
Error hipMemPoolImportPointer(void** address, Pool* pool, IpcHandle* handle);

Error hipMemAddressReserve(void** address, size_t size, size_t alignment, void* wish,
                           uint64_t flags);
Error hipMemAddressFree(void* address, size_t size);
Error hipMemCreate(Physical** physical, size_t size, const MemoryProperties* properties,
                   uint64_t flags);
Error hipMemRelease(Physical* physical);
Error hipMemExportToShareableHandle(void* descriptor, Physical* physical, HandleType type,
                                    uint64_t flags);
Error hipMemImportFromShareableHandle(Physical** physical, void* descriptor, HandleType type);
Error hipMemMap(void* address, size_t size, size_t offset, Physical* physical, uint64_t flags);
Error hipMemUnmap(void* address, size_t size);
Error hipMemSetAccess(void* address, size_t size, const Permission* list, size_t count);

Error hipIpcGetMemHandle(IpcHandle* handle, void* address);
Error hipIpcOpenMemHandle(void** address, IpcHandle handle, unsigned flags);
Error hipIpcCloseMemHandle(void* address);
Error hipIpcGetEventHandle(IpcHandle* handle, Event* event);
Error hipIpcOpenEventHandle(Event** event, IpcHandle handle);

}  // extern "C"

}  // namespace ptxd::test_gpu
