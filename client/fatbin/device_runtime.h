// What a link gets in place of libcudadevrt.a, whose code calls into NVIDIA's driver.
#pragma once

#include <string_view>

namespace ptxd::fatbin {

bool IsDeviceRuntime(std::string_view path);

// A member of an archive, with the functions for grid groups that Numba calls.
std::string_view DeviceRuntimePtx();

}  // namespace ptxd::fatbin
