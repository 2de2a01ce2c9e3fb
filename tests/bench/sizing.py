"""What a kernel costs to compile, store and send, over a sample of the corpus."""

import os
import statistics
import sys
from collections import Counter
from pathlib import Path

from daemon import Daemon

TARGET = "gfx942"
# Of each library's modules, every so many.
STEP = 6


def main(corpus: Path) -> bool:
    libraries = sorted(corpus.iterdir())
    modules = [file for library in libraries for file in sorted(library.rglob("*.ptx"))[::STEP]]
    with Daemon(workers=os.cpu_count() or 1) as daemon:
        report = daemon.report("warm", *modules, "--target", TARGET)
        entries = daemon.report("list")["entries"]
    kernels = report["kernels"]
    text = sum(module.stat().st_size for module in modules)
    print(f"{len(modules)} modules, {kernels} kernels, {text / 1e6:.0f} MB of PTX, for {TARGET}")
    print(f"processor time: {daemon.cpu_seconds / kernels:.2f} s a kernel")
    stored: Counter[str] = Counter()
    for entry in entries:
        stored[entry["kind"]] += entry["size"]
    for kind, size in [*stored.most_common(), ("all", stored.total())]:
        print(f"stored, {kind}: {size / kernels / 1e3:.1f} KB a kernel")
    print(f"entries: {len(entries) / kernels:.1f} a kernel")
    answers = [entry["size"] for entry in entries if entry.get("linkage") == "importing"]
    centiles = statistics.quantiles(answers, n=100)
    print(
        f"one kernel's answer: median {centiles[49] / 1e3:.0f} KB, "
        f"mean {statistics.mean(answers) / 1e3:.0f} KB, 99th percentile {centiles[98] / 1e3:.0f} KB"
    )
    return bool(report["failed"] == 0)


if __name__ == "__main__":
    sys.exit(0 if main(Path(sys.argv[1])) else 1)
