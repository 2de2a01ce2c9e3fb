"""A warm start that loads llama.cpp's CUDA library and uses 20 kernels, beside one that also reads
every fatbin."""

import ctypes
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from daemon import Daemon

KERNELS = 20
TARGET = "gfx1100"
ROUNDS = 3


def heap_megabytes() -> float:
    return int(re.findall(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1.024e-3


def build_lister(folder: str) -> str:
    path = f"{folder}/lister.so"
    flags = ["-shared", "-fPIC", "-fuse-ld=lld", "-ldl", "-o", path]
    source = Path(__file__).with_name("kernel_lister.c")
    subprocess.run([f"{os.environ['PTXD_ENV']}/bin/clang", source, *flags], check=True)
    return path


def start(library: str, lister_path: str, mode: str) -> None:
    """Runs in a process of its own."""
    lister = ctypes.CDLL(lister_path, os.RTLD_GLOBAL)
    runtime = ctypes.CDLL("libcudart.so.12")
    assert runtime.cudaFree(None) == 0
    heap, began = heap_megabytes(), time.perf_counter()
    ctypes.CDLL(library)
    seconds = time.perf_counter() - began

    count = ctypes.c_int.in_dll(lister, "kernel_count").value
    kernels = [tuple(pair) for pair in (ctypes.c_size_t * 2 * count).in_dll(lister, "kernels")]
    used = [] if mode == "register" else random.Random(1).sample(kernels, KERNELS)
    opened = dict(kernels if mode == "all" else used)
    out = ctypes.create_string_buffer(256)
    began = time.perf_counter()
    for host in opened.values():
        # Reads the module, whether or not this kernel translates.
        runtime.cudaGetKernel(out, ctypes.c_void_p(host))
    for _binary, host in used:
        assert runtime.cudaFuncGetAttributes(out, ctypes.c_void_p(host)) == 0
    seconds += time.perf_counter() - began
    print(json.dumps([seconds, heap_megabytes() - heap, len(opened), count]))


def main(corpus: Path) -> None:
    library = corpus.parent / "packages/llama.cpp/lib/libggml-cuda.so"
    with tempfile.TemporaryDirectory() as folder, Daemon(workers=2) as daemon:
        lister_path = build_lister(folder)
        environment = daemon.shim_environment(TARGET) | {"PTXD_COMPILE_AHEAD": "0"}

        def run(mode: str) -> list[float]:
            command = [sys.executable, "-B", __file__, str(library), lister_path, mode]
            return list(json.loads(subprocess.check_output(command, env=environment)))

        run("all")
        best = {mode: min(run(mode) for _ in range(ROUNDS)) for mode in ("register", "some", "all")}
    print(f"{'':34}{'seconds':>8}{'':8}{'heap MB':>9}{'fatbins read':>14}")
    for mode, name in (
        ("register", f"Registering {best['all'][3]} kernels"),
        ("some", f"That, and using {KERNELS}"),
        ("all", "That, and reading every fatbin"),
    ):
        seconds, heap, opened, _count = best[mode]
        print(f"{name:34}{seconds:8.3f}{seconds / best['all'][0]:7.3f}x{heap:9.1f}{opened:14}")


if __name__ == "__main__":
    if len(sys.argv) == 2:
        main(Path(sys.argv[1]))
    else:
        start(*sys.argv[1:])
