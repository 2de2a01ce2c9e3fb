#include "client/cublaslt/descriptors.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <set>
#include <string>

#include "client/shim/support.h"

namespace ptxd::cublaslt {
namespace {

const Attribute* Find(std::span<const Attribute> attributes, int id) {
  const auto found = std::ranges::find(attributes, id, &Attribute::id);
  return found != attributes.end() ? &*found : nullptr;
}

}  // namespace

#define FIELD(id, field) {id, sizeof(Descriptor::field), offsetof(Descriptor, field)}
#define LACKED(id, size, name) \
  {id, size, offsetof(Descriptor, refused), "CUBLASLT_MATMUL_DESC_" #name}
#define ATTRIBUTES(Type, ...)                                 \
  std::span<const Attribute> AttributesOf(const Type*) {      \
    using Descriptor = Type;                                  \
    static constexpr Attribute kAttributes[] = {__VA_ARGS__}; \
    return kAttributes;                                       \
  }

ATTRIBUTES(Layout, FIELD(0, type), FIELD(1, order), FIELD(2, rows), FIELD(3, columns), FIELD(4, ld),
           FIELD(5, batch), FIELD(6, stride), FIELD(7, plane_offset), FIELD(8, batch_mode))

ATTRIBUTES(
    MatmulDesc, FIELD(0, compute), FIELD(1, scale), FIELD(2, pointer_mode), FIELD(3, op_a),
    FIELD(4, op_b), LACKED(5, 4, TRANSC), FIELD(6, fill), FIELD(7, epilogue), FIELD(8, bias),
    FIELD(10, bias_stride), FIELD(11, aux), FIELD(12, aux_ld), FIELD(13, aux_stride),
    LACKED(14, 8, ALPHA_VECTOR_BATCH_STRIDE), FIELD(15, sm_count), LACKED(17, 8, A_SCALE_POINTER),
    LACKED(18, 8, B_SCALE_POINTER), LACKED(19, 8, C_SCALE_POINTER), LACKED(20, 8, D_SCALE_POINTER),
    LACKED(21, 8, AMAX_D_POINTER), FIELD(22, aux_type), LACKED(23, 8, EPILOGUE_AUX_SCALE_POINTER),
    LACKED(24, 8, EPILOGUE_AUX_AMAX_POINTER), FIELD(25, fast_accumulation), FIELD(26, bias_type),
    LACKED(27, 4, ATOMIC_SYNC_NUM_CHUNKS_D_ROWS), LACKED(28, 4, ATOMIC_SYNC_NUM_CHUNKS_D_COLS),
    LACKED(29, 8, ATOMIC_SYNC_IN_COUNTERS_POINTER), LACKED(30, 8, ATOMIC_SYNC_OUT_COUNTERS_POINTER),
    LACKED(31, 4, A_SCALE_MODE), LACKED(32, 4, B_SCALE_MODE), LACKED(33, 4, C_SCALE_MODE),
    LACKED(34, 4, D_SCALE_MODE), LACKED(35, 4, EPILOGUE_AUX_SCALE_MODE),
    LACKED(36, 8, D_OUT_SCALE_POINTER), LACKED(37, 4, D_OUT_SCALE_MODE), FIELD(38, emulation))

ATTRIBUTES(TransformDesc, FIELD(0, scale), FIELD(1, pointer_mode), FIELD(2, op_a), FIELD(3, op_b))

ATTRIBUTES(Preference, FIELD(0, search_mode), FIELD(1, workspace), FIELD(3, reduction_schemes),
           FIELD(5, alignment_a), FIELD(6, alignment_b), FIELD(7, alignment_c),
           FIELD(8, alignment_d), FIELD(9, waves), FIELD(12, implementations))

ATTRIBUTES(EmulationDesc, FIELD(0, strategy), FIELD(1, special_values), FIELD(2, mantissa_control),
           FIELD(3, most_mantissa_bits), FIELD(4, mantissa_offset), FIELD(5, mantissa_bits))

ATTRIBUTES(Algorithm, FIELD(0, id), FIELD(1, tile), FIELD(2, splits), FIELD(3, reduction_scheme),
           FIELD(4, swizzling), FIELD(5, custom_option), FIELD(6, stages), FIELD(7, inner_shape),
           FIELD(8, cluster_shape))

// It has batches of both kinds (3, 21), a D apart from C (4), triangles (5), no lists of tiles or
// stages (6, 13), and no need of alignment (16 to 19).
ATTRIBUTES(Capabilities, FIELD(0, no), FIELD(1, no), FIELD(2, no), FIELD(3, yes), FIELD(4, yes),
           FIELD(5, yes), {6, 0, 0}, FIELD(7, no), FIELD(10, no), FIELD(11, pointer_modes),
           FIELD(12, epilogues), {13, 0, 0}, FIELD(14, no), FIELD(15, implementations),
           FIELD(16, yes), FIELD(17, yes), FIELD(18, yes), FIELD(19, yes), FIELD(20, no),
           FIELD(21, yes), FIELD(22, no))

cublasStatus_t WriteAttribute(std::span<const Attribute> attributes, void* descriptor, int id,
                              const void* value, size_t size) {
  const Attribute* attribute = Find(attributes, id);
  if (descriptor == nullptr || attribute == nullptr || value == nullptr ||
      size != attribute->size) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  void* field = static_cast<char*>(descriptor) + attribute->offset;
  if (attribute->lacked == nullptr) {
    std::memcpy(field, value, size);
    return CUBLAS_STATUS_SUCCESS;
  }
  uint64_t number = 0;
  std::memcpy(&number, value, size);
  uint64_t& refused = *static_cast<uint64_t*>(field);
  refused = (refused & ~(uint64_t{1} << id)) | uint64_t{number != 0} << id;
  return number != 0 ? Refuse(attribute->lacked) : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t ReadAttribute(std::span<const Attribute> attributes, const void* descriptor, int id,
                             void* value, size_t size, size_t* written) {
  const Attribute* attribute = Find(attributes, id);
  if (descriptor == nullptr || attribute == nullptr ||
      (size == 0 ? written == nullptr : value == nullptr || size < attribute->size)) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  if (written != nullptr) *written = attribute->size;
  if (size == 0) return CUBLAS_STATUS_SUCCESS;
  if (attribute->lacked != nullptr) {
    std::memset(value, 0, attribute->size);
  } else {
    std::memcpy(value, static_cast<const char*>(descriptor) + attribute->offset, attribute->size);
  }
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t Refuse(const char* what) {
  static std::mutex mutex;
  static auto* said = new std::set<std::string>;
  const std::lock_guard lock(mutex);
  if (said->insert(what).second) shim::Fail(CUDA_ERROR_NOT_SUPPORTED, "%s is not supported", what);
  return CUBLAS_STATUS_NOT_SUPPORTED;
}

}  // namespace ptxd::cublaslt
