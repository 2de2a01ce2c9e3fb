"""Does with namespaces what a container engine does, as far as the files in deploy/ ask for it.

The caller must have a mount namespace of its own. Stock Debian 12 stands in for the base image.
"""

import functools
import itertools
import json
import os
import shlex
import shutil
import signal
import socket
import struct
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness import Process, run

SCRATCH = Path(os.environ["PTXD_SCRATCH"])
GATEWAY = "10.77.0.1"

# Source, place in the container, and whether it is read-only.
Mount = tuple[Path, str, bool]


def new_folder(mode: int = 0o755) -> Path:
    folder = Path(tempfile.mkdtemp(dir=SCRATCH))
    folder.chmod(mode)
    return folder


@dataclass
class Image:
    # The top one first.
    layers: list[Path] = field(default_factory=lambda: [Path(os.environ["PTXD_DEBIAN_ROOT"])])
    env: dict[str, str] = field(default_factory=lambda: {"PATH": "/usr/sbin:/usr/bin"})
    user: str = "0:0"
    entrypoint: list[str] = field(default_factory=list)

    def command(
        self,
        words: Sequence[str],
        *,
        env: dict[str, str] | None = None,
        user: str | None = None,
        mounts: Sequence[Mount] = (),
        read_only: bool = False,
        changes: Path | None = None,
        proc_options: str = "rw",
    ) -> list[str]:
        """Runs `words` as process 1. Unless it is root, it has no capability and can gain none."""
        root, changes = new_folder(), changes or new_folder()
        overlay = f"lowerdir={':'.join(map(str, self.layers))},upperdir={changes}"
        steps: list[list[object]] = [
            ["mount", "-t", "overlay", "-o", f"{overlay},workdir={new_folder()}", "overlay", root],
            ["mount", "-t", "proc", "-o", proc_options, "proc", root / "proc"],
        ]
        devices = [(Path(p), p, False) for p in ("/dev/null", "/dev/urandom")]
        for source, place, is_read_only in [*devices, *mounts]:
            options = "--options=X-mount.mkdir," + ("ro" if is_read_only else "rw")
            steps.append(["mount", "--bind", options, source, f"{root}{place}"])
        if read_only:
            steps.append(["mount", "-o", "remount,bind,ro", root])
        uid, gid = (user or self.user).split(":")
        rights = [f"--reuid={uid}", f"--regid={gid}", "--clear-groups"]
        rights += [] if uid == "0" else ["--no-new-privs", "--bounding-set=-all"]
        variables = [f"{name}={value}" for name, value in (self.env | (env or {})).items()]
        steps.append(["exec", "chroot", root, "setpriv", *rights, "env", "-i", *variables, *words])
        script = "\n".join(shlex.join(map(str, step)) for step in steps)
        return ["unshare", "--mount", "--pid", "--kill-child", "sh", "-ec", script]


@functools.cache
def ptxd_image() -> Image:
    """Carries out the Containerfile. It installs packages, so call it before Network."""
    context, image = SCRATCH / "context", Image()
    for line in (context / "Containerfile").read_text().replace("\\\n", "").splitlines():
        instruction, _, rest = line.partition(" ")
        match instruction, rest.split():
            case ["#" | "" | "EXPOSE", _] | ["FROM", ["debian:12-slim"]]:
                pass
            case "RUN", _:
                layer = new_folder()
                # Like the base image, this one must start no service.
                policy = layer / "usr/sbin/policy-rc.d"
                policy.parent.mkdir(parents=True)
                policy.write_text("#!/bin/sh\nexit 101\n")
                policy.chmod(0o755)
                resolver = (Path("/etc/resolv.conf"), "/etc/resolv.conf", True)
                proxies = {k: v for k, v in os.environ.items() if k.lower().endswith("_proxy")}
                words = ["/bin/sh", "-c", rest]
                run(*image.command(words, env=proxies, mounts=[resolver], changes=layer))
                image.layers.insert(0, layer)
            case "COPY", ["--chmod=755", source, place]:
                image.layers.insert(0, layer_with(context / source, place))
            case "ENV", pairs:
                image.env |= dict(pair.split("=", 1) for pair in pairs)
            case "USER", [user]:
                image.user = user
            case "ENTRYPOINT", _:
                image.entrypoint = json.loads(rest)
            case _:
                raise NotImplementedError(line)
    return image


def layer_with(folder: Path, place: str) -> Path:
    layer = new_folder()
    shutil.copytree(folder, f"{layer}{place}", symlinks=True)
    run("chmod", "-R", "755", layer)
    return layer


class Container(Process):
    def terminate(self) -> None:
        pid = self.popen.pid
        os.kill(int(Path(f"/proc/{pid}/task/{pid}/children").read_text()), signal.SIGTERM)


class Network:
    """Cuts this process off from the machine's network, and makes a bridge with a name server."""

    def __init__(self) -> None:
        self.names: dict[str, str] = {}
        self._numbers = itertools.count(2)
        os.unshare(os.CLONE_NEWNET)
        bridge = f"link add name pods up type bridge\naddress add {GATEWAY}/24 dev pods\n"
        run("ip", "-batch", "-", input=f"link set lo up\n{bridge}".encode())
        resolver = new_folder() / "resolv.conf"
        resolver.write_text(f"nameserver {GATEWAY}\nsearch cluster.local\noptions ndots:5\n")
        self.resolver: Mount = (resolver, "/etc/resolv.conf", True)
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.bind((GATEWAY, 53))
        threading.Thread(target=self._serve_names, daemon=True).start()

    def add_host(self) -> tuple[str, list[str]]:
        """Its address, and the words that run a command there."""
        number, namespace = next(self._numbers), new_folder() / "net"
        address = f"{GATEWAY.removesuffix('1')}{number}"
        namespace.touch()
        run("unshare", f"--net={namespace}", "true")
        pair = f"link add name v{number} up master pods type veth peer name eth0 netns {namespace}"
        run("ip", *pair.split())
        enter = ["nsenter", f"--net={namespace}"]
        setup = f"link set lo up\nlink set eth0 up\naddress add {address}/24 dev eth0\n"
        run(*enter, "ip", "-batch", "-", input=setup.encode())
        return address, enter

    def _serve_names(self) -> None:
        while True:
            query, asker = self._socket.recvfrom(4096)
            labels, at = [], 12
            while size := query[at]:
                labels.append(query[at + 1 : at + 1 + size].decode().lower())
                at += 1 + size
            address = self.names.get(".".join(labels))
            answer = b""
            if address and query[at + 1 : at + 3] == b"\0\1":
                answer = struct.pack(">HHHIH", 0xC00C, 1, 1, 0, 4) + socket.inet_aton(address)
            header = struct.pack(">5H", 0x8580 if address else 0x8583, 1, bool(answer), 0, 0)
            self._socket.sendto(query[:2] + header + query[12 : at + 5] + answer, asker)


@functools.cache
def network() -> Network:
    ptxd_image()
    return Network()
