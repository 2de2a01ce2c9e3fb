"""A cold compile of each reference module by one worker, beside `ptxas -O3`."""

import re
import shutil
import statistics
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from daemon import least, time_cold

MODULES = ["llama.cpp/007", "llama.cpp/014", "llama.cpp/072", "faiss/055", "faiss/034", "faiss/025"]
TARGETS = ["gfx90a", "gfx1100"]


def time_ptxas(ptx: Path) -> float:
    target = re.findall(rb"\.target (sm_\w+)", ptx.read_bytes())[0].decode()
    start = time.perf_counter()
    subprocess.run(["ptxas", "-O3", "-w", f"-arch={target}", ptx, "-o", "/dev/null"], check=True)
    return time.perf_counter() - start


def main(corpus: Path) -> None:
    if shutil.which("ptxas") is None:
        print("skipped: the baseline is ptxas, which is not on PATH")
        return
    print(f"{'seconds':14}{'ptxas':>8}", *(f"{target:>16}" for target in TARGETS), "  up to LLVM")
    ratios: dict[str, list[float]] = {target: [] for target in TARGETS}
    for module in MODULES:
        ptx = corpus / f"{module}.ptx"
        baseline = least(partial(time_ptxas, ptx))
        cells = []
        for target in TARGETS:
            seconds = time_cold(ptx, target)
            ratios[target].append(seconds / baseline)
            cells.append(f"{seconds:8.2f} {seconds / baseline:6.2f}x")
        # An upper bound, since it also prints the IR and sends it.
        ours = time_cold(ptx, target, "--emit", "llvm") / seconds
        print(f"{module:14}{baseline:8.2f}", *cells, f"{ours:12.0%}", flush=True)
    means = (statistics.geometric_mean(ratios[target]) for target in TARGETS)
    print(f"{'geometric mean':22}", *(f"{mean:15.2f}x" for mean in means))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
