"""The corpus in a few minutes: all of it is checked, and a seeded sample is compiled."""

import os
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from daemon import Daemon

CORPUS = Path(sys.argv[1])
WHOLE_MODULES = ["llama.cpp/007", "llama.cpp/014", "faiss/034", "faiss/055"]
TARGETS = (
    "gfx906 gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1012 gfx1030 gfx1036 gfx1100 gfx1153 gfx1201"
).split()
KERNELS_FOR_EACH_TARGET = 30
EM_AMDGPU = 224


def expect_code_object(data, target, kernel=""):
    assert data[:4] == b"\x7fELF" and data[18] == EM_AMDGPU, "not an AMDGPU ELF file"
    assert f"amdgcn-amd-amdhsa--{target}".encode() in data, "not for this target"
    assert f"{kernel}.kd\0".encode() in data, "no kernel descriptor"


def every_kernel_passes_check(report):
    assert report["failed"] == 0 and report["kernels"] > 0, (report["causes"], report["errors"])


def module_compiles_once(daemon, module, target):
    ptx = CORPUS / f"{module}.ptx"
    first = daemon.translate(ptx, target)
    expect_code_object(first, target)
    before = daemon.report("stats")
    assert daemon.translate(ptx, target) == first, "the hit has other bytes"
    after = daemon.report("stats")
    assert (after["hits"], after["compiles"]) == (before["hits"] + 1, before["compiles"]), after


def kernel_compiles(daemon, file, kernel, target):
    expect_code_object(daemon.translate(file, target, "--kernel", kernel), target, kernel)


def passes(test, *arguments):
    try:
        test(*arguments)
    except (AssertionError, RuntimeError) as error:
        print("FAIL", test.__name__, *arguments[1:], error, flush=True)
        return False
    return True


def main():
    with Daemon(workers=os.cpu_count()) as daemon, ThreadPoolExecutor(os.cpu_count()) as pool:
        report = daemon.report("check", CORPUS, "--target", "gfx1100")
        results = [passes(every_kernel_passes_check, report)]
        for module in WHOLE_MODULES:
            for target in ["gfx90a", "gfx1100"]:
                results.append(passes(module_compiles_once, daemon, module, target))
        kernels = sorted((m["file"], k["name"]) for m in report["modules"] for k in m["kernels"])
        draw = random.Random(1)
        sample = sorted(
            (*kernel, target)
            for target in TARGETS
            for kernel in draw.sample(kernels, KERNELS_FOR_EACH_TARGET)
        )
        results += pool.map(lambda case: passes(kernel_compiles, daemon, *case), sample)
    print(f"{results.count(True)} passed, {results.count(False)} failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
