"""Copies built files, the libraries that they need and those libraries' licences into one tree.

usage: dist.py ENVIRONMENT BUILT_TREE DESTINATION FILE...

A FILE in lib/hip comes from the environment, and any other from the built tree.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

# Out of the folders that users put on LD_LIBRARY_PATH, where these would replace a program's own.
THIRD_PARTY = Path("libexec/ptxd/lib")
LICENCES = Path("share/licenses/ptxd")
HIP = Path("lib/hip")
# Nothing but an earlier tree is in these, so they are emptied first.
OWN_FOLDERS = (Path("libexec/ptxd"), Path("lib/test-gpu"), HIP, LICENCES)

GLIBC = {"ld-linux-x86-64", "libc", "libdl", "libm", "libpthread", "libresolv", "librt", "libutil"}
# Packages whose code is inside our own files.
BUILT_IN = {
    "cli11",
    "libgcc",
    "libstdcxx",
    "llvmdev",
    "lz4-c",
    "nlohmann_json",
    "rocm-device-libs",
    "zstd",
}


class Tree:
    def __init__(self, environment: Path, root: Path) -> None:
        self.environment = environment
        self.root = root
        # File name to folder in the tree.
        self.folders: dict[str, Path] = {}
        # Relative to the environment.
        self.borrowed: set[str] = set()

    def patchelf(self, file: Path, *arguments: str) -> str:
        command = [self.environment / "bin/patchelf", *arguments, self.root / file]
        return subprocess.check_output([str(word) for word in command], text=True).strip()

    def add(self, source: Path, file: Path) -> None:
        target = self.root / file
        target.parent.mkdir(parents=True, exist_ok=True)
        # A program that still runs from the old file keeps it.
        target.unlink(missing_ok=True)
        shutil.copyfile(source, target)
        target.chmod(0o755 if self.is_elf(file) else 0o644)
        self.folders[file.name] = file.parent

    def borrow(self, file: Path) -> None:
        """Adds the environment's library of that name."""
        source = (self.environment / "lib" / file.name).resolve(strict=True)
        self.borrowed.add(str(source.relative_to(self.environment)))
        self.add(source, file)

    def is_elf(self, file: Path) -> bool:
        with (self.root / file).open("rb") as stream:
            return stream.read(4) == b"\x7fELF"

    def link(self, file: Path) -> None:
        """Brings in what the file needs, and points its run path there and nowhere else."""
        wanted = set()
        for name in self.patchelf(file, "--print-needed").split():
            if name.partition(".so")[0] in GLIBC:
                continue
            if name not in self.folders:
                self.borrow(THIRD_PARTY / name)
                self.link(THIRD_PARTY / name)
            wanted.add("$ORIGIN/" + os.path.relpath(self.folders[name], file.parent))
        run_path = ":".join(sorted(wanted))
        if self.patchelf(file, "--print-rpath") == run_path:
            return
        # RPATH, unlike RUNPATH, outranks LD_LIBRARY_PATH, which often names another ROCm's comgr.
        arguments = ["--force-rpath", "--set-rpath", run_path] if wanted else ["--remove-rpath"]
        self.patchelf(file, *arguments)

    def add_licences(self) -> None:
        records = sorted((self.environment / "conda-meta").glob("*.json"))
        packages = {p["name"]: p for p in (json.loads(r.read_bytes()) for r in records)}
        index = []
        for name, package in packages.items():
            if name not in BUILT_IN and self.borrowed.isdisjoint(package["files"]):
                continue
            index.append(f"{name} {package['version']}: {package['license']}\n")
            texts = self.licence_texts(package)
            if "GCC-exception" in package["license"]:
                # GCC's packages carry the exception without the licence that it modifies.
                texts["GPL-3.0"] = self.licence_texts(packages["readline"]).get("COPYING")
            if not texts or None in texts.values():
                print(f"dist: warning: conda's cache has lost {name}'s licence", file=sys.stderr)
            for file, source in texts.items():
                if source is not None:
                    self.add(source, LICENCES / name / file)
        (self.root / LICENCES / "INDEX").write_text("".join(index))

    def licence_texts(self, package: dict[str, Any]) -> dict[str, Path | None]:
        folder = Path(package["extracted_package_dir"], "info/licenses")
        texts: dict[str, Path | None] = {
            str(file.relative_to(folder)): file for file in folder.rglob("*") if file.is_file()
        }
        for file in package["files"]:
            if file.startswith("share/licenses/"):
                texts[Path(file).name] = self.environment / file
        return texts


def main(environment: str, built: str, destination: str, *names: str) -> None:
    tree = Tree(Path(environment).resolve(), Path(destination).resolve())
    if tree.root == Path(built).resolve():
        sys.exit("dist: that folder is the build's own")
    for folder in OWN_FOLDERS:
        shutil.rmtree(tree.root / folder, ignore_errors=True)
    links = [Path(name) for name in names if Path(built, name).is_symlink()]
    files = [Path(name) for name in names if Path(name) not in links]
    for file in files:
        if file.parent == HIP:
            tree.borrow(file)
        else:
            tree.add(built / file, file)
    for link in links:
        (tree.root / link).unlink(missing_ok=True)
        (tree.root / link).symlink_to((built / link).readlink())
    for file in filter(tree.is_elf, files):
        tree.link(file)
    tree.add_licences()
    print(f"dist: wrote {tree.root}")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"dist: {error}")
