#include <algorithm>
#include <iterator>
#include <utility>

#include "client/cudart/entry.h"

namespace ptxd::cudart {
namespace {

constexpr char kUnknown[] = "unrecognized error code";

struct Error {
  CUresult code;
  const char* name;
  const char* description = nullptr;
};

constexpr Error kErrors[] = {
#define PTXD_RUNTIME_ERROR(name, value, ...) {name, #name, __VA_ARGS__},
#include "client/cudart/errors.inc"
#undef PTXD_RUNTIME_ERROR
};

const Error* Find(CUresult code) {
  const Error* error = std::ranges::find(kErrors, code, &Error::code);
  return error != std::end(kErrors) ? error : nullptr;
}

}  // namespace

extern "C" {

CUresult cudaGetLastError() { return std::exchange(thread_state.last_error, CUDA_SUCCESS); }

CUresult cudaPeekAtLastError() { return thread_state.last_error; }

const char* cudaGetErrorName(CUresult code) {
  const Error* error = Find(code);
  return error != nullptr ? error->name : kUnknown;
}

const char* cudaGetErrorString(CUresult code) {
  const Error* error = Find(code);
  if (error == nullptr) return kUnknown;
  const char* text = error->description;
  return text != nullptr || cuGetErrorString(code, &text) == CUDA_SUCCESS ? text : error->name;
}

}  // extern "C"
}  // namespace ptxd::cudart
