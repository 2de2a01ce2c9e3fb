"""The time that llama.cpp spends in ptxd up to its first token.

A run on the test GPU records the kernels. Another process then opens llama.cpp's CUDA library and
loads just those, so the emulator's time is left out. The baselines are for the modules they are in.
"""

import ctypes
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from compile import time_ptxas
from daemon import EXAMPLE, ROOT, TREE, Daemon, least
from start import build_lister

TARGET = "gfx1100"


def record(prefix: Path, folder: Path) -> None:
    model = "from llama_test import write_model; write_model('f16.gguf', 256, 4, 2)"
    generate = ["llama-completion", "--model", "q4.gguf", "--gpu-layers", "99", "--threads", "1"]
    generate += ["--prompt", " ".join(f"w{i}" for i in range(40)), "--predict", "1", "--no-warmup"]
    with Daemon(workers=2) as daemon:
        settings = daemon.shim_environment(TARGET) | {
            "PATH": f"{prefix}/bin:{os.environ['PATH']}",
            "PYTHONPATH": f"{ROOT}/tests/programs",
            "PTXD_RECORD": f"{folder}/used.list",
            "PTXD_COMPILE_AHEAD": "0",
        }
        for command in (
            ["python", "-B", "-c", model],
            ["llama-quantize", "f16.gguf", "q4.gguf", "Q4_K_M"],
            generate,
        ):
            subprocess.run(
                [f"{TREE}/bin/ptxctl", "run", "--", *command],
                env=settings,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=True,
            )


def replay(library: str, lister_path: str, *wanted: str) -> None:
    """Runs in a process of its own."""
    lister = ctypes.CDLL(lister_path, os.RTLD_GLOBAL)
    runtime = ctypes.CDLL("libcudart.so.12")
    assert runtime.cudaFree(None) == 0
    ctypes.CDLL(library)
    count = ctypes.c_int.in_dll(lister, "kernel_count").value
    kernels = (ctypes.c_size_t * 2 * count).in_dll(lister, "kernels")
    names = (ctypes.c_char_p * count).in_dll(lister, "names")
    hosts = {name.decode(): kernel[1] for name, kernel in zip(names, kernels, strict=True)}
    out = ctypes.create_string_buffer(256)
    began = time.perf_counter()
    for name in wanted:
        assert runtime.cudaFuncGetAttributes(out, ctypes.c_void_p(hosts[name])) == 0
    print(time.perf_counter() - began)


def time_unpacking(ptx: Path) -> float:
    """The library's fatbins are compressed with Zstandard too."""
    zstd = ctypes.CDLL(f"{os.environ['PTXD_ENV']}/lib/libzstd.so")
    text = ptx.read_bytes()
    packed, plain = (ctypes.create_string_buffer(len(text) + 1024) for _ in range(2))
    room = ctypes.c_size_t(len(packed))
    size = zstd.ZSTD_compress(packed, room, text, ctypes.c_size_t(len(text)), 9)
    began = time.perf_counter()
    assert zstd.ZSTD_decompress(plain, room, packed, ctypes.c_size_t(size)) == len(text)
    hashlib.sha256(plain).digest()
    return time.perf_counter() - began


def main(prefix: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        record(prefix, folder)
        lines = (folder / "used.list").read_text().splitlines()
        kernels = list(dict.fromkeys(name for line in lines[1:] for name in line.split()[3:]))
        modules = list((folder / "used.list.sources").iterdir())
        library = prefix / "lib/libggml-cuda.so"
        command = [sys.executable, "-B", __file__, str(library), build_lister(scratch), *kernels]
        with Daemon(workers=2) as daemon:
            # A daemon in use has its workers running.
            daemon.translate(EXAMPLE, TARGET)
            settings = daemon.shim_environment(TARGET) | {"PTXD_COMPILE_AHEAD": "0"}

            def start(has_local_cache: bool) -> float:
                if not has_local_cache:
                    shutil.rmtree(settings["PTXD_CACHE_DIR"], ignore_errors=True)
                return float(subprocess.check_output(command, env=settings))

            cold = start(False)
            server, local = (least(partial(start, has)) for has in (False, True))
        unpacking = least(lambda: sum(map(time_unpacking, modules)))
        ptxas = sum(map(time_ptxas, modules))
        size = sum(module.stat().st_size for module in modules)
    print(f"{len(kernels)} kernels of {len(modules)} modules, with {size / 1e6:.0f} MB of PTX")
    print(f"An empty cache     {cold:7.3f} s, {cold / ptxas:.3f}x ptxas's {ptxas:.1f} s")
    for name, seconds in ("A warm server", server), ("A warm local cache", local):
        print(f"{name:19}{seconds:7.3f} s, {seconds / unpacking:.2f}x decompressing and hashing")


if __name__ == "__main__":
    if len(sys.argv) == 2:
        main(Path(sys.argv[1]))
    else:
        replay(*sys.argv[1:])
