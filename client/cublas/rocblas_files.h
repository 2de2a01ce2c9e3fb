// Whether rocBLAS has kernels for a GPU. It cannot be asked: it aborts at its first product if not.
#pragma once

#include <filesystem>
#include <string>

namespace ptxd::cublas {

// Looks where the rocBLAS in `library_folder` would.
bool RocblasKnows(const std::filesystem::path& library_folder, const std::string& processor);

}  // namespace ptxd::cublas
