"""What the cluster and deployment tests share. As a program, it is unittest's, with a count."""

import os
import signal
import subprocess
import sys
import tempfile
import time
import unittest
import urllib.error
import urllib.request
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
DEPLOY = ROOT / "deploy"
LONG = os.environ.get("PTXD_LONG_TESTS") == "1"
# Ends a test that hangs. No test depends on how long something takes.
PATIENCE = 60

Words = Sequence[object]


def environment(variables: Mapping[str, object] | None = None) -> dict[str, str]:
    """None of the user's own servers, proxies or credentials."""
    return {"PATH": os.environ["PATH"]} | {k: str(v) for k, v in (variables or {}).items()}


def attempt(
    *command: object, env: Mapping[str, object] | None = None, **options: Any
) -> subprocess.CompletedProcess[bytes]:
    options.setdefault("timeout", 5 * PATIENCE)
    words = [str(word) for word in command]
    return subprocess.run(words, env=environment(env), capture_output=True, **options)


def run(*command: object, **options: Any) -> bytes:
    """The output of a command that must succeed."""
    result = attempt(*command, **options)
    said = (result.stderr + result.stdout[-2000:]).decode(errors="replace")
    assert result.returncode == 0, f"{result.args} gave status {result.returncode}: {said}"
    return result.stdout


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"waited in vain until {what}"
        time.sleep(0.02)


def http_get(url: str) -> tuple[int, str]:
    """The status is 0 if nothing answers."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(url, timeout=PATIENCE) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, ""
    except OSError:
        return 0, ""


def metrics(host: str) -> dict[str, float]:
    """From a name with its labels to the value."""
    status, text = http_get(f"http://{host}:7891/metrics")
    assert status == 200, f"/metrics of {host} gave {status}"
    samples = (line.rpartition(" ") for line in text.splitlines() if line[:1].isalpha())
    return {name: float(value) for name, _, value in samples}


def metric(host: str, name: str, **labels: str) -> float:
    """The sum over all series that have these labels. There must be one."""
    values = [
        value
        for series, value in metrics(host).items()
        if series.partition("{")[0] == name
        and all(f'{k}="{v}"' in series for k, v in labels.items())
    ]
    assert values, f"{host} has no {name} with {labels}"
    return sum(values)


class Process:
    """A server, in a process group of its own, with its output in a file."""

    def __init__(self, log: Path, command: Words, env: Mapping[str, object] | None = None) -> None:
        self.log = log
        with log.open("ab") as output:
            self.popen = subprocess.Popen(
                [str(word) for word in command],
                env=environment(env),
                cwd=log.parent,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=0,
            )

    def said(self) -> str:
        return self.log.read_text(errors="replace")

    def wait_until(self, condition: Callable[[], object], what: str) -> None:
        wait_until(lambda: self.popen.poll() is not None or condition(), what)
        assert self.popen.poll() is None, f"{self.log.stem} ended: {self.said()}"

    def expect_clean_exit(self) -> None:
        assert self.popen.wait(PATIENCE) == 0, self.said()

    def kill(self) -> None:
        if self.popen.poll() is None:
            os.killpg(self.popen.pid, signal.SIGKILL)
            self.popen.wait()


class TestWithFolder(unittest.TestCase):
    """Each test has a folder. If it fails, the ends of the logs in there are shown."""

    def run(self, result: Any = None) -> Any:
        problems = len(result.failures) + len(result.errors)
        with tempfile.TemporaryDirectory() as folder:
            self.folder = Path(folder)
            start = time.monotonic()
            super().run(result)
            print(f"    {time.monotonic() - start:.1f} s", file=sys.stderr)
            if len(result.failures) + len(result.errors) > problems:
                for log in sorted(self.folder.glob("*.log")):
                    lines = log.read_text(errors="replace").splitlines()[-15:]
                    print(f"--- {log.name}", *lines, sep="\n", file=sys.stderr)
        return result


if __name__ == "__main__":
    # Servers are in groups of their own, so the tests' clean-ups must run.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    outcome = unittest.main(module=None, exit=False, verbosity=2, catchbreak=True).result
    failed = len(outcome.failures) + len(outcome.errors)
    print(f"{max(0, outcome.testsRun - len(outcome.skipped) - failed)} passed, {failed} failed")
    sys.exit(failed > 0 or outcome.testsRun == 0 or outcome.shouldStop)
