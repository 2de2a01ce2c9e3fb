"""Opening a library of 200 MB that has the static runtime, with `ptxctl run` and without."""

import subprocess
import sys
import tempfile
from pathlib import Path

from daemon import ROOT, TREE

# About as many symbols as PyTorch's CUDA library has for each 200 MB.
FUNCTIONS = 200_000
FUNCTION_BYTES = 900
ROUNDS = 15
OPEN = """import ctypes, sys, time
began = time.perf_counter()
ctypes.CDLL(sys.argv[1])
print(time.perf_counter() - began)"""


def build(folder: Path) -> Path:
    with open(folder / "bulk.s", "w") as bulk:
        for i in range(FUNCTIONS):
            name = (
                f"_ZN2at6native29vectorized_elementwise_kernelILi{i}ENS0_11FillFunctorIfEEEEviT0_"
            )
            bulk.write(f".type {name}, @function\n{name}: .skip {FUNCTION_BYTES}\n")
        bulk.write('.section .note.GNU-stack, "", @progbits\n')
    library = folder / "library.so"
    subprocess.run(["gcc", "-c", "bulk.s"], cwd=folder, check=True)
    command = ["nvcc", "-arch=sm_80", "-shared", "-Xcompiler=-fPIC", "-o", str(library), "bulk.o"]
    subprocess.run([*command, ROOT / "examples/heat.cu"], cwd=folder, check=True)
    return library


def milliseconds(*command: str | Path) -> float:
    return 1e3 * min(float(subprocess.check_output(command)) for _ in range(ROUNDS))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        library = build(Path(folder))
        plain = milliseconds(sys.executable, "-c", OPEN, library)
        ours = milliseconds(TREE / "bin/ptxctl", "run", "--", sys.executable, "-c", OPEN, library)
        print(f"A library of {library.stat().st_size / 1e6:.0f} MB, with {FUNCTIONS:,} functions")
    print(f"dlopen            {plain:6.2f} ms")
    print(f"under ptxctl run  {ours:6.2f} ms  {ours / plain:.1f}x, {ours - plain:.2f} ms more")


if __name__ == "__main__":
    main()
