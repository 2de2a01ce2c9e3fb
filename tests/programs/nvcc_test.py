"""The examples, as nvcc builds them with no flag. Each checks its own result."""

import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


class Nvcc(unittest.TestCase):
    def build_and_run(self, name):
        self.assertTrue(shutil.which("nvcc"), "this needs nvcc on PATH")
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(["nvcc", EXAMPLES / f"{name}.cu", "-o", f"{folder}/{name}"], check=True)
            done = subprocess.run(f"{folder}/{name}", cwd=folder, capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stderr), (0, ""), done.stdout)

    def test_heat(self):
        self.build_and_run("heat")

    def test_softmax(self):
        self.build_and_run("softmax")

    def test_paths(self):
        self.build_and_run("paths")

    def test_swirl(self):
        self.build_and_run("swirl")
