"""NVIDIA's Python bindings as a client of the shim. They find functions by cuGetProcAddress."""

import array
import ctypes
import subprocess
import sys
from pathlib import Path

from cuda.bindings import driver as cuda
from daemon import TREE, Daemon

PTX = (Path(__file__).parents[2] / "examples/vectors.ptx").read_bytes()
COUNT = 1000


def ok(result):
    assert result[0] == cuda.CUresult.CUDA_SUCCESS, result[0]
    return result[1] if len(result) > 1 else None


def upload(values, stream):
    address = ok(cuda.cuMemAlloc(4 * len(values)))
    ok(cuda.cuMemcpyHtoDAsync(address, array.array("f", values), 4 * len(values), stream))
    return address


def download(address, count):
    values = array.array("f", bytes(4 * count))
    ok(cuda.cuMemcpyDtoH(values, address, 4 * count))
    return list(values)


def run_on(device):
    ok(cuda.cuCtxSetCurrent(ok(cuda.cuDevicePrimaryCtxRetain(device))))
    warp_size = cuda.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_WARP_SIZE
    assert ok(cuda.cuDeviceGetAttribute(warp_size, device)) == 32
    stream = ok(cuda.cuStreamCreate(0))
    x, y, total = upload(range(COUNT), stream), upload([1] * COUNT, stream), upload([0], stream)

    module = ok(cuda.cuModuleLoadData(PTX))
    saxpy = ok(cuda.cuModuleGetFunction(module, b"saxpy"))
    arguments = ((COUNT, 2.0, x, y), (ctypes.c_uint, ctypes.c_float, None, None))
    ok(cuda.cuLaunchKernel(saxpy, 8, 1, 1, 128, 1, 1, 0, stream, arguments, 0))

    library = ok(cuda.cuLibraryLoadData(PTX, [], [], 0, [], [], 0))
    kernel = ok(cuda.cuLibraryGetKernel(library, b"sum"))
    config = cuda.CUlaunchConfig()
    config.gridDimX, config.gridDimY, config.gridDimZ = 8, 1, 1
    config.blockDimX, config.blockDimY, config.blockDimZ = 128, 1, 1
    config.hStream = stream
    ok(cuda.cuLaunchKernelEx(config, kernel, ((COUNT, y, total), (ctypes.c_uint, None, None)), 0))
    ok(cuda.cuStreamSynchronize(stream))
    assert download(y, COUNT) == [2 * i + 1 for i in range(COUNT)]
    assert download(total, 1) == [COUNT**2]

    ok(cuda.cuStreamBeginCapture(stream, cuda.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_GLOBAL))
    ok(cuda.cuLaunchKernelEx(config, kernel, ((COUNT, y, total), (ctypes.c_uint, None, None)), 0))
    ok(
        cuda.cuGraphLaunch(
            ok(cuda.cuGraphInstantiate(ok(cuda.cuStreamEndCapture(stream)), 0)), stream
        )
    )
    ok(cuda.cuStreamSynchronize(stream))
    assert download(total, 1) == [2 * COUNT**2]

    assert cuda.cuModuleGetFunction(module, b"absent")[0] == cuda.CUresult.CUDA_ERROR_NOT_FOUND
    assert cuda.cuGraphicsUnregisterResource(1)[0] == cuda.CUresult.CUDA_ERROR_NOT_SUPPORTED
    ok(cuda.cuModuleUnload(module))
    ok(cuda.cuLibraryUnload(library))
    name = ok(cuda.cuDeviceGetName(256, device)).partition(b"\0")[0].decode()
    print(f"cuda-bindings got the right results on {name}")


if __name__ == "__main__":
    if sys.argv[1:] == ["client"]:
        ok(cuda.cuInit(0))
        assert ok(cuda.cuDeviceGetCount()) == 2
        for ordinal in range(2):
            run_on(ok(cuda.cuDeviceGet(ordinal)))
    else:
        with Daemon(workers=1) as daemon:
            environment = daemon.shim_environment("gfx1100,gfx942")
            del environment["LD_LIBRARY_PATH"]
            command = [f"{TREE}/bin/ptxctl", "run", "--", sys.executable, "-B", __file__, "client"]
            for per_thread in "01":
                environment["CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM"] = per_thread
                subprocess.run(command, env=environment, check=True)
