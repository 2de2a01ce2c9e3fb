#include "client/cublas/library.h"

#ifndef PTXD_CUBLAS_MAJOR
#define PTXD_CUBLAS_MAJOR 13
#endif

namespace ptxd::cublas {

const blas::Version kVersion = blas::VersionOf(PTXD_CUBLAS_MAJOR);

}  // namespace ptxd::cublas
