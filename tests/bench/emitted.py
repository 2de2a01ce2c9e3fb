"""Instructions that we emit for the Triton kernels, beside those of Triton's own AMD back end."""

import csv
import re
import statistics
import sys
from collections import defaultdict
from pathlib import Path

from daemon import Daemon


def main(triton: Path) -> None:
    with (triton / "native.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["threads"] == "128"]
    ratios = defaultdict(list)
    print("Static counts, not timings. Scratch is in bytes.")
    print(f"{'':26}{'ours':>6}{'native':>8}{'ratio':>8}{'matrix':>8}{'scratch':>9}{'native':>8}")
    with Daemon(workers=1) as daemon:
        for row in sorted(rows, key=lambda row: row["target"]):
            ptx = triton / f"{row['kernel']}.ptx"
            text = daemon.translate(ptx, row["target"], "--emit", "asm").decode()
            opcodes = re.findall(r"^\t([a-z]\w+)", text, re.MULTILINE)
            matrix = sum(opcode.startswith(("v_mfma", "v_wmma")) for opcode in opcodes)
            scratch = re.findall(r"\.private_segment_fixed_size:\s+(\d+)", text)[0]
            ratio = len(opcodes) / int(row["instructions"])
            kind = "with" if "mma." in ptx.read_text() else "without"
            ratios[row["target"], kind].append(ratio)
            print(
                f"{row['target']:8}{row['kernel']:18}{len(opcodes):6}{row['instructions']:>8}"
                f"{ratio:7.2f}x{matrix:8}{scratch:>9}{row['scratch_bytes']:>8}"
            )
    for (target, kind), values in ratios.items():
        print(f"{target}, {kind} mma: geometric mean {statistics.geometric_mean(values):.2f}x")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
