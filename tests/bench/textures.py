"""Instructions that the test GPU executes for a texture fetch, and for the same work by hand."""

import ctypes
import os
import struct
import sys
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p

from daemon import TREE, Daemon
from executed import COUNT, TARGETS, TEST_GPU, Floats, call, clang

WIDTH = 128
HEIGHT = COUNT // WIDTH
SIZE = c_size_t(ctypes.sizeof(Floats))
FLOAT, LINEAR, PITCHED, CLAMP, FILTER = 0x20, 2, 3, 1, 1
# For each kernel: its resource's type and sizes, and the most that its ratio may be.
KERNELS = {
    "linear": (LINEAR, (SIZE.value, 0, 0), 3),
    "bilinear": (PITCHED, (WIDTH, HEIGHT, 4 * WIDTH), 2),
}


def measure(cuda: ctypes.CDLL, hip: ctypes.CDLL, module: c_void_p, name: str) -> list[int]:
    """The counts with the texture and by hand."""
    source, result, texture, kernel = c_uint64(), c_uint64(), c_uint64(), c_void_p()
    values = Floats(*(i * 7 % 23 for i in range(COUNT)))
    for buffer in source, result:
        call(cuda.cuMemAlloc_v2, byref(buffer), SIZE)
    call(cuda.cuMemcpyHtoD_v2, source, values, SIZE)
    kind, sizes, _ = KERNELS[name]
    resource = struct.pack("@iQiI3N", kind, source.value, FLOAT, 1, *sizes).ljust(144, b"\0")
    sampling = struct.pack("@4i", CLAMP, CLAMP, CLAMP, FILTER).ljust(104, b"\0")
    call(cuda.cuTexObjectCreate, byref(texture), resource, sampling, None)
    arguments = [texture, source, result, c_int(WIDTH), c_int(HEIGHT)]
    pointers = (c_void_p * len(arguments))(*map(ctypes.addressof, arguments))
    counts, outputs = [], set()
    for each in name, f"{name}_by_hand":
        call(cuda.cuModuleGetFunction, byref(kernel), module, each.encode())
        before = hip.ptxd_test_gpu_instructions()
        call(cuda.cuLaunchKernel, kernel, 16, 1, 1, 256, 1, 1, 0, None, pointers, None)
        call(cuda.cuMemcpyDtoH_v2, values, result, SIZE)
        counts.append(hip.ptxd_test_gpu_instructions() - before)
        outputs.add(bytes(values))
    if len(outputs) != 1:
        raise RuntimeError(f"{name}: the results differ")
    return counts


def main() -> int:
    os.environ.update(PTXD_TEST_GPU=",".join(TARGETS), PTXD_HIP_LIBRARY=str(TEST_GPU))
    hip = ctypes.CDLL(str(TEST_GPU))
    hip.ptxd_test_gpu_instructions.restype = c_uint64
    ptx = clang("-xcuda", "--cuda-gpu-arch=sm_80", "--cuda-feature=+ptx78", "-S")
    print(f"Counts, not timings.\n{'':20}{'texture':>9}{'by hand':>9}")
    is_met = True
    with Daemon(workers=1) as daemon:
        os.environ.update(PTXD_SERVER=daemon.address, PTXD_CACHE_DIR=str(daemon.folder / "client"))
        cuda = ctypes.CDLL(str(TREE / "lib/shim/libcuda.so.1"))
        call(cuda.cuInit, 0)
        for device, target in enumerate(TARGETS):
            context, module = c_void_p(), c_void_p()
            call(cuda.cuCtxCreate_v2, byref(context), 0, device)
            call(cuda.cuModuleLoadData, byref(module), ptx)
            for name, (_, _, most) in KERNELS.items():
                ours, baseline = measure(cuda, hip, module, name)
                is_met &= ours <= most * baseline
                print(f"{target:8}{name:12}{ours:9}{baseline:9}{ours / baseline:7.2f}x of {most}x")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
