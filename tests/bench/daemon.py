"""A ptxd with an empty cache, from the tree that ./dev has built."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

ROOT = Path(__file__).resolve().parents[2]
TREE = ROOT / "bazel-bin/tree"
EXAMPLE = ROOT / "examples/vectors.ptx"


class Daemon:
    """Runs for the length of a `with` block. After it, the two totals cover it and its workers."""

    cpu_seconds: float
    peak_bytes: int

    def __init__(self, workers: int) -> None:
        self._workers = workers

    def __enter__(self) -> Self:
        self._folder = tempfile.TemporaryDirectory()
        self.folder = Path(self._folder.name)
        self.address = f"unix:{self.folder}/socket"
        command = [f"{TREE}/bin/ptxd", "--listen", self.address, "--workers", str(self._workers)]
        command += ["--data-dir", f"{self.folder}/data", "--worker-idle", "3600"]
        command += ["--log-level", "warning"]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE)
        assert self._process.stdout is not None
        if not self._process.stdout.readline():
            raise RuntimeError("ptxd did not start")
        return self

    def __exit__(self, *_: object) -> None:
        self._process.terminate()
        _pid, self._process.returncode, usage = os.wait4(self._process.pid, 0)
        self.cpu_seconds = usage.ru_utime + usage.ru_stime
        self.peak_bytes = usage.ru_maxrss * 1024
        self._folder.cleanup()

    def shim_environment(self, target: str) -> dict[str, str]:
        """For a client of the shims on the test GPU."""
        return os.environ | {
            "LD_LIBRARY_PATH": f"{TREE}/lib/shim",
            "PTXD_SERVER": self.address,
            "PTXD_CACHE_DIR": f"{self._folder.name}/client",
            "PTXD_HIP_LIBRARY": f"{TREE}/lib/test-gpu/libamdhip64.so.6",
            "PTXD_TEST_GPU": target,
        }

    def _command(self, *arguments: object) -> list[str]:
        return [f"{TREE}/bin/ptxctl", *map(str, arguments), "--server", self.address]

    def report(self, *arguments: object) -> Any:
        """The JSON of a ptxctl command, whether or not kernels failed."""
        return json.loads(
            subprocess.run(self._command(*arguments, "--json"), stdout=subprocess.PIPE).stdout
        )

    def translate(self, ptx: Path, target: str, *flags: str) -> bytes:
        """What `ptxctl translate` writes. Raises with its messages if a kernel fails."""
        command = self._command("translate", ptx, "--target", target, "-o", "-", *flags)
        result = subprocess.run(command, capture_output=True)
        if result.returncode != 0:
            raise RuntimeError(result.stderr.decode())
        return result.stdout

    def time_translate(self, ptx: Path, target: str, *flags: str) -> float:
        """The same, for the seconds that the user waits."""
        start = time.perf_counter()
        self.translate(ptx, target, *flags)
        return time.perf_counter() - start


def least(measure: Callable[[], float]) -> float:
    """Of up to five runs, which stop once they have taken five seconds."""
    seconds: list[float] = []
    while len(seconds) < 5 and sum(seconds) < 5:
        seconds.append(measure())
    return min(seconds)


def time_cold(ptx: Path, target: str, *flags: str) -> float:
    """A translation with an empty cache, by one worker that is running already."""

    def measure() -> float:
        with Daemon(workers=1) as daemon:
            daemon.translate(EXAMPLE, target)
            return daemon.time_translate(ptx, target, *flags)

    return least(measure)
