// The functions that are about the library itself.
#pragma once

#include <cstddef>

#include "client/blas/about.h"
#include "client/cublas/handle.h"
#include "client/cublas/types.h"

namespace ptxd::cublas {

// Of the release that we stand in for. version.cc is built once for each.
extern const blas::Version kVersion;

Status GetVersion(Handle* handle, int* version);
Status GetProperty(libraryPropertyType property, int* value);
size_t GetRuntimeVersion();
void Xerbla(const char* routine, int place);

// There is no log, so these only take its being off.
Status ConfigureLogger(int on, int to_stdout, int to_stderr, const char* file);
Status SetLoggerCallback(void* callback);
Status GetLoggerCallback(void** callback);

}  // namespace ptxd::cublas
