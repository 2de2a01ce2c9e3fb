"""How many of a sample of the corpus's kernels spill registers, in large blocks and in small."""

import os
import re
import subprocess
import sys
from pathlib import Path

from daemon import Daemon

STEP = 37


def spilled(code: bytes) -> list[int]:
    """For each form of the kernel."""
    command = [f"{os.environ['PTXD_ENV']}/bin/llvm-readelf", "--notes", "-"]
    notes = subprocess.check_output(command, input=code).decode()
    return [int(count) for count in re.findall(r"\.vgpr_spill_count: (\d+)", notes)]


def main(corpus: Path) -> None:
    for library in sorted(corpus.iterdir()):
        kernels = [
            (ptx, name)
            for ptx in sorted(library.glob("*.ptx"))
            for name in re.findall(r"\.entry (\w+)", ptx.read_text())
        ][::STEP]
        with Daemon(workers=1) as daemon:
            for target in "gfx942", "gfx1100":
                counts = [
                    spilled(daemon.translate(ptx, target, "--kernel", name))
                    for ptx, name in kernels
                ]
                large, small = (sum(pick(forms) > 0 for forms in counts) for pick in (max, min))
                print(
                    f"{library.name} on {target}: of {len(kernels)} kernels, {large} spill,",
                    f"and {small} in small blocks",
                    flush=True,
                )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
