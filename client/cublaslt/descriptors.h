// cuBLASLt's descriptors. Each is plain data that fits the storage which a program may give it, and
// has a table of its attributes under their published numbers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <span>

#include "client/blas/types.h"

namespace ptxd::cublaslt {

enum class Order : int32_t { kColumns, kRows };

enum class PointerMode : int32_t {
  kHost,
  kDevice,
  kDeviceVectors,
  kAlphaVectorBetaZero,
  kAlphaVectorBetaHost,
};

// The bits of cublasLtEpilogue_t.
inline constexpr uint32_t kPlain = 1, kRelu = 2, kBias = 4, kGelu = 32, kAux = 128;

inline constexpr auto kDefaultType = static_cast<cudaDataType>(-1);

struct Layout {
  cudaDataType type;
  uint64_t rows;
  uint64_t columns;
  int64_t ld;
  Order order = Order::kColumns;
  int32_t batch = 1;
  int64_t stride = 0;
  int64_t plane_offset = 0;
  // 1 for an array of pointers.
  uint32_t batch_mode = 0;
};

struct MatmulDesc {
  cublasComputeType_t compute;
  cudaDataType scale;
  PointerMode pointer_mode = PointerMode::kHost;
  cublasOperation_t op_a = CUBLAS_OP_N;
  cublasOperation_t op_b = CUBLAS_OP_N;
  cublasFillMode_t fill = CUBLAS_FILL_MODE_FULL;
  uint32_t epilogue = kPlain;
  cudaDataType bias_type = kDefaultType;
  const void* bias = nullptr;
  int64_t bias_stride = 0;
  void* aux = nullptr;
  int64_t aux_ld = 0;
  int64_t aux_stride = 0;
  cudaDataType aux_type = kDefaultType;
  // These three only allow a faster way.
  int32_t sm_count = 0;
  int8_t fast_accumulation = 0;
  const void* emulation = nullptr;
  // A bit for each lacked attribute that the program tried to set, in case it goes on regardless.
  uint64_t refused = 0;
};

struct TransformDesc {
  cudaDataType scale;
  PointerMode pointer_mode = PointerMode::kHost;
  cublasOperation_t op_a = CUBLAS_OP_N;
  cublasOperation_t op_b = CUBLAS_OP_N;
};

// The rest only steer the choice among algorithms. There is one, which meets every preference.
struct Preference {
  uint32_t search_mode = 0;
  uint32_t reduction_schemes = 7;
  uint64_t workspace = 0;
  uint32_t alignment_a = 256, alignment_b = 256, alignment_c = 256, alignment_d = 256;
  float waves = 0;
  uint64_t implementations = ~uint64_t{0};
};

struct EmulationDesc {
  int32_t strategy = 0;
  int32_t special_values = 0xffff;
  int32_t mantissa_control = 0;
  int32_t most_mantissa_bits = 0;
  int32_t mantissa_offset = 0;
  int32_t* mantissa_bits = nullptr;
};

struct alignas(8) Algorithm {
  int32_t id = 0;
  uint32_t tile = 0;
  int32_t splits = 1;
  uint32_t reduction_scheme = 0;
  uint32_t swizzling = 0;
  uint32_t custom_option = 0;
  uint32_t stages = 0;
  uint16_t inner_shape = 0;
  uint16_t cluster_shape = 0;
  char unused[32] = {};
};

struct Capabilities {
  int32_t no = 0;
  int32_t yes = 1;
  uint32_t pointer_modes = 31;
  uint32_t epilogues = kPlain | kRelu | kBias | kGelu | kAux;
  uint64_t implementations = 0;
};

static_assert(sizeof(Layout) <= 64 && sizeof(MatmulDesc) <= 184 && sizeof(Preference) <= 64 &&
              sizeof(EmulationDesc) <= 64 && sizeof(Algorithm) == 64);

struct Attribute {
  int id;
  size_t size;
  size_t offset;
  // The name of one that has no storage, and must stay zero.
  const char* lacked = nullptr;
};

std::span<const Attribute> AttributesOf(const Layout*);
std::span<const Attribute> AttributesOf(const MatmulDesc*);
std::span<const Attribute> AttributesOf(const TransformDesc*);
std::span<const Attribute> AttributesOf(const Preference*);
std::span<const Attribute> AttributesOf(const EmulationDesc*);
std::span<const Attribute> AttributesOf(const Algorithm*);
std::span<const Attribute> AttributesOf(const Capabilities*);

cublasStatus_t WriteAttribute(std::span<const Attribute> attributes, void* descriptor, int id,
                              const void* value, size_t size);
// With a size of zero, it only gives the attribute's size.
cublasStatus_t ReadAttribute(std::span<const Attribute> attributes, const void* descriptor, int id,
                             void* value, size_t size, size_t* written);

template <typename Descriptor, typename... Fields>
cublasStatus_t Init(Descriptor* storage, size_t size, Fields... fields) {
  if (storage == nullptr) return CUBLAS_STATUS_INVALID_VALUE;
  if (size < sizeof(Descriptor)) return CUBLAS_STATUS_ALLOC_FAILED;
  new (storage) Descriptor{fields...};
  return CUBLAS_STATUS_SUCCESS;
}

// The published types are complete, so a program may copy one: it gets their full size.
template <typename Descriptor, typename... Fields>
cublasStatus_t Create(Descriptor** out, Fields... fields) {
  constexpr size_t kSize = sizeof(Descriptor) > 64 ? 256 : 64;
  if (out == nullptr) return CUBLAS_STATUS_INVALID_VALUE;
  *out = static_cast<Descriptor*>(operator new(kSize, std::nothrow));
  return *out == nullptr ? CUBLAS_STATUS_ALLOC_FAILED : Init(*out, kSize, fields...);
}

inline cublasStatus_t Destroy(void* descriptor) {
  operator delete(descriptor);
  return CUBLAS_STATUS_SUCCESS;
}

template <typename Descriptor>
cublasStatus_t SetAttribute(Descriptor* descriptor, int id, const void* value, size_t size) {
  return WriteAttribute(AttributesOf(descriptor), descriptor, id, value, size);
}

template <typename Descriptor>
cublasStatus_t GetAttribute(const Descriptor* descriptor, int id, void* value, size_t size,
                            size_t* written) {
  return ReadAttribute(AttributesOf(descriptor), descriptor, id, value, size, written);
}

// Says once in the process that `what` is not supported.
cublasStatus_t Refuse(const char* what);

}  // namespace ptxd::cublaslt
