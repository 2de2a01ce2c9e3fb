#include <algorithm>
#include <iterator>

#include "client/shim/api/cuda_functions.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

struct Error {
  CUresult code;
  const char* name;
  const char* description;
};

constexpr Error kErrors[] = {
#define PTXD_CUDA_ERROR(name, value, description) {name, #name, description},
#include "client/shim/api/cuda_errors.inc"
#undef PTXD_CUDA_ERROR
};

CUresult Describe(CUresult code, const char* Error::* field, const char** text) {
  const Error* error = std::ranges::find(kErrors, code, &Error::code);
  PTXD_TRY(Put(text, nullptr));
  PTXD_REQUIRE(error != std::end(kErrors));
  return Put(text, error->*field);
}

}  // namespace

extern "C" {

CUresult cuGetErrorName(CUresult code, const char** name) {
  return Describe(code, &Error::name, name);
}

CUresult cuGetErrorString(CUresult code, const char** description) {
  return Describe(code, &Error::description, description);
}

}  // extern "C"
}  // namespace ptxd::shim
