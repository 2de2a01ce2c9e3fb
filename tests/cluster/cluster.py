"""Daemons, proxies and clients. Each server has its own loopback address, and the usual ports."""

import itertools
import json
import random
import re
import shutil
import struct
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness import (
    DEPLOY,
    ROOT,
    Process,
    TestWithFolder,
    Words,
    attempt,
    environment,
    http_get,
    metric,
    run,
    wait_until,
)

BUILT = ROOT / "bazel-bin"
PTXCTL = BUILT / "tree/bin/ptxctl"
FAKE_WORKER = BUILT / "server/testing/fake_worker"
TARGET = "gfx90a"

Variables = Mapping[str, object]


class Client:
    """Has no cache and no fallback, which would hide what the cluster does."""

    def __init__(self, server: str, folder: Path, **variables: object) -> None:
        self.env = {
            "PTXD_SERVER": server,
            "PTXD_FALLBACK": "off",
            "PTXD_CACHE_SIZE": 0,
            "PTXD_CACHE_DIR": folder / "client",
        } | variables

    def attempt(self, *arguments: object) -> subprocess.CompletedProcess[bytes]:
        return attempt(PTXCTL, *arguments, env=self.env)

    def translate(self, ptx: Path) -> bytes:
        return run(PTXCTL, "translate", ptx, "--target", TARGET, "-o", "-", env=self.env)

    def report(self, *arguments: object) -> Any:
        return json.loads(run(PTXCTL, *arguments, "--json", env=self.env))


class SdkClient:
    """Keeps its connection from one request to the next."""

    def __init__(self, client: Client, output: Path) -> None:
        self._output = output
        self._popen = subprocess.Popen(
            [BUILT / "tests/cluster/sdk_client"],
            env=environment(client.env),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def translate(self, ptx: Path, emit: str = "hsaco") -> bytes:
        assert self._popen.stdin is not None and self._popen.stdout is not None
        print(ptx, TARGET, emit, self._output, file=self._popen.stdin, flush=True)
        said = self._popen.stdout.readline()
        assert said == "ok\n", f"the SDK said: {said}"
        return self._output.read_bytes()

    def close(self) -> None:
        self._popen.kill()
        self._popen.communicate()


def raw_call(url: str, method: str, message: bytes, *flags: object) -> int | None:
    """The gRPC status of a call with only the headers that curl's `flags` add, if it has one."""
    command = ["curl", "-q", "-si", "--http2-prior-knowledge", "--data-binary", "@-"]
    command += ["-H", "content-type: application/grpc", "-H", "te: trailers"]
    frame = struct.pack(">BI", 0, len(message)) + message
    said = attempt(*command, *flags, f"{url}/ptxd.v1.Translator/{method}", input=frame).stdout
    status = re.search(rb"grpc-status: (\d+)", said)
    return int(status[1]) if status else None


class Node:
    process: Process

    def __init__(self, host: str, folder: Path, flags: Words, env: Variables) -> None:
        self.host, self.address = host, f"{host}:7890"
        self.data = folder / f"data-{host}"
        self.client = Client(self.address, folder)
        self._folder, self._flags, self._env = folder, flags, env

    def start(self) -> None:
        command: list[object] = [BUILT / "tree/bin/ptxd", "--data-dir", self.data, *self._flags]
        command += ["--listen", self.address, "--http", f"{self.host}:7891", "--workers", 2]
        env = {"TMPDIR": self._folder, **self._env}
        self.process = Process(self._folder / f"node-{self.host}.log", command, env)

    def wait_until_ready(self) -> None:
        url = f"http://{self.host}:7891/readyz"
        self.process.wait_until(lambda: http_get(url)[0] == 200, "the node is ready")

    def restart(self, empty: bool = False) -> None:
        self.process.kill()
        if empty:
            shutil.rmtree(self.data)
        self.start()
        self.wait_until_ready()

    def metric(self, name: str, **labels: str) -> float:
        return metric(self.host, name, **labels)


class Proxy:
    def __init__(self, host: str, folder: Path, nodes: list[Node], env: Variables) -> None:
        self.host, self.address = host, f"{host}:7890"
        self.client = Client(self.address, folder)
        command = [DEPLOY / "haproxy/ptxd-proxy", *(node.address for node in nodes)]
        places = {"PTXD_PROXY_LISTEN": self.address, "PTXD_PROXY_HTTP": f"{host}:7891"}
        env = {"TMPDIR": folder, **places, **env}
        self.process = Process(folder / f"proxy-{host}.log", command, env)

    def wait_until_ready(self) -> None:
        url = f"http://{self.host}:7891/healthz"
        self.process.wait_until(lambda: http_get(url)[0] == 200, "the proxy is ready")

    def wait_for(self, node: Node, state: str) -> None:
        labels = {"server": node.address, "state": state}
        wait_until(lambda: metric(self.host, "haproxy_server_status", **labels), f"it is {state}")

    def calls_at(self, node: Node) -> float:
        return metric(self.host, "haproxy_server_current_sessions", server=node.address)


def total(nodes: list[Node], name: str, **labels: str) -> float:
    return sum(node.metric(name, **labels) for node in nodes)


class ClusterTest(TestWithFolder):
    def setUp(self) -> None:
        draw = random.SystemRandom()
        self.network = f"127.{draw.randrange(1, 255)}.{draw.randrange(256)}"
        self._hosts = (f"{self.network}.{number}" for number in itertools.count(1))
        self._outputs = (self.folder / f"output-{number}" for number in itertools.count())

    def nodes(self, count: int, *flags: object, env: Variables | None = None) -> list[Node]:
        nodes = [Node(next(self._hosts), self.folder, flags, env or {}) for _ in range(count)]
        for node in nodes:
            node.start()
            self.addCleanup(lambda node: node.process.kill(), node)
        for node in nodes:
            node.wait_until_ready()
        return nodes

    def proxy(self, nodes: list[Node], **env: object) -> Proxy:
        proxy = Proxy(next(self._hosts), self.folder, nodes, env)
        self.addCleanup(proxy.process.kill)
        proxy.wait_until_ready()
        return proxy

    def sdk_client(self, client: Client) -> SdkClient:
        sdk = SdkClient(client, next(self._outputs))
        self.addCleanup(sdk.close)
        return sdk

    def module(self, *numbers: int) -> Path:
        """PTX with a different kernel for each number."""
        text = ".version 7.0\n.target sm_70\n.address_size 64\n"
        for number in numbers:
            text += f""".visible .entry k{number}(.param .u64 p) {{
                .reg .u64 %p;
                ld.param.u64 %p, [p];
                st.global.u32 [%p], {number};
            }}\n"""
        path = self.folder / f"{'-'.join(map(str, numbers))}.ptx"
        path.write_text(text)
        return path

    def script(self, name: str, *words: str) -> Path:
        """One kernel for the fake worker."""
        path = self.folder / f"{name}.ptx"
        path.write_text(" ".join(["kernel", name, *words]) + "\n")
        return path
