// cuLink* joins its inputs into one source. The front end gives each part its own scope, and
// resolves the symbols between them.
#include <algorithm>
#include <deque>
#include <memory>
#include <string>

#include "client/fatbin/scan.h"
#include "client/shim/api/cuda_functions.h"
#include "client/shim/context.h"
#include "client/shim/source.h"
#include "client/shim/support.h"

struct CUlinkState_st {
  ptxd::shim::JitLog log;
  std::string joined;
  int inputs = 0;
  // What cuLinkComplete has handed out, which must last as long as the state.
  std::deque<std::string> images;
};

namespace ptxd::shim {
namespace {

CUresult Add(CUlinkState state, CUjitInputType type, Image image, unsigned option_count,
             CUjit_option* options, void** values) {
  PTXD_REQUIRE(type >= CU_JIT_INPUT_CUBIN && type <= CU_JIT_INPUT_NVVM);
  PTXD_TRY(JitLog().Parse(option_count, options, values));
  if (image.name.empty()) image.name = "<input " + std::to_string(state->inputs + 1) + ">";
  if (type == CU_JIT_INPUT_NVVM) {
    return state->log.Fail(CUDA_ERROR_NOT_SUPPORTED,
                           Printable(image.name) +
                               ": error: this is NVVM IR, and only PTX, fatbins, objects and "
                               "archives can be linked");
  }
  if (type == CU_JIT_INPUT_LIBRARY) {
    PTXD_TRY(ExtractMembers(image, state->log, &state->joined));
  } else {
    // A program takes the result of an earlier link for a cubin, so the bytes decide.
    std::string ptx;
    PTXD_TRY(ExtractPtx(image, state->log, &ptx));
    fatbin::AppendPtx(image.name, ptx, &state->joined);
  }
  ++state->inputs;
  return CUDA_SUCCESS;
}

}  // namespace

extern "C" {

CUresult cuLinkCreate_v2(unsigned option_count, CUjit_option* options, void** values,
                         CUlinkState* out) {
  Context* context;
  PTXD_TRY(EnterCurrent(&context));
  PTXD_REQUIRE(out != nullptr);
  JitLog log;
  PTXD_TRY(log.Parse(option_count, options, values));
  *out = new CUlinkState_st{log};
  return CUDA_SUCCESS;
}

CUresult cuLinkAddData_v2(CUlinkState state, CUjitInputType type, void* data, size_t size,
                          const char* name, unsigned option_count, CUjit_option* options,
                          void** values) {
  if (state == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  PTXD_REQUIRE(data != nullptr && size != 0);
  const char* bytes = static_cast<const char*>(data);
  // PTX ends at its NUL, even in a larger buffer.
  if (type == CU_JIT_INPUT_PTX && !fatbin::IsBinary({bytes, size})) {
    size = std::find(bytes, bytes + size, '\0') - bytes;
  }
  return Add(state, type, {bytes, size, name != nullptr ? name : ""}, option_count, options,
             values);
}

CUresult cuLinkAddFile_v2(CUlinkState state, CUjitInputType type, const char* path,
                          unsigned option_count, CUjit_option* options, void** values) {
  if (state == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  std::string contents;
  Image image;
  PTXD_TRY(ReadImage(path, &contents, &image));
  return Add(state, type, image, option_count, options, values);
}

CUresult cuLinkComplete(CUlinkState state, void** image, size_t* size) {
  if (state == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  PTXD_REQUIRE(image != nullptr);
  std::shared_ptr<const Source> checked;
  PTXD_TRY(Source::Open({state->joined.data(), state->joined.size()}, state->log, &checked));
  std::string& linked = state->images.emplace_back(state->joined);
  *image = linked.data();
  // Programs copy this many bytes and load the copy, so the NUL counts.
  if (size != nullptr) *size = linked.size() + 1;
  return CUDA_SUCCESS;
}

CUresult cuLinkDestroy(CUlinkState state) {
  if (state == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  delete state;
  return CUDA_SUCCESS;
}

}  // extern "C"
}  // namespace ptxd::shim
