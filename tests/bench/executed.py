"""Instructions that the test GPU executes for one source: through PTX, and compiled for AMDGPU."""

import ctypes
import os
import re
import statistics
import subprocess
import sys
from collections.abc import Callable
from ctypes import byref, c_int, c_size_t, c_void_p
from pathlib import Path

from daemon import TREE, Daemon

SOURCE = Path(__file__).with_name(f"{sys.argv[1]}.cu")
TARGETS = ["gfx942", "gfx1100"]
COUNT = 16384
Floats = ctypes.c_float * COUNT
TEST_GPU = TREE / "lib/test-gpu/libamdhip64.so.6"


def clang(*flags: str) -> bytes:
    command = [f"{os.environ['PTXD_ENV']}/bin/clang", "--no-default-config", "-O3", "-w"]
    command += ["--cuda-device-only", "-nogpuinc", "-nogpulib", *flags, str(SOURCE), "-o", "-"]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def call(function: Callable[..., int], *arguments: object) -> None:
    if status := function(*arguments):
        raise RuntimeError(f"{function.__name__} returned {status}")


def run(hip: ctypes.CDLL, code_object: bytes, name: str) -> tuple[int, bytes]:
    """The count of instructions, and the kernel's output."""
    module, kernel, buffers = c_void_p(), c_void_p(), [c_void_p(), c_void_p()]
    call(hip.hipModuleLoadData, byref(module), code_object)
    call(hip.hipModuleGetFunction, byref(kernel), module, name.encode())
    values = Floats(*(i * 7 % 23 for i in range(COUNT)))
    size = c_size_t(ctypes.sizeof(values))
    for buffer in buffers:
        call(hip.hipMalloc, byref(buffer), size)
        call(hip.hipMemcpyAsync, buffer, values, size, 1, None)
    arguments = [*buffers, c_int(COUNT)]
    pointers = (c_void_p * 3)(*map(ctypes.addressof, arguments))
    before = hip.ptxd_test_gpu_instructions()
    call(hip.hipModuleLaunchKernel, kernel, 16, 1, 1, 256, 1, 1, 0, None, pointers, None)
    call(hip.hipMemcpyAsync, values, buffers[1], size, 2, None)
    call(hip.hipDeviceSynchronize)
    return hip.ptxd_test_gpu_instructions() - before, bytes(values)


def main() -> None:
    os.environ["PTXD_TEST_GPU"] = ",".join(TARGETS)
    hip = ctypes.CDLL(str(TEST_GPU))
    hip.ptxd_test_gpu_instructions.restype = ctypes.c_uint64
    print(f"Counts, not timings.\n{'':20}{'ours':>9}{'native':>9}")
    with Daemon(workers=1) as daemon:
        ptx = daemon.folder / "executed.ptx"
        ptx.write_bytes(clang("-xcuda", "--cuda-gpu-arch=sm_80", "--cuda-feature=+ptx78", "-S"))
        for device, target in enumerate(TARGETS):
            call(hip.hipSetDevice, device)
            translated = daemon.translate(ptx, target)
            native = clang("-xhip", f"--offload-arch={target}", "--no-gpu-bundle-output")
            ratios = []
            for name in re.findall(r"^KERNEL\((\w+)\)", SOURCE.read_text(), re.MULTILINE):
                ours, output = run(hip, translated, name)
                baseline, expected = run(hip, native, name)
                if output != expected:
                    raise RuntimeError(f"{name} on {target}: the results differ")
                ratios.append(ours / baseline)
                print(f"{target:8}{name:12}{ours:9}{baseline:9}{ratios[-1]:7.2f}x")
            print(f"{target}: geometric mean {statistics.geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    main()
