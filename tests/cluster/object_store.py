"""SeaweedFS as an S3 store on loopback, and curl as its client."""

import base64
import hashlib
import json
import random
import secrets
import socket
from pathlib import Path
from urllib.parse import urlencode
from xml.etree import ElementTree

from harness import Process, attempt, run

BUCKET = "cache"
PARTS = ("master", "volume", "filer", "s3")


def free_port() -> int:
    """Below those that the kernel hands to clients, so that none of those takes it first."""
    while True:
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port := random.SystemRandom().randrange(20000, 32000)))
                return port
            except OSError:
                continue


class ObjectStore:
    process: Process

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._ports = {
            f"{part}.port{kind}": free_port() for part in PARTS for kind in ("", ".grpc")
        }
        self._key, self._secret = secrets.token_hex(8), secrets.token_hex(16)
        self.address = f"127.0.0.1:{self._ports['s3.port']}"
        self.credentials = {
            "AWS_ACCESS_KEY_ID": self._key,
            "AWS_SECRET_ACCESS_KEY": self._secret,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        identity = {
            "name": "test",
            "credentials": [{"accessKey": self._key, "secretKey": self._secret}],
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))

    def start(self) -> None:
        command = ["weed", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
        command += ["-master.telemetry=false", "-master.raftHashicorp"]
        command += ["-master.volumeSizeLimitMB=64", "-volume.max=64", "-volume.minFreeSpace=1MiB"]
        command += ["-s3", "-s3.config=s3.json", "-s3.iam=false", "-s3.port.iceberg=0"]
        command += [f"-{part}.localSocket={self._folder}/{part}.sock" for part in ("filer", "s3")]
        command += [f"-{flag}={port}" for flag, port in self._ports.items()]
        self.process = Process(self._folder / "weed.log", command, {"HOME": self._folder})

    def wait_until_ready(self) -> None:
        self.process.wait_until(self._takes_writes, "SeaweedFS takes writes")

    def kill(self) -> None:
        self.process.kill()
        # No flag moves these.
        for part in PARTS:
            port = self._ports[f"{part}.port.grpc"]
            Path(f"/tmp/seaweedfs-{part}-grpc-{port}.sock").unlink(missing_ok=True)

    def _takes_writes(self) -> bool:
        attempt(*self._curl("PUT", ""))
        return attempt(*self._curl("PUT", "/probe", b"x"), input=b"x").returncode == 0

    def _curl(self, method: str, path: str, body: bytes = b"") -> list[str]:
        md5 = base64.b64encode(hashlib.md5(body).digest()).decode()
        command = ["curl", "-q", "-sS", "--fail-with-body", "-X", method]
        command += ["--aws-sigv4", "aws:amz:us-east-1:s3", "-u", f"{self._key}:{self._secret}"]
        command += ["-H", f"x-amz-content-sha256: {hashlib.sha256(body).hexdigest()}"]
        if body:
            command += ["--data-binary", "@-", "-H", f"content-md5: {md5}"]
            command += ["-H", "content-type: application/octet-stream"]
        return [*command, f"http://{self.address}/{BUCKET}{path}"]

    def request(self, method: str, path: str, body: bytes = b"") -> bytes:
        """`path` follows the bucket's name. A query must be in canonical form."""
        return run(*self._curl(method, path, body), input=body)

    def keys(self, prefix: str) -> list[str]:
        query = urlencode({"list-type": 2, "prefix": prefix})
        page = ElementTree.fromstring(self.request("GET", f"?{query}"))
        assert page.findtext("{*}IsTruncated") == "false"
        return [key.text or "" for key in page.iterfind("{*}Contents/{*}Key")]
