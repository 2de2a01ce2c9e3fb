"""How soon a median kernel of llama.cpp's module 031 is ready through the shim, from an empty
cache, beside the whole module."""

import ctypes
import re
import subprocess
import sys
import time
from pathlib import Path

from daemon import Daemon

TARGET = "gfx90a"
WORKERS = 2
EXAMPLE = Path(__file__).parents[2] / "examples/vectors.ptx"


def load(ptx: str, kernel: str) -> None:
    """Runs in a process of its own."""
    cuda = ctypes.CDLL("libcuda.so.1")
    context, module, function = (ctypes.c_void_p() for _ in range(3))
    assert cuda.cuInit(0) == 0 and cuda.cuCtxCreate_v2(ctypes.byref(context), 0, 0) == 0
    start = time.perf_counter()
    assert cuda.cuModuleLoad(ctypes.byref(module), ptx.encode()) == 0
    loaded = time.perf_counter()
    assert cuda.cuModuleGetFunction(ctypes.byref(function), module, kernel.encode()) == 0
    print(loaded - start, time.perf_counter() - start)


def main(corpus: Path) -> None:
    ptx = corpus / "llama.cpp/031.ptx"
    bodies = sorted(re.split(r"\.entry ", ptx.read_text())[1:], key=len)
    median = bodies[len(bodies) // 2].partition("(")[0]
    with Daemon(WORKERS) as daemon:
        # A daemon in use has its workers running.
        daemon.translate(EXAMPLE, TARGET)
        command = [sys.executable, "-B", __file__, str(ptx), median]
        output = subprocess.check_output(command, env=daemon.shim_environment(TARGET))
        loading, first = map(float, output.split())
    with Daemon(WORKERS) as daemon:
        daemon.translate(EXAMPLE, TARGET)
        whole = daemon.time_translate(ptx, TARGET)
    print(f"The whole module, {len(bodies)} kernels, on {WORKERS} workers: {whole:.2f} s")
    print(f"The kernel of median size: {first:.3f} s, of which cuModuleLoad is {loading:.3f} s")
    print(f"It arrives {whole / first:.1f}x sooner. The target is 20x.")


if __name__ == "__main__":
    if len(sys.argv) == 2:
        main(Path(sys.argv[1]))
    else:
        load(*sys.argv[1:])
