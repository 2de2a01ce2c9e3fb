"""Runs the pods of a rendered chart, as a kubelet would. It ignores policies and limits."""

import functools
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from engine import SCRATCH, Container, Image, layer_with, network, new_folder, ptxd_image
from harness import attempt, http_get, run


@functools.cache
def images() -> dict[str, Image]:
    app = Image()
    app.layers.insert(0, layer_with(SCRATCH / "app", "/app"))
    return {"ptxd:0.1.0": ptxd_image(), "app": app}


class Pod:
    process: Container

    def __init__(
        self, objects: dict[str, Any], owner: str, secrets: dict[str, Path], index: int = 0
    ) -> None:
        self._objects, self._secrets, self._index = objects, secrets, index
        spec = objects[owner]["spec"]
        self._spec = spec["template"]["spec"]
        self.container = self._spec["containers"][0]
        self.address, self._enter = network().add_host()
        claims = [claim["metadata"] for claim in spec.get("volumeClaimTemplates", [])]
        self._volumes = {v["name"]: self._make_volume(v) for v in self._spec["volumes"] + claims}

        labels = spec["template"]["metadata"]["labels"].items()
        for name, service in objects.items():
            if name.startswith("Service/") and service["spec"]["selector"].items() <= labels:
                host = "{name}.{namespace}.svc.cluster.local".format(**service["metadata"])
                if spec.get("serviceName") == service["metadata"]["name"]:
                    host = f"{objects[owner]['metadata']['name']}-{index}.{host}"
                network().names[host] = self.address

    def _make_volume(self, volume: dict[str, Any]) -> Path:
        folder = new_folder(0o2775)
        os.chown(folder, 0, self._spec["securityContext"]["fsGroup"])
        if "configMap" in volume:
            files = self._objects[f"ConfigMap/{volume['configMap']['name']}"]["data"]
            for name, text in files.items():
                (folder / name).write_text(text)
        if "secret" in volume:
            for file in self._secrets[volume["secret"]["secretName"]].iterdir():
                shutil.copyfile(file, folder / file.name).chmod(volume["secret"]["defaultMode"])
        return folder

    def _environment(self, container: dict[str, Any]) -> dict[str, str]:
        env: dict[str, str] = {}
        for variable in container.get("env", []):
            match variable.get("valueFrom"):
                case None:
                    value = re.sub(r"\$\((\w+)\)", lambda found: env[found[1]], variable["value"])
                case {"secretKeyRef": {"name": secret, "key": key, "optional": optional}}:
                    if optional and not (self._secrets[secret] / key).exists():
                        continue
                    value = (self._secrets[secret] / key).read_text()
                case {"fieldRef": {"fieldPath": path}} if "job-completion-index" in path:
                    value = str(self._index)
                case other:
                    raise NotImplementedError(other)
            env[variable["name"]] = value
        return env

    def _command(self, container: dict[str, Any]) -> list[str]:
        image = images()[container["image"]]
        mounts = [
            (self._volumes[mount["name"]], mount["mountPath"], mount.get("readOnly", False))
            for mount in container["volumeMounts"]
        ]
        return self._enter + image.command(
            container.get("command", image.entrypoint) + container.get("args", []),
            env=self._environment(container),
            user="{runAsUser}:{runAsGroup}".format(**self._spec["securityContext"]),
            mounts=[network().resolver, *mounts],
            read_only=container["securityContext"]["readOnlyRootFilesystem"],
        )

    def start(self, log: Path) -> None:
        self.process = Container(log, self._command(self.container))

    def complete(self) -> subprocess.CompletedProcess[bytes]:
        for container in self._spec.get("initContainers", []):
            run(*self._command(container))
        return attempt(*self._command(self.container))

    def probe(self, kind: str) -> bool:
        get = self.container[f"{kind}Probe"]["httpGet"]
        [port] = [p["containerPort"] for p in self.container["ports"] if p["name"] == get["port"]]
        return http_get(f"http://{self.address}:{port}{get['path']}")[0] == 200
