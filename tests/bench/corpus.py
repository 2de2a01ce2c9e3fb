"""Translates every kernel of each library of the corpus, from an empty cache."""

import os
import sys
import time
from pathlib import Path

from daemon import Daemon


def run(library: Path, target: str) -> bool:
    start = time.perf_counter()
    with Daemon(workers=os.cpu_count() or 1) as daemon:
        report = daemon.report("warm", library, "--target", target)
    print(
        f"{library.name} for {target}: "
        f"{report['kernels'] - report['failed_kernels']} of {report['kernels']} kernels, "
        f"{time.perf_counter() - start:.0f} s, {daemon.cpu_seconds:.0f} CPU s, "
        f"largest process {daemon.peak_bytes / 1e6:.0f} MB",
        flush=True,
    )
    for cause in report["causes"]:
        example = cause["example"]
        print(f"  {cause['kernels']} by {cause['cause']}: {example['file']}: {example['message']}")
    for error in report["errors"]:
        print(f"  all of {error['file']}: {error['message']}")
    return bool(report["failed"] == 0)


if __name__ == "__main__":
    libraries = sorted(Path(sys.argv[1]).iterdir())
    targets = sys.argv[2:] or ["gfx1100", "gfx942"]
    results = [run(library, target) for target in targets for library in libraries]
    sys.exit(0 if results and all(results) else 1)
